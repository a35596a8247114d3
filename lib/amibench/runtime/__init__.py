"""Where a library under test runs: its environment, and its processes."""
