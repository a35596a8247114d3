"""The code that measures LangGraph's MongoDBSaver."""
