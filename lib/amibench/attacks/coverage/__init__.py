"""The coverage map: for each part of a record, what a read makes of the tries that change it."""
