"""What asks more of a store than the ten edits: the search and the coverage map."""
