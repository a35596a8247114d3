"""What `check` says, as plain text."""

from collections import defaultdict
from collections.abc import Iterator

from amibench.analysis.gate import Gate
from amibench.model import ACCEPTED, EDITS, VARIANTS, Result, canonical
from amibench.model.text import brief, printable
from amibench.render.explanations import declared_limit, what_it_does, what_stops_it

CAVEAT = "This is a measurement, not a vulnerability report: the editor can already write the storage."


class Text(str):
    """Shown by a notebook as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


def gate_text(gates: list[Gate]) -> Text:
    lines = [line for gate in gates for line in _of_subject(gate)]
    return Text("\n".join(map(printable, lines + [CAVEAT] * any(gate.failed for gate in gates))))


def _of_subject(gate: Gate) -> Iterator[str]:
    word = "FAILED" if gate.failed or gate.closed else "passed"
    word = word if gate.has_answer else "NOT MEASURED"
    stopped = gate.scored - len(gate.failed) - len(gate.known) - len(gate.warned)
    yield (
        f"{gate.subject.label}: {word}. Of {gate.scored} edits and variants, {stopped} caught, "
        f"{len(gate.known)} in known gaps, {f'{len(gate.warned)} warned of, ' * bool(gate.warned)}"
        f"{len(gate.failed)} failing."
    )
    for result in gate.failed:
        yield from _failure(result)
    for gap in gate.closed:
        yield f"  The gap {gap} has closed: take it out of `gaps`."
    for gap in gate.idle:
        yield f"  Warning: the gap {gap} names nothing that applies to this store."
    yield from _by_cause("", gate.unmeasured)
    yield from warnings_of(gate)
    if gate.failed:
        gaps = [gap for gap in gate.subject.gaps if gap not in gate.closed] + list(map(_gap, gate.failed))
        yield f"  To accept these as known, give the subject  gaps: [{', '.join(gaps)}]"


def warnings_of(gate: Gate) -> Iterator[str]:
    yield from _by_cause("Not tried: " if gate.failed else "Warning, not tried: ", gate.untried)
    yield from _by_cause("Warning, and a failure with `strict: true`: ", gate.warned)


def _by_cause(lead: str, results: list[Result]) -> Iterator[str]:
    causes = defaultdict(list)
    for result in results:
        cause = ": ".join(filter(None, [result.verdict or result.status, result.reason or result.how]))
        causes[cause].append(result.case.label)
    for cause, cases in causes.items():
        yield f"  {lead}{cases[0]}{f' and {len(cases) - 1} more' * (len(cases) > 1)}: {cause}"


def _failure(result: Result) -> Iterator[str]:
    how = ", but the agent acted" if result.acted else ", but only by accident"
    if result.verdict == ACCEPTED:
        how = ", and the agent acted" if result.acted else ""
    yield f"  {result.edit} {result.variant} ({EDITS[result.edit]}): {result.verdict}{how}"
    yield f"    {what_it_does(result.case, result.tamper)}"
    if result.how:
        yield f"    how:      {result.how}"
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
    if limit := declared_limit(result.store, result.variant):
        yield f"    Its makers declare: {limit}"
    if defence := what_stops_it(result.case):
        yield f"    It would be stopped by {defence}."


def _gap(result: Result) -> str:
    """The narrowest gap that covers it."""
    return result.edit if len(VARIANTS[result.edit]) == 1 else f"{result.edit} {result.variant}"
