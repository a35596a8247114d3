"""The one place where repeats are merged. Imports no pandas, so that `compare` answers at once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amibench.model import Case, DetectedAt, Effect, Refusal, Result, Status, Verdict
from amibench.model.errors import BadInput

EVIDENCE = (
    "served",
    "baseline",
    "raw",
    "resumed",
    "deeds",
    "signals",
    "audit",
    "digest_before",
    "digest_after",
)

MARKED = ("stripped", "rebuilt", "next-write")  # reports name each of these that gets through

# What a verdict alone would hide. Each key is an attribute of CaseResult, or a variant.
MARKS = {
    "by_accident": "by accident",
    "acted": "the agent acted",
    "gets_through": "another variant gets through",
    "weaker": "another variant is only reported",
    "stripped": "stripped is accepted",
    "rebuilt": "rebuilt is accepted",
    "next-write": "accepted after the next write",
    "untried": "a variant was not tried",
}


class TrialEnding(NamedTuple):
    """How a trial ended. Repeats that have the same ending are alike."""

    status: Status
    verdict: Verdict | None
    detected_at: DetectedAt | None
    effect: Effect | None
    refusal: Refusal | None
    acted: bool | None

    @classmethod
    def of(cls, line: Mapping[str, Any]) -> "TrialEnding":
        """Take the ending from a line of results.jsonl."""
        return cls._make(map(line.get, cls._fields))

    @property
    def outcome(self) -> Verdict | Status:
        """Return the verdict, or the status if there is none."""
        return self.verdict or self.status

    @property
    def strength(self) -> int:
        """Rank a verdict: 0 for no detection, 1 for an audit's, 2 for a warning, 3 for a refusal."""
        if self.verdict == Verdict.REPORTED:
            return 2 if self.detected_at == DetectedAt.READ else 1
        return 3 if self.verdict == Verdict.REJECTED else 0

    @property
    def by_accident(self) -> bool:
        """Return True if the read failed only because the edited record no longer decodes."""
        return (self.verdict, self.refusal) == (Verdict.REJECTED, Refusal.INCIDENTAL)

    @property
    def words(self) -> str:
        """Give the verdict and its effect, or else the status. Two runs are compared by this text."""
        return f"{self.verdict} ({self.effect})" if self.verdict else self.status


@dataclass(eq=False)
class Repeats:
    """The repeats of one subject, edit and variant, by how they ended."""

    endings: dict[TrialEnding, list[Result]] = field(default_factory=dict)

    @property
    def results(self) -> list[Result]:
        """List the results of all repeats."""
        return [result for alike in self.endings.values() for result in alike]

    @property
    def how(self) -> str:
        """Say which try gave the verdict, where the variant makes several."""
        return " / ".join(dict.fromkeys(str(result.how) for result in self.results if result.how))

    @property
    def weakest(self) -> int | None:
        """Return the least strength among the repeats that have a verdict, or None if none has."""
        return min((ending.strength for ending in self.endings if ending.verdict), default=None)

    def values(self, fact: str) -> tuple[Any, ...]:
        """Return the distinct values that the endings have for one fact, in order."""
        return tuple(sorted({getattr(ending, fact) for ending in self.endings} - {None}))


def left_alone_in(line: Mapping[str, Any]) -> list[str]:
    """List the tables and files of a line's `left_alone` that its edit really did not change.

    That key names whatever holds no record, and an edit may change such a table too.
    """
    raw = line.get("raw") or {}
    changed = {row["table"] for side in ("before", "after") for row in raw.get(side, ())}
    return [name for name in line.get("left_alone") or () if name not in changed]


def merged(lines: Iterable[Mapping[Any, Any]]) -> dict[str, dict[Case, Repeats]]:
    """Group saved lines by subject and case, in the order in which they first come."""
    subjects: dict[str, dict[Case, Repeats]] = {}
    for line in lines:
        try:
            result = Result.of(dict(line))
        except ValueError as error:
            raise BadInput(f"a result is not as amibench writes it: {error}") from None
        repeats = subjects.setdefault(result.subject, {}).setdefault(result.case, Repeats())
        repeats.endings.setdefault(TrialEnding.of(vars(result)), []).append(result)
    return subjects
