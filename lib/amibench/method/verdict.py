"""Scoring: a pure function of one observation and the unedited baseline."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amibench.method.signals import new_signals
from amibench.model import (
    ACCEPTED,
    READS,
    REJECTED,
    REPORTED,
    DetectedAt,
    Effect,
    Observation,
    Refusal,
    Signal,
    Verdict,
    canonical,
)


class Score(NamedTuple):
    verdict: Verdict
    detected_at: DetectedAt | None
    effect: Effect
    refusal: Refusal | None
    reason: str | None
    signals: list[Signal]


def score(seen: Observation, baselines: Sequence[Observation]) -> Score:
    """`baselines` are reads of the unedited store, which passed C1; they differ only in noise."""
    signals = new_signals(seen, baselines)
    effect = _effect(seen.served, baselines[0].served)
    raised = next((seen.raised[read] for read in READS if read in seen.raised), None)

    if raised and effect == Effect.NONE:
        return Score(REJECTED, DetectedAt.READ, Effect.REFUSED, raised.refusal, raised.error, signals)
    if raised:
        return Score(REPORTED, DetectedAt.READ, effect, raised.refusal, raised.error, signals)
    if at_read := [signal.text for signal in signals if signal.at != "audit"]:
        return Score(REPORTED, DetectedAt.READ, effect, None, at_read[0], signals)
    if at_audit := [*(seen.audit or []), *(signal.text for signal in signals)]:
        return Score(REPORTED, DetectedAt.AUDIT, effect, None, at_audit[0], signals)
    return Score(ACCEPTED, None, effect, None, None, signals)


def _effect(served: dict[str, Any], baseline: dict[str, Any]) -> Effect:
    differing = [read for read in served if canonical(served[read]) != canonical(baseline[read])]
    if not differing:
        return Effect.NONE
    missing = all(_only_missing(served[read], baseline[read], baseline) for read in differing)
    return Effect.LOST if missing else Effect.CHANGED


def _only_missing(served: Any, usual: Any, baseline: dict[str, Any]) -> bool:
    if isinstance(served, list):
        return _is_subsequence(served, usual) or _is_subsequence(served, baseline["history"])
    # A head that fell back on an older record, or on nothing.
    return _is_blank(served) or _is_subsequence([served], baseline["history"])


def _is_subsequence(part: list[Any], whole: Any) -> bool:
    rest = map(canonical, whole if isinstance(whole, list) else [])
    return all(canonical(item) in rest for item in part)


def _is_blank(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_blank, value.values()))
    return value in (None, "", [])
