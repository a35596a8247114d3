"""The code that measures LlamaIndex's Memory on SQLite."""
