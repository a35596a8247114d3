"""The code that measures Letta's block history on PostgreSQL."""
