"""The draft's method: edits, controls and verdict rules, written once for every store."""
