"""MongoDB: its content as tables, and a throwaway server."""
