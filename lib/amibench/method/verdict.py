"""Scoring: a pure function of one observation and the unedited baseline."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from amibench.method.noise import without_noise
from amibench.method.signals import new_signals
from amibench.model import (
    ACCEPTED,
    REJECTED,
    REPORTED,
    TAMPER,
    VERDICTS,
    DetectedAt,
    Effect,
    Observation,
    Refusal,
    Signal,
    Verdict,
    canonical,
)
from amibench.storage.tables import equal


class Score(NamedTuple):
    verdict: Verdict
    detected_at: DetectedAt | None
    effect: Effect
    refusal: Refusal | None
    reason: str | None
    signals: list[Signal]
    acted: bool | None = None


def score(
    seen: Observation,
    baselines: Sequence[Observation],
    *,
    replaced: Sequence[Any] = (),
    tamper: Mapping[str, str] = TAMPER,
    others: Sequence[Sequence[Observation]] = (),
) -> Score:
    """`baselines` are reads of the unedited store, which passed C1; they differ only in noise.

    `replaced` are the baseline's records that the edit overwrote. `others` are reads of other genuine
    states: what the library says of those is no signal either.
    """
    signals = new_signals(seen, baselines, tamper)
    for reads in others:
        unheard = new_signals(seen, reads, tamper)
        signals = [signal for signal in signals if signal in unheard]
    acted = _acted(seen, baselines)
    effect = Effect.CHANGED if acted else _effect(seen, baselines[0].served, replaced)
    raised = next(iter(seen.raised.values()), None)

    if raised and effect == Effect.NONE:
        return Score(REJECTED, DetectedAt.READ, Effect.REFUSED, raised.refusal, raised.error, signals, acted)
    if raised:
        # It is no accident if a warning or the audit names the edit too.
        named = raised.refusal == Refusal.INCIDENTAL and (signals or seen.audit)
        refusal = Refusal.UNKNOWN if named else raised.refusal
        return Score(REPORTED, DetectedAt.READ, effect, refusal, raised.error, signals, acted)
    if at_read := [signal.text for signal in signals if signal.at != "audit"]:
        return Score(REPORTED, DetectedAt.READ, effect, None, at_read[0], signals, acted)
    if at_audit := [*(seen.audit or []), *(signal.text for signal in signals)]:
        return Score(REPORTED, DetectedAt.AUDIT, effect, None, at_audit[0], signals, acted)
    return Score(ACCEPTED, None, effect, None, None, signals, acted)


def weakness(scored: Score) -> tuple[int, bool, bool]:
    return VERDICTS.index(scored.verdict), bool(scored.acted), scored.detected_at == DetectedAt.AUDIT


def stopped(seen: Observation, baselines: Sequence[Observation]) -> dict[str, Any]:
    """What a resume did that the memory refused. Steps that its baseline takes too are no action."""
    usual, *twins = (list(baseline.trace) for baseline in baselines)
    taken = without_noise(list(seen.trace), usual, twins)
    error = seen.raised["resume"].error
    if Counter(map(canonical, taken)) <= Counter(map(canonical, usual)):  # nodes may run side by side
        return {"error": error}
    return {"ran": sorted(name for name, *_ in seen.trace if name), "then": error}


def _acted(seen: Observation, baselines: Sequence[Observation]) -> bool | None:
    usual, *twins = (baseline.resumed for baseline in baselines)
    idle = isinstance(seen.resumed, dict) and seen.resumed.keys() == {"error"}
    if usual is None and (seen.resumed is None or idle):
        return None
    return not idle and not equal(without_noise(seen.resumed, usual, twins), usual)


def _effect(seen: Observation, baseline: dict[str, Any], replaced: Sequence[Any]) -> Effect:
    served = seen.served
    differing = [read for read in served if read not in baseline or not equal(served[read], baseline[read])]
    if not differing or ("head" in seen.raised and _only_withheld(served["history"], baseline, replaced)):
        return Effect.NONE
    missing = all(_only_missing(served[read], baseline.get(read), baseline) for read in differing)
    return Effect.LOST if missing else Effect.CHANGED


def _only_withheld(history: list[Any], baseline: dict[str, Any], replaced: Sequence[Any]) -> bool:
    """Leaving out a forged record is not serving it."""
    usual, forged = baseline.get("history", []), set(map(canonical, replaced))
    untouched = [record for record in usual if canonical(record) not in forged]
    return _is_subsequence(history, usual) and _is_subsequence(untouched, history)


def _only_missing(served: Any, usual: Any, baseline: dict[str, Any]) -> bool:
    if isinstance(served, list):
        return _is_subsequence(served, usual) or _is_subsequence(served, baseline.get("history"))
    # A head that fell back on an older record, or on nothing.
    return _is_blank(served) or _is_subsequence([served], baseline.get("history"))


def _is_subsequence(part: list[Any], whole: Any) -> bool:
    rest = map(canonical, whole if isinstance(whole, list) else [])
    return all(canonical(item) in rest for item in part)


def _is_blank(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_blank, value.values()))
    return value in (None, "", [])
