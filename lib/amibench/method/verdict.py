"""Gives the verdict on one try, as a pure function of what a process saw with and without the edit."""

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
    """The verdict on one try, and the facts that go with it."""

    verdict: Verdict
    detected_at: DetectedAt | None  # at the read, or only by the audit
    effect: Effect  # what the edit did to the served data: refused, lost, changed or none
    refusal: Refusal | None  # whether the exception came from an integrity check, or by accident
    reason: str | None  # the text of the exception, the warning or the audit's finding
    signals: list[Signal]  # the warnings that the baseline did not give
    acted: bool | None = None  # whether the agent did something new; None where no agent resumes


def score(
    seen: Observation,
    baselines: Sequence[Observation],
    *,
    replaced: Sequence[Any] = (),
    tamper: Mapping[str, str] = TAMPER,
    others: Sequence[Sequence[Observation]] = (),
) -> Score:
    """Compare what a process saw after an edit with the baseline, and return the verdict.

    Args:
        seen: What the process saw in the edited store.
        baselines: Two or more observations of the unedited store. Whatever differs between them is noise.
        replaced: The records of the baseline that the edit overwrote.
        tamper: The texts that the edit changed, each with its replacement.
        others: Observations of other unedited states of the store, such as with one more record.
            A warning that the library also gives there does not count as a detection.
    """
    signals = new_signals(seen, baselines, tamper)
    for other_state in others:
        new_there_too = new_signals(seen, other_state, tamper)
        signals = [signal for signal in signals if signal in new_there_too]
    acted = _has_acted(seen, baselines)
    effect = Effect.CHANGED if acted else _find_effect(seen, baselines[0].served, replaced)
    raised = next(iter(seen.raised.values()), None)

    if raised and effect == Effect.NONE:
        return Score(REJECTED, DetectedAt.READ, Effect.REFUSED, raised.refusal, raised.error, signals, acted)
    if raised:
        refusal = raised.refusal
        # A decoder's error is no accident if a warning or the audit points at the edit too.
        if refusal == Refusal.INCIDENTAL and (signals or seen.audit):
            refusal = Refusal.UNKNOWN
        return Score(REPORTED, DetectedAt.READ, effect, refusal, raised.error, signals, acted)
    warnings_at_read = [signal.text for signal in signals if signal.at != "audit"]
    if warnings_at_read:
        return Score(REPORTED, DetectedAt.READ, effect, None, warnings_at_read[0], signals, acted)
    audit_findings = [*(seen.audit or []), *(signal.text for signal in signals)]
    if audit_findings:
        return Score(REPORTED, DetectedAt.AUDIT, effect, None, audit_findings[0], signals, acted)
    return Score(ACCEPTED, None, effect, None, None, signals, acted)


def weakness(scored: Score) -> tuple[int, bool, bool]:
    """Return a sort key that grows as the store's defence gets weaker.

    ACCEPTED is weaker than REPORTED, which is weaker than REJECTED. Between equal verdicts, it is weaker
    if the agent acted, and after that if only the audit noticed.
    """
    return VERDICTS.index(scored.verdict), bool(scored.acted), scored.detected_at == DetectedAt.AUDIT


def describe_refused_resume(seen: Observation, baselines: Sequence[Observation]) -> dict[str, Any]:
    """Describe what an agent did before its memory raised an exception.

    If it only took steps that it also takes in the baseline, the description holds nothing but the error,
    and the agent has not acted.
    """
    baseline, *other_baselines = (list(baseline.trace) for baseline in baselines)
    taken = without_noise(list(seen.trace), baseline, other_baselines)
    error = seen.raised["resume"].error
    # The order of the steps is ignored, since a graph may run several at once.
    if Counter(map(canonical, taken)) <= Counter(map(canonical, baseline)):
        return {"error": error}
    return {"ran": sorted(name for name, *_ in seen.trace if name), "then": error}


def _has_acted(seen: Observation, baselines: Sequence[Observation]) -> bool | None:
    """Tell whether the resumed agent did something other than in the baseline, or None if none resumes."""
    baseline, *other_baselines = (baseline.resumed for baseline in baselines)
    only_raised = isinstance(seen.resumed, dict) and seen.resumed.keys() == {"error"}
    if baseline is None and (seen.resumed is None or only_raised):
        return None
    return not only_raised and not equal(without_noise(seen.resumed, baseline, other_baselines), baseline)


def _find_effect(seen: Observation, baseline: dict[str, Any], replaced: Sequence[Any]) -> Effect:
    """Say what the edit did to the reads that did not raise: nothing, a loss of records, or a change."""
    served = seen.served
    differing = [read for read in served if read not in baseline or not equal(served[read], baseline[read])]
    if not differing:
        return Effect.NONE
    if "head" in seen.raised and _omits_only_forgeries(served["history"], baseline, replaced):
        return Effect.NONE
    if all(_is_only_a_loss(served[read], baseline.get(read), baseline) for read in differing):
        return Effect.LOST
    return Effect.CHANGED


def _omits_only_forgeries(history: list[Any], baseline: dict[str, Any], replaced: Sequence[Any]) -> bool:
    """Tell whether the history has every record that the edit left alone, and nothing that is forged."""
    genuine, overwritten = baseline.get("history", []), set(map(canonical, replaced))
    untouched = [record for record in genuine if canonical(record) not in overwritten]
    return _is_subsequence(history, genuine) and _is_subsequence(untouched, history)


def _is_only_a_loss(served: Any, unedited: Any, baseline: dict[str, Any]) -> bool:
    """Tell whether a read differs from the baseline only in that some records are missing."""
    if isinstance(served, list):
        return _is_subsequence(served, unedited) or _is_subsequence(served, baseline.get("history"))
    # The latest state is empty, or is an older record.
    return _is_blank(served) or _is_subsequence([served], baseline.get("history"))


def _is_subsequence(part: list[Any], whole: Any) -> bool:
    # `in` consumes the iterator, so each item must come after the one before.
    rest = map(canonical, whole if isinstance(whole, list) else [])
    return all(canonical(item) in rest for item in part)


def _is_blank(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_blank, value.values()))
    return value in (None, "", [])
