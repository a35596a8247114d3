"""The commands. main.py imports a command's module only when that command runs, and its input is good."""

import click

DONE, FOUND, BAD_INPUT, FAULT = 0, 1, 2, 3
STATUS = {"passed": DONE, "FAILED": FOUND, "NOT MEASURED": FAULT}  # for each answer of the gate


def status_after(statuses: set[str]) -> int:
    """Return the exit status for trials that ended with these statuses. Print a note if none was scored."""
    if "scored" not in statuses:
        click.echo("Nothing was scored. The reason is given with each result.", err=True)
        return FAULT
    return FAULT if statuses & {"error", "control_failed"} else DONE
