"""The code that measures Microsoft Agent Framework's file stores."""
