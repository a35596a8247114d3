"""The gate for CI: no notebook, no charts, and no files unless they are asked for."""

import os
from pathlib import Path

import click

from amibench.analysis.gate import gate
from amibench.front.commands import DONE, FAULT, FOUND
from amibench.model import Result
from amibench.model.results import read_results
from amibench.render.gate import Text, gate_text
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.here import measured_here
from amibench.sweep.notes import notes_on
from amibench.sweep.params.plan import Plan, read_plan


def check(params: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Text:
    """Measure the subjects in a params file, and hold each to its `gaps`.

    Raises AssertionError if any other variant is ACCEPTED, is refused by accident or lets the agent act,
    or if a gap has closed; RuntimeError if the answer rests on a trial that could not be measured.
    `out` is a run's folder to write.
    """
    __tracebackhide__ = True  # pytest then shows the message, not this function
    status, text = _checked(read_plan(Path(params)), None if out is None else Path(out))
    if status != DONE:
        raise (AssertionError if status == FOUND else RuntimeError)(text)
    return text


def run(plan: Plan, out: Path | None) -> int:
    status, text = _checked(plan, out)
    click.echo(text)
    return status


def _checked(plan: Plan, out: Path | None) -> tuple[int, Text]:
    subjects = with_ranges_expanded(plan.subjects)
    with measured_here(plan.settings, subjects, out) as folder:
        found = ((one, list(map(Result.of, read_results(folder.place(one))))) for one in subjects)
        gates = [gate(one, results, strict=plan.settings.strict) for one, results in found]
        text = Text("\n".join([*notes_on(folder, subjects), gate_text(gates)]))
    if not all(one.has_answer for one in gates):
        return FAULT, text
    return FOUND if any(one.failed or one.closed for one in gates) else DONE, text
