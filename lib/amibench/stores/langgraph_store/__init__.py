"""The code that measures LangGraph's SqliteStore, its long-term memory."""
