"""The version of amibench. It stands alone, so that no module need import the whole package for it."""

__version__ = "0.2.0"
