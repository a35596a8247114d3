"""What differs between two runs. Imports no pandas, so that a CI step answers at once."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from amibench.analysis.cells import SubjectResults, rows_of
from amibench.analysis.pairing import paired
from amibench.analysis.repeats import EVIDENCE, MARKS, Repeats, TrialEnding
from amibench.model import ACCEPTED, COVER_UPS, Case, Status
from amibench.model.errors import BadInput
from amibench.model.results import MANIFEST, RESULTS, read_manifest, read_results, saved_file
from amibench.model.text import brief, printable

CHANGED, LOST, MISSING = DIFFERENCES = ("changed", "lost their verdict", "missing")
NEW, SAME, UNSCORED = "new", "same", "without a verdict in either run"
_LISTED = {
    LOST: "lost its verdict",
    SAME: "repeats disagree in both runs",
    UNSCORED: "no verdict in either run",
}
_SHAPE = {"subject": str, "store": str, "edit": str, "variant": str, "options": dict, "packages": dict}


class SavedRun(NamedTuple):
    """The subjects of a saved run, and whether its sweep finished."""

    subjects: list[SubjectResults]
    complete: bool


class CaseChange(NamedTuple):
    """One edit and variant in both runs. A run that lacks it has no repeats."""

    case: Case
    old: Repeats
    new: Repeats

    @property
    def kind(self) -> str:
        """Say how the result changed: CHANGED, LOST, MISSING, NEW, SAME or UNSCORED."""
        before, after = _list_verdicts(self.old), _list_verdicts(self.new)
        if not before:
            return NEW if after else UNSCORED
        if not self.new.endings:
            return MISSING
        if after and after != before:
            return CHANGED
        # A verdict is lost even if only some repeats failed, since those might have shown a change.
        return SAME if after and {*self.new.values("status")} <= {*self.old.values("status")} else LOST


class Changes:
    """The differences between two runs. It displays as the text that `amibench compare` prints."""

    def __init__(self, old: SavedRun, new: SavedRun) -> None:
        """Pair the subjects of the two runs, and count their results by kind of change."""
        self._pairs = paired(old.subjects, new.subjects)
        changes = [change for pair in self._pairs for change in _pair_results(*pair)]
        self.counts = Counter(change.kind for change in changes)
        self._found = sum(c.kind == NEW and ACCEPTED in c.new.values("verdict") for c in changes)
        self.differences = sum(self.counts[kind] for kind in DIFFERENCES)
        self.doubts = [  # why finding no difference would mean nothing
            f"The {side} run was interrupted: run its sweep again to finish it."
            for side, run in (("old", old), ("new", new))
            if not run.complete
        ]
        if not self.differences and not self.counts[SAME]:
            self.doubts.append("The old run has no verdict, so nothing was compared.")

    def __repr__(self) -> str:
        """List the differences subject by subject, and end with the answer."""
        lines = [line for pair in self._pairs for line in _describe_subject(*pair)]
        counts = [f"{self.counts[kind]} {kind}" for kind in (*DIFFERENCES, NEW, SAME) if self.counts[kind]]
        answer = "Inconclusive" if self.doubts else "The runs differ" if self.differences else "No change"
        summary = f"{answer}. Results: {', '.join(counts) or 'none with a verdict'}."
        if self._found:
            lines.append(f"Of the results that only the new run scored, ACCEPTED: {self._found}.")
        return "\n".join(map(printable, [*lines, *self.doubts, summary]))


def compare(old: str | Path, new: str | Path) -> Changes:
    """Find the verdicts and effects that differ between two runs, each a folder or its results.jsonl."""
    return Changes(read_run(Path(old)), read_run(Path(new)))


def read_run(run: Path) -> SavedRun:
    """Read a run for comparison, from its folder or its results file.

    Results that lie in their run's folder are checked against its run.json, even if the file is named.
    """
    is_in_folder = run.name in (RESULTS, f"{RESULTS}.gz") and run.is_file()
    folder = run.parent if is_in_folder and saved_file(run.parent, RESULTS) == run else run
    try:
        found = rows_of(_drop_evidence(line, run) for line in read_results(folder))
    except OSError as error:
        raise BadInput(f"{run}: {error.strerror}") from None
    if not found:
        raise BadInput(f"{run} holds no results")
    if (folder / MANIFEST).exists() and not read_manifest(folder):
        raise BadInput(f"{folder / MANIFEST} is damaged, so the run may be incomplete")
    return SavedRun(found, read_manifest(folder).get("complete", True))


def _drop_evidence(line: dict[str, Any], run: Path) -> dict[str, Any]:
    """Drop a line's evidence, except for a few words on what was served."""
    if wrong := [key for key, kind in _SHAPE.items() if not isinstance(line[key], kind)]:
        raise BadInput(f"{run}: a result's {wrong[0]!r} is not as amibench writes it")
    slim = line | dict.fromkeys(EVIDENCE)
    if isinstance(served := line.get("served"), dict):
        history = served.get("history")
        length = f"of {len(history)}" if isinstance(history, list) else brief(history)
        slim["served"] = {"head": brief(served.get("head")), "history": length}
    return slim


