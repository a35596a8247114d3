"""The ways in which an editor who knows the format makes each edit. Start at tries.py."""
