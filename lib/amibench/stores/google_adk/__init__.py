"""The code that measures the SqliteSessionService of Google's Agent Development Kit."""