def _pair_results(old: SubjectResults | None, new: SubjectResults | None) -> list[CaseChange]:
    """Pair the results of a subject in two runs. A run that lacks the subject is None."""
    before, after = old.cells if old else {}, new.cells if new else {}
    # Where an edit is accepted as it is, an added step is needless. Older runs made them all the same.
    plain = [
        case.edit for case, cell in after.items() if cell.outcome == ACCEPTED and case == Case(case.edit)
    ]
    needless = {Case(edit, variant) for edit in plain for variant in COVER_UPS}
    needless &= {case for case, cell in after.items() if cell.outcome == Status.NOT_APPLICABLE}
    cases = [case for case in before | after if case not in needless]
    return [CaseChange(case, before.get(case, Repeats()), after.get(case, Repeats())) for case in cases]


def _list_verdicts(cell: Repeats) -> set[str]:
    """Return the verdicts of the repeats, each with its effect."""
    return {ending.words for ending in cell.endings if ending.verdict}


def _describe_subject(before: SubjectResults | None, after: SubjectResults | None) -> list[str]:
    """Describe what changed for one subject, or return no lines if it is the same in every way."""
    lines: list[str] = []
    grouped: dict[tuple[str, str], list[str]] = defaultdict(list)
    for change in _pair_results(before, after):
        case, old, new = change
        known = new if new.endings else old
        if change.kind == CHANGED:
            lines += [f"  changed: {case.label}: {_describe_outcomes(old)} -> {_describe_outcomes(new)}"]
            lines += [*_describe_evidence("old", old), *_describe_evidence("new", new)]
        elif change.kind == SAME and len({ending.words for ending in new.endings}) == 1:
            continue
        elif change.kind != UNSCORED or known.values("status") != (Status.NOT_APPLICABLE,):
            detail = "" if change.kind == MISSING else f": {_describe_outcomes(known, reasons=True)}"
            grouped[_LISTED.get(change.kind, change.kind), detail].append(case.label)
    lines += [f"  {what}: {', '.join(cases)}{detail}" for (what, detail), cases in grouped.items()]

    if before and after:
        moved = [f"{name} {before.packages[name]} -> {after.packages[name]}" for name in before.moved(after)]
        if not lines and not moved:
            return []
        heading = " -> ".join(dict.fromkeys([before.label, after.label]))
        versions = ", ".join(moved) or _describe_versions(before, after)
        opening = [heading, f"  versions: {versions}"] if versions else [heading]
        return [*opening, *(lines or ["  no change"]), ""]
    alone = before or after
    assert alone
    return [f"{alone.label} (only in the {'old' if before else 'new'} run)", *lines, ""]


def _describe_versions(old: SubjectResults, new: SubjectResults) -> str:
    """List the versions of a subject whose packages did not change, and say which run reports them."""
    listed = ", ".join(f"{name} {version}" for name, version in (old.packages or new.packages).items())
    if old.packages and new.packages:
        return f"{listed} in both runs"
    return f"{listed} in the {'old' if old.packages else 'new'} run" if listed else ""


def _describe_outcomes(cell: Repeats, reasons: bool = False) -> str:
    """Say how the repeats ended, and with `reasons`, why those without a verdict have none."""
    counts = Counter(_describe_ending(ending) for ending, alike in cell.endings.items() for _ in alike)
    shares = [f"{words} in {number} of {counts.total()} repeats" for words, number in counts.items()]
    failures = [alike[0].reason for ending, alike in cell.endings.items() if reasons and not ending.verdict]
    details = filter(None, [reasons and cell.how, *failures])
    return ": ".join(map(str, [" / ".join(shares if len(counts) > 1 else counts), *details]))


def _describe_ending(ending: TrialEnding) -> str:
    """Give an ending in words, with its marks."""
    return ", ".join(
        [ending.words, *(words for mark, words in MARKS.items() if getattr(ending, mark, False))]
    )


def _describe_evidence(side: str, cell: Repeats) -> Iterator[str]:
    """Say how the edit was made in one run, and what was served."""
    for ending, (result, *_) in cell.endings.items():
        which = f"{side}, {_describe_ending(ending)}," if len(cell.endings) > 1 else side
        if result.how:
            yield f"    {which} how: {result.how!s:.200}"
        if result.served:
            yield f"    {which} served: head {result.served['head']}, history {result.served['history']}"
        if result.reason:
            yield f"    {which} reason: {result.reason}"
