"""A line of coverage.jsonl, and what a trial's result means for the part that was changed."""

from dataclasses import dataclass, field
from typing import Any

from amibench.model import REJECTED, REPORTED, Result, canonical

FORMAT = 1
FILE = "coverage.jsonl"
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
    """docs/exploring.md describes each key. A subject that could not be surveyed has one, with no `part`."""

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
    if result.verdict is None:
        return None
    if result.verdict == REJECTED:
        return {"integrity": "integrity", "incidental": "accident"}.get(result.refusal or "", "unknown")
    if result.verdict == REPORTED:
        return "reported"
    resumed = result.resumed or {}
    acts_alike = canonical(resumed.get("served")) == canonical(resumed.get("baseline"))
    return "no_effect" if result.effect == "none" and acts_alike else "changed"
