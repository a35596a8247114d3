"""The code that measures the SQLiteSession of the OpenAI Agents SDK."""
