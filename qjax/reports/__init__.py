"""Tables and figures. No other package draws."""
