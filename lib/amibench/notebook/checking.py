"""The gate, for a cell, a test and the command: no charts, and no files unless they are asked for."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from amibench.analysis.gate import as_results, gate
from amibench.model import Result
from amibench.model.files import write_json
from amibench.model.findings import FORMAT, SEARCH_FILE, Search
from amibench.model.results import MANIFEST, read_lines, read_manifest, read_results
from amibench.report.gate import Text, findings, gate_text, grounds
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.gated import Gated
from amibench.sweep.here import measured_here
from amibench.sweep.notes import notes_on
from amibench.sweep.params.plan import Plan, read_plan

ANSWERS = ("passed", "FAILED", "NOT MEASURED")  # mildest first; the gravest of the subjects' stands


def check(params: str | os.PathLike[str], out: str | os.PathLike[str] | None = None, **keys: Any) -> Text:
    """Measure the subjects in a params file, and hold each to its `gaps`.

    Raises AssertionError if any other variant is ACCEPTED, is refused by accident or lets the agent act,
    if the search finds a hole, or if a gap has closed; RuntimeError if the answer rests on a trial that
    could not be measured. `out` is a run's folder to write. With `keys`, those of a params file or of a
    subject, `params` is a store and no file is read.
    """
    __tracebackhide__ = True  # pytest then shows the message, not this function
    if keys:
        from amibench.notebook.measure import plan_from  # here, since it imports pandas

        plan = plan_from(params, keys)
    else:
        plan = read_plan(Path(params))
    answer, text = run_gate(plan, None if out is None else Path(out), lambda _: None)
    if answer == "FAILED":
        raise AssertionError(text)
    if answer != "passed":
        raise RuntimeError(text)
    return text


def run_gate(
    plan: Plan, out: Path | None, tell: Callable[[str], None], *, at_once: bool = False
) -> tuple[str, Text]:
    """Measure and judge the subjects of a plan. Return one of ANSWERS, and the text that explains it."""
    subjects, gates, lines = with_ranges_expanded(plan.subjects), [], []
    with measured_here(plan.settings, subjects, out, partial(Gated, tell=tell), at_once=at_once) as folder:
        for subject in subjects:
            record, place, found = folder.saved(subject), folder.place(subject), None
            assert record
            results = list(map(Result.of, read_results(place)))
            if SEARCH_FILE in record["files"]:
                (found,) = (Search(**line) for _, line in read_lines(place / SEARCH_FILE, FORMAT))
                results += as_results(found)
            judged = gate(subject, results)
            gates.append(judged)
            lines += [*findings(judged), *grounds(judged, plan.settings, record, found), ""]
        text = gate_text([*lines, *notes_on(folder, subjects)], gates)
        answer = max((one.answer for one in gates), key=ANSWERS.index)
        each = [
            {"subject": one.subject.label, "answer": one.answer, "gaps": one.subject.gaps} for one in gates
        ]
        said = {"answer": answer, "subjects": each, "text": text}  # for the summary that `report` writes
        write_json(folder.root / MANIFEST, read_manifest(folder.root) | {"gate": said})
    return answer, text
