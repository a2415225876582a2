"""One training loop for every model, and the metrics that it reports."""
