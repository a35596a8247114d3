"""The code that measures LangGraph's RedisSaver."""
