"""The coverage map: a minimal change to each part of a record, and what a read makes of it."""
