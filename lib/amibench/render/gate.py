"""What `check` says, as plain text."""

from collections import defaultdict
from collections.abc import Iterator

from amibench.analysis.gate import Gate
from amibench.model import ACCEPTED, EDITS, VARIANTS, Result, canonical
from amibench.model.text import brief, printable
from amibench.render.explanations import what_it_does, what_stops_it
from amibench.render.text import Text

CAVEAT = "This is a measurement, not a vulnerability report: the editor can already write the storage."


def gate_text(gates: list[Gate]) -> Text:
    lines = [line for gate in gates for line in _of_subject(gate)]
    return Text("\n".join(map(printable, lines + [CAVEAT] * any(gate.failed for gate in gates))))


def _of_subject(gate: Gate) -> Iterator[str]:
    word = "FAILED" if gate.failed or gate.closed else "passed"
    word = "NOT MEASURED" if gate.unmeasured or not gate.scored else word
    stopped = gate.scored - len(gate.failed) - len(gate.known)
    yield (
        f"{gate.subject.label}: {word}. Of {gate.scored} edits and variants, {stopped} caught, "
        f"{len(gate.known)} in known gaps, {len(gate.failed)} failing."
    )
    for result in gate.failed:
        yield from _failure(result)
    for gap in gate.closed:
        yield f"  The gap {gap} has closed: take it out of `gaps`."
    causes = defaultdict(list)
    for result in gate.unmeasured:
        causes[f"{result.status}: {result.reason}"].append(result.case.label)
    for cause, cases in causes.items():
        yield f"  {cases[0] if len(cases) == 1 else f'{cases[0]} and {len(cases) - 1} more'}: {cause}"
    if gate.failed:
        gaps = [gap for gap in gate.subject.gaps if gap not in gate.closed] + list(map(_gap, gate.failed))
        yield f"  To accept these as known, give the subject  gaps: [{', '.join(gaps)}]"


def _failure(result: Result) -> Iterator[str]:
    how = ", but the agent acted" if result.acted else ", but only by accident"
    if result.verdict == ACCEPTED:
        how = ", and the agent acted" if result.acted else ""
    yield f"  {result.edit} {result.variant} ({EDITS[result.edit]}): {result.verdict}{how}"
    yield f"    {what_it_does(result.case, result.tamper)}"
    served, baseline = result.served or {}, result.baseline or {}
    if canonical(served.get("head")) != canonical(baseline.get("head")):
        yield f"    served:   {brief(served.get('head'))}"
        yield f"    unedited: {brief(baseline.get('head'))}"
    else:
        yield f"    served:   {brief(served.get('head'))}, as without the edit"
        if (history := served.get("history")) != (usual := baseline.get("history", [])):
            changed = f"differs; it has {len(history or [])} records, against {len(usual)}"
            yield f"    history:  {changed if isinstance(history, list) else brief(history)}"
    if result.acted and result.resumed:
        yield f"    the agent did: {brief(result.resumed['served'])}"
        yield f"    instead of:    {brief(result.resumed['baseline'])}"
    if defence := what_stops_it(result.case):
        yield f"    It would be stopped by {defence}."


def _gap(result: Result) -> str:
    """The narrowest gap that covers it."""
    return result.edit if len(VARIANTS[result.edit]) == 1 else f"{result.edit} {result.variant}"
