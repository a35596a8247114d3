"""The code that measures a MEMORY.md under the file watcher of memory-blackbox."""
