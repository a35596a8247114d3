"""One answer for each subject: what it stops, what gets through it, and what it costs."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from amibench.analysis.cells import CaseResult, SubjectResults
from amibench.analysis.limits import NEXT_WRITE, explain_write, find_gain, find_limit, list_ways
from amibench.analysis.pairing import MeasuredSubject
from amibench.analysis.probes import written_by
from amibench.analysis.scores import scores_of
from amibench.model import EDITS
from amibench.model.errors import BadInput
from amibench.model.findings import Gain
from amibench.model.results import holds

Line = dict[str, Any]
_STEPS = {"rehashed": 2, "stripped": 2, NEXT_WRITE: 2, "rebuilt": 3}  # as the search would count them


class Probed:
    """The search or the cost that goes with a run: in a folder that was named, inside it, or beside it."""

    def __init__(self, command: str, run: Path, named: Sequence[Path] = ()) -> None:
        """Read the lines of `command` from the first folder that has them, if there is one."""
        near = (*named, run, run / command, run.resolve().parent / command)
        self.folder = next((folder for folder in near if holds(folder, f"{command}.jsonl")), None)
        self.lines: list[Line] = []
        self.unreadable = False
        try:
            self.lines = list(written_by(command, self.folder)) if self.folder else []
        except (BadInput, OSError):
            if self.folder in (*named, run):
                raise
            self.unreadable = True  # a neighbour's damage must not cost a sweep its report

    @cached_property
    def subjects(self) -> dict[str, tuple[MeasuredSubject, Line]]:
        """Map each label to its subject, and to the line that was saved for it."""
        keys = ("subject", "store", "options", "packages")
        return {line["subject"]: (MeasuredSubject(*(line[key] for key in keys)), line) for line in self.lines}

    def of(self, subject: MeasuredSubject) -> Line | None:
        """Return the subject's line, or None. A namesake with other options or versions does not count."""
        if subject.label not in self.subjects:
            return None
        found, line = self.subjects[subject.label]
        plain = MeasuredSubject(subject.label, subject.store, subject.options, subject.packages)
        return line if found.configuration == plain.configuration and not found.moved(subject) else None


class Route(NamedTuple):
    """Something that gets through: an accepted variant, or a hole of the search."""

    gain: str  # empty where no read was changed by it, or the edit is the user's own
    length: int
    ways: Sequence[str]  # as `admits` in store.toml names it
    cell: CaseResult | None = None
    steps: Sequence[str] = ()
    after_a_write: bool = False

    @property
    def rank(self) -> tuple[int, ...]:
        """Return a sort key that puts the most serious route first.

        That is a route which gains something, needs no write by the application, is short, and forges.
        """
        return not self.gain, self.after_a_write, self.length, [*Gain, ""].index(self.gain)


