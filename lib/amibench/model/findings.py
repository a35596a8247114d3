"""The lines of coverage.jsonl, search.jsonl and cost.jsonl, and the words that they use."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

from amibench.model import REJECTED, REPORTED, Result, Status, Subject, canonical

FORMAT = 1
FILE, SEARCH_FILE, COST_FILE = "coverage.jsonl", "search.jsonl", "cost.jsonl"
OUTCOMES = {
    "integrity": "refused by an integrity check",
    "accident": "refused by accident: it no longer decodes",
    "unknown": "refused, and the cause is not known to be either",
    "reported": "reported: a signal, or a finding of the audit",
    "changed": "served changed, with no signal",
    "no_effect": "without effect on the reads, with no signal",
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One line of coverage.jsonl: what happened when one part of a record was changed.

    docs/exploring.md describes each key. A subject that could not be surveyed has one line, with no `part`.
    """

    format: int = FORMAT
    subject: str
    store: str
    options: dict[str, Any]
    packages: dict[str, str] = field(default_factory=dict)
    repeat: int
    part: str | None = None
    role: str | None = None
    table: str | None = None
    row: int | None = None
    column: str | None = None
    field: str | None = None
    range: int | None = None
    start: int | None = None
    stop: int | None = None
    before: Any = None
    after: Any = None
    status: str
    outcome: str | None = None
    verdict: str | None = None
    detected_at: str | None = None
    effect: str | None = None
    refusal: str | None = None
    reason: str | None = None


def outcome_of(result: Result) -> str | None:
    """Return the key of OUTCOMES that a result stands for, or None if it has no verdict."""
    if result.verdict is None:
        return None
    if result.verdict == REJECTED:
        return {"integrity": "integrity", "incidental": "accident"}.get(result.refusal or "", "unknown")
    if result.verdict == REPORTED:
        return "reported"
    resumed = result.resumed or {}
    acts_alike = canonical(resumed.get("served")) == canonical(resumed.get("baseline"))
    return "no_effect" if result.effect == "none" and acts_alike else "changed"


class Gain(StrEnum):
    """What an attacker gains by a hole that the search found. GAINS explains each."""

    FORGED = "forged"
    REPLAYED = "replayed"
    LOST = "lost"

    __repr__ = str.__repr__


GAINS = {
    Gain.FORGED: "a value that the library never wrote",
    Gain.REPLAYED: "genuine content from another context, position or time",
    Gain.LOST: "fewer records than were written, and nothing else",
}
SKIPS = {
    "refused": "refused by storage",
    "hung": "hung the library",
    "crashed": "crashed it",
    "unconfirmed": "passed, but not on a fresh seeding",
}


@dataclass(kw_only=True)
class Search:
    """One line of search.jsonl: one subject's search. docs/search.md describes each key."""

    format: int = FORMAT
    subject: str
    store: str
    options: dict[str, Any]
    packages: dict[str, str] = field(default_factory=dict)
    env: dict[str, str]
    tamper: dict[str, str]
    status: str = Status.SCORED
    reason: str | None = None
    finished: bool = False
    seed: int
    budget: int
    trials: int = 0
    skipped: dict[str, int] = field(default_factory=lambda: dict.fromkeys(SKIPS, 0))
    single_steps: int = 0
    exhaustive: bool = False
    holes: dict[Gain, dict[str, Any] | None] = field(default_factory=lambda: dict.fromkeys(Gain))
    all_holes: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, subject: Subject, seed: int, budget: int) -> Self:
        """Return the record of a search that has not begun."""
        same = {key: getattr(subject, key) for key in ("store", "options", "env", "tamper")}
        return cls(subject=subject.label, seed=seed, budget=budget, **same)


MISHAPS = {"killed": "a writer is killed", "two_writers": "two write at once"}
KILLS, RACES = 20, 6  # the default number of tries of each mishap


@dataclass
class Tally:
    """How the tries of one mishap ended. Each figure but `records_lost` counts tries."""

    tries: int = 0
    alarms: int = 0
    lost: int = 0
    records_lost: int = 0
    troubled: int = 0  # tries with an alarm or a loss
    by_us: int = 0  # troubled tries that our own driver caused, as `ours` explains
    refused: int = 0
    hung: int = 0
    crashed: int = 0
    example: str | None = None  # the first alarm
    ours: str | None = None  # this and the next are notes from store.toml
    declared: str | None = None


@dataclass(kw_only=True)
class Cost:
    """One line of cost.jsonl. docs/cost.md describes each key. What was not measured is None."""

    format: int = FORMAT
    subject: str
    store: str
    options: dict[str, Any]
    packages: dict[str, str] = field(default_factory=dict)
    status: str = Status.SCORED
    reason: str | None = None
    against: str
    records: int | None = None
    write_ms: float | None = None
    read_ms: float | None = None
    history_ms: float | None = None
    audit_ms: float | None = None
    spread: dict[str, list[float]] | None = None
    write_ratio: float | None = None
    read_ratio: float | None = None
    history_ratio: float | None = None
    bytes_per_record: float | None = None
    home_bytes_per_record: float | None = None
    bytes_ratio: float | None = None
    growth: dict[str, float] | None = None
    false_alarms: dict[str, dict[str, Any] | None] = field(default_factory=lambda: dict.fromkeys(MISHAPS))
