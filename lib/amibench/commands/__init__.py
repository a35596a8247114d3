"""What each command does. cli.py imports a module only when its command runs, and its input is good."""

DONE, FOUND, BAD_INPUT, FAULT = 0, 1, 2, 3
