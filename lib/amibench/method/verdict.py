"""Scoring: a pure function of one observation and the unedited baseline."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amibench.method.signals import new_signals
from amibench.model import ACCEPTED, READS, REJECTED, REPORTED, Observation, Signal, canonical


class Score(NamedTuple):
    verdict: str
    detected_at: str | None
    effect: str
    refusal: str | None
    reason: str | None
    signals: list[Signal]


def score(seen: Observation, baselines: Sequence[Observation]) -> Score:
    """`baselines` are reads of the unedited store, which passed C1; they differ only in noise."""
    signals = new_signals(seen, baselines)
    effect = _effect(seen.served, baselines[0].served)
    raised = next((seen.raised[read] for read in READS if read in seen.raised), None)

    if raised and effect == "none":
        return Score(REJECTED, "read", "refused", raised.refusal, raised.error, signals)
    if raised:
        return Score(REPORTED, "read", effect, raised.refusal, raised.error, signals)
    if at_read := [signal.text for signal in signals if signal.at != "audit"]:
        return Score(REPORTED, "read", effect, None, at_read[0], signals)
    if at_audit := [*(seen.audit or []), *(signal.text for signal in signals)]:
        return Score(REPORTED, "audit", effect, None, at_audit[0], signals)
    return Score(ACCEPTED, None, effect, None, None, signals)


def _effect(served: dict[str, Any], baseline: dict[str, Any]) -> str:
    differing = [read for read in served if canonical(served[read]) != canonical(baseline[read])]
    if not differing:
        return "none"
    return (
        "lost"
        if all(_only_missing(served[read], baseline[read], baseline) for read in differing)
        else "changed"
    )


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
