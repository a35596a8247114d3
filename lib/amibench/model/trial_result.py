"""The result of one trial, as it is saved. results.py reads saved results back."""

from dataclasses import dataclass, field
from typing import Any, Self

from amibench.model.cases import TAMPER, Case
from amibench.model.verdicts import DetectedAt, Effect, Refusal, Status, Verdict

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Result:
    """One line of results.jsonl; docs/results.md describes each key."""

    format: int = FORMAT
    subject: str
    name: str | None = None
    store: str
    options: dict[str, Any]
    packages: dict[str, str] = field(default_factory=dict)
    python: str | None = None
    server: dict[str, str] | None = None
    isolation: dict[str, Any] | None = None
    env: dict[str, str] = field(default_factory=dict)
    tamper: dict[str, str] = field(default_factory=TAMPER.copy)
    picked: bool = False  # whether the workbench chose that `tamper`, since the record lacks the subject's
    head: str | None = None
    role: str | None = None
    strict: bool = True  # False only in results of version 0.1
    edit: str
    variant: str
    repeat: int
    status: Status
    verdict: Verdict | None = None
    detected_at: DetectedAt | None = None
    effect: Effect | None = None
    refusal: Refusal | None = None
    acted: bool | None = None
    how: str | None = None
    reason: str | None = None
    signals: list[dict[str, str]] = field(default_factory=list)
    audit: list[str] | None = None
    context: str | None = None
    served: dict[str, Any] | None = None
    baseline: dict[str, Any] | None = None
    resumed: dict[str, Any] | None = None
    deeds: dict[str, Any] | None = None
    raw: dict[str, Any] | None = None
    left_alone: list[str] = field(default_factory=list)
    digest_before: str | None = None
    digest_after: str | None = None
    exit_code: int | None = None
    tries: int | None = None  # how many tries the variant made and counted
    records: int | None = None  # how many records the seeded store held
    trusted: bool = False  # the refusal counts only because the subject declares `keyed: true`

    @classmethod
    def of(cls, line: dict[str, Any]) -> Self:
        """Build a result from a saved line. Raise ValueError for an unknown verdict, status or the like."""
        known = {key: value for key, value in line.items() if key in cls.__dataclass_fields__}
        for key, enum in _ENUM_FIELDS.items():
            if known.get(key) is not None:
                known[key] = enum(known[key])
        return cls(**known)

    @property
    def case(self) -> Case:
        """Return the edit and the variant that this result is about."""
        return Case(self.edit, self.variant)


_ENUM_FIELDS = {
    "status": Status,
    "verdict": Verdict,
    "detected_at": DetectedAt,
    "effect": Effect,
    "refusal": Refusal,
}
