"""The command line, the functions for a cell and the explorer. No logic."""
