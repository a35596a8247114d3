"""Redis: its content as tables, and a throwaway server."""
