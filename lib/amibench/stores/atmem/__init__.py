"""The code that measures AtMem's memory engine."""
