"""The code that measures CONTINUUM's event log and checkpoints."""
