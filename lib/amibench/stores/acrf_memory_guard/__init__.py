"""The code that measures entries that acrf-memory-guard signs."""
