"""Raw storage, and the interface through which the edits reach it. Nothing here runs a library under test."""
