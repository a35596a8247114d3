"""The code that measures Mem0 on Qdrant's local mode."""
