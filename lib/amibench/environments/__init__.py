"""Each subject's own virtual environment: resolved to a lock, built by uv, cached by that lock."""
