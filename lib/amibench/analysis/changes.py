"""What differs between two runs. Imports no pandas, so that a CI step answers at once."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from amibench.analysis.pairing import Measured, paired
from amibench.model import Case
from amibench.model.errors import BadInput
from amibench.model.results import MANIFEST, RESULTS, read_manifest, read_results
from amibench.render.text import brief, printable

CHANGED, LOST, MISSING = DIFFERENCES = ("changed", "lost their verdict", "missing")
NEW, SAME, UNSCORED = "new", "same", "without a verdict in either run"
_SHAPE = {"subject": str, "store": str, "edit": str, "variant": str, "options": dict, "packages": dict}


class Outcome(NamedTuple):
    scored: bool
    words: str  # the verdict and its effect, or the status


class Seen(NamedTuple):
    repeats: int
    reason: str
    served: str


Cell = dict[Outcome, Seen]  # over its repeats; empty where the run lacks the cell


@dataclass(eq=False)
class Scored(Measured):
    cells: dict[Case, Cell] = field(default_factory=dict)

    @property
    def has_verdict(self) -> bool:
        return any(outcome.scored for cell in self.cells.values() for outcome in cell)


class Run(NamedTuple):
    subjects: list[Scored]
    complete: bool


class Pair(NamedTuple):
    old: Scored | None
    new: Scored | None

    def cells(self) -> Iterator[tuple[str, Case, Cell, Cell]]:
        old, new = (subject.cells if subject else {} for subject in self)
        for case in {**old, **new}:
            before, after = old.get(case, {}), new.get(case, {})
            yield _kind(before, after), case, before, after


class Changes:
    """Displays as the text that `amibench compare` prints."""

    def __init__(self, old: Run, new: Run) -> None:
        self._pairs = [Pair(*pair) for pair in paired(old.subjects, new.subjects)]
        self.counts = Counter(kind for pair in self._pairs for kind, *_ in pair.cells())
        self.differences = sum(self.counts[kind] for kind in DIFFERENCES)
        self.doubts = [  # why finding no difference would mean nothing
            f"The {side} run was interrupted: run its sweep again to finish it."
            for side, run in (("old", old), ("new", new))
            if not run.complete
        ]
        if not self.differences and not self.counts[SAME]:
            self.doubts.append("The old run has no verdict, so nothing was compared.")

    def __repr__(self) -> str:
        lines = [line for pair in self._pairs for line in _described(pair)]
        counts = [f"{self.counts[kind]} {kind}" for kind in (*DIFFERENCES, NEW, SAME) if self.counts[kind]]
        answer = "Inconclusive" if self.doubts else "The runs differ" if self.differences else "No change"
        summary = f"{answer}. Cells: {', '.join(counts) or 'none with a verdict'}."
        return "\n".join(map(printable, [*lines, *self.doubts, summary]))


def compare(old: str | Path, new: str | Path) -> Changes:
    """The verdicts and effects that differ between two runs, each a folder or its results.jsonl."""
    return Changes(read_run(Path(old)), read_run(Path(new)))


def read_run(run: Path) -> Run:
    subjects: dict[str, Scored] = {}
    try:
        for result in read_results(run):
            if wrong := [key for key, kind in _SHAPE.items() if not isinstance(result[key], kind)]:
                raise BadInput(f"{run}: a result's {wrong[0]!r} is not as amibench writes it")
            label = result["subject"]
            subject = subjects.setdefault(label, Scored(label, result["store"], result["options"], {}))
            subject.packages |= {name: str(version) for name, version in result["packages"].items()}
            _add(subject.cells.setdefault(Case(result["edit"], result["variant"]), {}), result)
    except OSError as error:
        raise BadInput(f"{run}: {error.strerror}") from None
    if not subjects:
        raise BadInput(f"{run} holds no results")
    folder = run.parent if run.is_file() and run.name == RESULTS else run
    if (folder / MANIFEST).exists() and not read_manifest(folder):
        raise BadInput(f"{folder / MANIFEST} is damaged, so the run may be incomplete")
    return Run(list(subjects.values()), read_manifest(folder).get("complete", True))


def _add(cell: Cell, result: dict[str, Any]) -> None:
    verdict = result["verdict"]
    outcome = Outcome(
        bool(verdict), f"{verdict} ({result.get('effect')})" if verdict else str(result["status"])
    )
    seen = cell.get(outcome) or Seen(0, str(result.get("reason") or ""), _served(result.get("served")))
    cell[outcome] = seen._replace(repeats=seen.repeats + 1)


def _served(served: Any) -> str:
    if not isinstance(served, dict):
        return ""
    history = served.get("history")
    told = f"history of {len(history)}" if isinstance(history, list) else f"history {brief(history)}"
    return f"head {brief(served.get('head'))}, {told}"


def _kind(old: Cell, new: Cell) -> str:
    before, after = ({outcome for outcome in cell if outcome.scored} for cell in (old, new))
    if not before:
        return NEW if after else UNSCORED
    if not new:
        return MISSING
    if after and after != before:
        return CHANGED
    # Also where only some repeats failed: those might have shown a change.
    return LOST if not after or new.keys() - old.keys() else SAME


def _described(pair: Pair) -> list[str]:
    """Nothing for a subject that is the same in every way."""
    lines: list[str] = []
    grouped: dict[tuple[str, str], list[Case]] = defaultdict(list)
    for kind, case, old, new in pair.cells():
        if kind == CHANGED:
            lines += [f"  changed: {case.label}: {_outcomes(old)} -> {_outcomes(new)}"]
            lines += [*_evidence("old", old), *_evidence("new", new)]
        elif kind == LOST:
            grouped["lost its verdict", _failures(new)].append(case)
        elif kind == MISSING:
            grouped[MISSING, ""].append(case)
        elif kind == NEW:
            grouped[NEW, _outcomes(new)].append(case)
        elif kind == SAME and len(new) > 1:
            grouped["repeats disagree in both runs", _outcomes(new)].append(case)
        elif kind == UNSCORED and set(new or old) != {Outcome(False, "not_applicable")}:
            grouped["no verdict in either run", _failures(new or old)].append(case)
    for (what, detail), cases in grouped.items():
        lines.append(f"  {what}: {_cases(cases)}" + (f": {detail}" if detail else ""))

    before, after = pair
    if before and after:
        moved = [f"{name} {before.packages[name]} -> {after.packages[name]}" for name in before.moved(after)]
        if not lines and not moved:
            return []
        heading = " -> ".join(dict.fromkeys([before.label, after.label]))
        versions = ", ".join(moved) or _unmoved(before, after)
        return [heading, *[f"  versions: {versions}"] * bool(versions), *(lines or ["  no change"]), ""]
    alone = before or after
    assert alone
    return [f"{alone.label} (only in the {'old' if before else 'new'} run)", *lines, ""]


def _unmoved(old: Scored, new: Scored) -> str:
    listed = ", ".join(f"{name} {version}" for name, version in (old.packages or new.packages).items())
    where = "both runs" if old.packages and new.packages else "the old run" if old.packages else "the new run"
    return listed and f"{listed} in {where}"


def _cases(cases: list[Case]) -> str:
    return ", ".join(case.label for case in cases)


def _outcomes(cell: Cell) -> str:
    total = sum(seen.repeats for seen in cell.values())
    shares = [f"{outcome.words} in {seen.repeats} of {total} repeats" for outcome, seen in cell.items()]
    return " / ".join(shares) if len(cell) > 1 else next(iter(cell)).words


def _failures(cell: Cell) -> str:
    reasons = (seen.reason for outcome, seen in cell.items() if not outcome.scored and seen.reason)
    return ": ".join([_outcomes(cell), *reasons])


def _evidence(side: str, cell: Cell) -> Iterator[str]:
    for outcome, seen in cell.items():
        which = f"{side}, {outcome.words}," if len(cell) > 1 else side
        if seen.served:
            yield f"    {which} served: {seen.served}"
        if seen.reason:
            yield f"    {which} reason: {seen.reason[:200]}"
