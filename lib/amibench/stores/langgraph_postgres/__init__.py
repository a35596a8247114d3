"""The code that measures LangGraph's PostgresSaver."""
