"""The functions for a notebook's cell, and the explorer."""
