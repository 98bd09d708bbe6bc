"""The command line: option parsing only."""
