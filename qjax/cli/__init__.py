"""The command line: flags and printing. Heavy imports wait until a command runs."""
