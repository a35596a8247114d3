"""The code that measures Hermes Agent's MEMORY.md."""
