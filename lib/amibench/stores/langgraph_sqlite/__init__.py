"""The code that measures LangGraph's SqliteSaver."""
