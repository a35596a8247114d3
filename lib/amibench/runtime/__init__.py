"""Runs a library under test apart from the workbench, which is the process that measures it.

The package `environments` installs the library in a virtual environment of its own. The package `workers`
starts the processes that call it there. Both run their commands through kept.py, so that none outlives
the workbench.
"""
