"""The command line: options, one file for each kind of command, and what the terminal shows."""
