"""The one place where repeats are merged. Imports no pandas, so that `compare` answers at once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amibench.model import Case, DetectedAt, Effect, Refusal, Result, Status, Verdict
from amibench.model.errors import BadInput

EVIDENCE = ("served", "baseline", "raw", "resumed", "signals", "audit", "digest_before", "digest_after")


class Ending(NamedTuple):
    """How a trial ended. Repeats that have the same ending are alike."""

    status: Status
    verdict: Verdict | None
    detected_at: DetectedAt | None
    effect: Effect | None
    refusal: Refusal | None

    @property
    def outcome(self) -> Verdict | Status:
        return self.verdict or self.status

    @property
    def words(self) -> str:
        """What two runs are compared by."""
        return f"{self.verdict} ({self.effect})" if self.verdict else self.status


@dataclass
class Repeats:
    """The repeats of one subject, edit and variant, by how they ended."""

    endings: dict[Ending, list[Result]] = field(default_factory=dict)

    @property
    def results(self) -> list[Result]:
        return [result for alike in self.endings.values() for result in alike]

    def values(self, fact: str) -> tuple[Any, ...]:
        """The distinct values of one fact of the endings, in order."""
        return tuple(sorted({getattr(ending, fact) for ending in self.endings} - {None}))


def merged(lines: Iterable[Mapping[Any, Any]]) -> dict[str, dict[Case, Repeats]]:
    """By subject and case, in the order in which they first come."""
    subjects: dict[str, dict[Case, Repeats]] = {}
    for line in lines:
        try:
            result = Result.of(dict(line))
        except ValueError as error:
            raise BadInput(f"a result is not as amibench writes it: {error}") from None
        ending = Ending(*(getattr(result, fact) for fact in Ending._fields))
        repeats = subjects.setdefault(result.subject, {}).setdefault(result.case, Repeats())
        repeats.endings.setdefault(ending, []).append(result)
    return subjects
