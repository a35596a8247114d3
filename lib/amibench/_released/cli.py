from amibench.front.cli import main

__all__ = ["main"]
