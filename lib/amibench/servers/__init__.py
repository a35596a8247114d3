"""The command `python -m amibench.servers.install`. `amibench.storage.servers` does its work."""
