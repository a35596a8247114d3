"""The gate for CI: no notebook, no charts, and no files unless they are asked for."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

from amibench.analysis.gate import as_results, gate
from amibench.front.commands import DONE, FOUND, STATUS
from amibench.model import Result
from amibench.model.files import write_json
from amibench.model.findings import FORMAT, SEARCH_FILE, Search
from amibench.model.results import MANIFEST, read_lines, read_manifest, read_results
from amibench.model.text import printable
from amibench.render.gate import Text, findings, gate_text, grounds
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.gated import Gated
from amibench.sweep.here import measured_here
from amibench.sweep.notes import notes_on
from amibench.sweep.params.plan import Plan, read_plan

QUIET, IN_A_TERMINAL, IN_A_LOG = 3, 0.5, 10  # seconds before progress is first shown, and between its lines


def check(params: str | os.PathLike[str], out: str | os.PathLike[str] | None = None, **keys: Any) -> Text:
    """Measure the subjects in a params file, and hold each to its `gaps`.

    Raises AssertionError if any other variant is ACCEPTED, is refused by accident or lets the agent act,
    if the search finds a hole, or if a gap has closed; RuntimeError if the answer rests on a trial that
    could not be measured. `out` is a run's folder to write. With `keys`, those of a params file or of a
    subject, `params` is a store and no file is read.
    """
    __tracebackhide__ = True  # pytest then shows the message, not this function
    if keys:
        from amibench.front.measure import plan_from  # it brings pandas
    plan = plan_from(params, keys) if keys else read_plan(Path(params))
    status, text = _checked(plan, None if out is None else Path(out), lambda _: None)
    if status != DONE:
        raise (AssertionError if status == FOUND else RuntimeError)(text)
    return text


def run(plan: Plan, out: Path | None) -> int:
    with _progress() as tell:
        status, text = _checked(plan, out, tell, at_once=True)
    click.echo(text)
    return status


def _checked(
    plan: Plan, out: Path | None, tell: Callable[[str], None], *, at_once: bool = False
) -> tuple[int, Text]:
    subjects, gates, lines = with_ranges_expanded(plan.subjects), [], []
    with measured_here(plan.settings, subjects, out, partial(Gated, tell=tell), at_once=at_once) as folder:
        for subject in subjects:
            record, place, found = folder.saved(subject), folder.place(subject), None
            assert record
            results = list(map(Result.of, read_results(place)))
            if SEARCH_FILE in record["files"]:
                (found,) = (Search(**line) for _, line in read_lines(place / SEARCH_FILE, FORMAT))
                results += as_results(found)
            gates.append(judged := gate(subject, results))
            lines += [*findings(judged), *grounds(judged, plan.settings, record, found), ""]
        text = gate_text([*lines, *notes_on(folder, subjects)], gates)
        answer = max((one.answer for one in gates), key=STATUS.__getitem__)
        each = [
            {"subject": one.subject.label, "answer": one.answer, "gaps": one.subject.gaps} for one in gates
        ]
        said = {"answer": answer, "subjects": each, "text": text}  # for the summary that `report` writes
        write_json(folder.root / MANIFEST, read_manifest(folder.root) | {"gate": said})
    return STATUS[answer], text


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """On stderr, and without rich, which is slow to import. A thread shows it, as an install says nothing."""
    latest, ended, live, start = ["starting"], threading.Event(), sys.stderr.isatty(), time.monotonic()

    def show() -> None:
        pause: float = QUIET
        while not ended.wait(pause):
            line = printable(f"[{time.monotonic() - start:.0f} s] {latest[0]}")
            shown = f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K" if live else line
            click.echo(shown, err=True, nl=not live)
            pause = IN_A_TERMINAL if live else IN_A_LOG
        click.echo("\r\x1b[K" * live, err=True, nl=False)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield partial(latest.__setitem__, 0)
    finally:
        ended.set()
        thread.join()
