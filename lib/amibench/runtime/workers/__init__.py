"""The processes that run a library under test.

client.py and kept.py run in the workbench. The other modules also run in a subject's environment,
and so import the standard library only.
"""
