"""Module paths that a released manual or launcher names. `amibench.__path__` includes this folder."""
