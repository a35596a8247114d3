"""The tries that an attacker makes, the forger, the search and the coverage map. Start at tries.py."""