class SubjectAnswer:
    """What a report says of one subject: the edits that it notices, and what gets through it."""

    def __init__(
        self, subject: MeasuredSubject, search: Line | None = None, cost: Line | None = None
    ) -> None:
        """Sort the subject's edits by what became of them. `search` and `cost` are its saved lines."""
        self.store = subject.store
        self.label, self.makers, self.options = subject.label, subject.makers, subject.options
        self.role, self.search, self.cost = self.makers.role, search, cost
        self.row = row = subject if isinstance(subject, SubjectResults) else None  # None without a sweep
        self.scores = scores_of(row) if row else None
        # The strict points of an application that audits before it writes, as our drivers do not.
        self.points_if_audited = scores_of(row, without=NEXT_WRITE).strict_points if row else 0.0
        cells = list(row.cells.values()) if row else []
        self.edits = [cell for cell in cells if cell.variant == "standard" and cell.edit in EDITS]
        # As in the strict score, an edit that applies only as a variant can count against it, and not for it.
        standing = (one.stand_in if one.stand_in and not one.stand_in.weakest else one for one in self.edits)
        self.judged = [cell for cell in standing if cell.weakest is not None]
        # Each edit's result, by what the store did. TrialEnding.strength explains the numbers.
        self.accidents = [cell for cell in self.judged if cell.weakest == 3 and cell.by_accident]
        self.refused = [cell for cell in self.judged if cell.weakest == 3 and not cell.by_accident]
        self.warned = [cell for cell in self.judged if cell.weakest == 2]
        self.audited = [cell for cell in self.judged if cell.weakest == 1]
        self.noticed = len(self.accidents + self.refused + self.warned + self.audited)
        self.notices = any(cell.weakest for cell in cells)
        # Among routes of one length, a change of content comes first, and then the draft's own variant.
        accepted = [cell for cell in cells if cell.weakest == 0]
        accepted.sort(key=lambda cell: (cell.edit == "T8", cell.variant != "standard"))
        self.routes = sorted(
            [*map(_route_variant, accepted), *_route_holes(search)], key=lambda route: route.rank
        )
        self.shortest = next(iter(self.routes), None)
        audits = not row or any(cell.weakest == 1 for cell in cells)
        self.must_audit_first = audits and any(route.after_a_write for route in self.routes)

    @staticmethod
    def firm(cells: list[CaseResult]) -> list[CaseResult]:
        """Keep the results whose edit is detected just as well in every variant that applies."""
        return [
            cell
            for cell in cells
            if not any(
                one.lacking
                or one.by_accident
                or one.acted
                or (one.scored and (one.weakest or 0) < (cell.weakest or 0))
                for one in cell.row.variants(cell.edit)
            )
        ]

    def admits(self, route: Route) -> bool:
        """Return True if the store's makers declare this route as a limit of this configuration."""
        return not route.after_a_write and find_limit(self.makers, self.options, route.ways) is not None

    @property
    def on_write(self) -> str:
        """Say how a write can vouch for an edit, and what part our driver has in that."""
        return explain_write(self.makers, self.options)

    @property
    def misses_nothing(self) -> bool:
        """Return True if every variant that applies was tried and noticed, and the search found no hole."""
        return self.holds_if_audited and not self.routes

    @property
    def holds_if_audited(self) -> bool:
        """Return True if nothing gets through, provided that the application audits before it writes."""
        cells = self.row.cells.values() if self.row else ()
        is_in_doubt = any(cell.lacking or cell.by_accident for cell in cells)
        return self.notices and not is_in_doubt and not self.misses_by_itself

    @property
    def misses_by_itself(self) -> bool:
        """Return True if something gets through that needs no write by the application."""
        return any(not route.after_a_write for route in self.routes)

    @property
    def audited_points(self) -> tuple[float, float]:
        """Return `points` for an application that audits before it writes."""
        return self.points_if_audited, self.points[1]

    @property
    def stops(self) -> tuple[int, int]:
        """Count the edits that a read refuses in every variant, and those that it refuses at all."""
        return len(self.firm(self.refused)), len(self.refused)

    @property
    def points(self) -> tuple[float, float]:
        """Return the strict points and the standard points, to rank by. Both are -1 with no verdict.

        They are sums, because a high share of only three edits would flatter a store.
        """
        return (self.scores.strict_points, self.scores.points) if self.scores and self.judged else (-1, -1)


def _route_variant(cell: CaseResult) -> Route:
    """Describe an accepted variant as a route."""
    gain = "" if cell.effect == "none" and not cell.acted else find_gain(cell.case)
    length = _STEPS.get(cell.variant, 1)
    return Route(gain, length, list_ways(cell.case), cell, after_a_write=cell.variant == NEXT_WRITE)


def _route_holes(search: Line | None) -> Iterator[Route]:
    """Describe each hole that the search found as a route."""
    if not search:
        return
    for hole in [*filter(None, search["holes"].values()), *search["all_holes"]]:
        sorts = [move["sort"] for move in hole["moves"]]
        way = "rehashed" if {"rehash", "recompute"} & {*sorts} else hole["gain"]
        yield Route(hole["gain"], len(sorts), [way], None, hole["steps"], "write" in sorts[1:])
