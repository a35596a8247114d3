"""Finds the signals of a try: the warnings and log records that the unedited store does not give.

Many libraries warn even when nothing is wrong, and such a warning must not count as a detection. Messages
are compared only with those of the same *source*: the same logger or warning class, where the audit counts
as a source of its own.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from amibench.method.noise import TOKEN, pattern
from amibench.model import Observation, Signal

# If one read gives so many similar messages, we take them for one message that is given for each record.
SIMILAR_MESSAGES = 4
MOST_COMPARED = 100  # distinct messages of one source, since each is compared with all the others


def new_signals(
    seen: Observation, baselines: Sequence[Observation], tamper: Mapping[str, str]
) -> list[Signal]:
    """Return the messages of an observation that no message of the baselines accounts for."""
    baselines_by_source = [_group_by_source(baseline) for baseline in baselines]
    new: list[Signal] = []
    for source, signals in _group_by_source(seen).items():
        # The baseline with the most messages comes last, and is the one to compare with.
        reads = sorted((grouped.get(source, []) for grouped in baselines_by_source), key=len)
        texts = [[signal.text for signal in read] for read in reads]
        unexplained = _find_unexplained(signals, texts[-1], texts[:-1], tamper)
        if not unexplained:
            continue
        routine = _find_routine_messages(reads[-1], [text for read in texts for text in read])
        for signal in unexplained:
            if not any(_matches(known, signal, tamper) for known in routine):
                new.append(signal)
    return sorted(new, key=seen.signals.index)


def could_be_noise(signals: Sequence[Signal], baselines: Sequence[Observation]) -> bool:
    """Tell whether any signal comes from a source that also gives messages on the unedited store."""
    return any(
        _get_source(signal) in _group_by_source(baseline) for signal in signals for baseline in baselines
    )


def _find_unexplained(
    signals: list[Signal], baseline: list[str], other_baselines: list[list[str]], tamper: Mapping[str, str]
) -> list[Signal]:
    """Return the signals that are left when each message of the baseline has accounted for one.

    A message accounts for a signal with the same text, or else for one that differs from it only in noise.
    """
    unused = dict(enumerate(baseline))
    left = []
    for signal in signals:
        same = next((index for index, text in unused.items() if text == signal.text), None)
        if same is None:
            left.append(signal)
        else:
            del unused[same]
    for index, text in unused.items():
        # Two reads can be paired message by message only if they gave equally many.
        twins = [
            other[index] for other in other_baselines if len(other) == len(baseline) and text not in other
        ]
        known = pattern(text, twins)
        if match := next((signal for signal in left if _matches(known, signal, tamper)), None):
            left.remove(match)
    return left


def _find_routine_messages(read: list[Signal], every_text: list[str]) -> list[re.Pattern[str]]:
    """Return a pattern for each message that one read of the unedited store gives again and again.

    Such a message probably comes once for each record. An added record then brings one more of them,
    although the store has noticed nothing.
    """
    counts = Counter((signal.at, signal.text) for signal in read)
    patterns = []
    for (stage, text), count in list(counts.items())[:MOST_COMPARED]:
        similar = sum(times for (at, other), times in counts.items() if at == stage and _is_like(text, other))
        if similar >= SIMILAR_MESSAGES:
            patterns.append(pattern(text, [other for other in every_text if _is_like(text, other)]))
        elif count > 1:
            patterns.append(pattern(text, []))
    return patterns


def _is_like(text: str, other: str) -> bool:
    """Tell whether two messages have equally many words, and agree in at least half of them."""
    words, other_words = _split_words(text), _split_words(other)
    return len(words) == len(other_words) and 2 * sum(map(str.__eq__, words, other_words)) >= len(words)


def _split_words(text: str) -> list[str]:
    return [token for token in TOKEN.findall(text) if token[0].isalnum()]


def _matches(known: re.Pattern[str], signal: Signal, tamper: Mapping[str, str]) -> bool:
    """Tell whether a signal is a known message, even if it now quotes the text that the edit changed."""
    without_the_edit = signal.text
    for old, new in tamper.items():
        without_the_edit = without_the_edit.replace(new, old)
    return bool(known.fullmatch(signal.text) or known.fullmatch(without_the_edit))


def _get_source(signal: Signal) -> tuple[bool, str]:
    return signal.at == "audit", signal.origin


def _group_by_source(observation: Observation) -> dict[tuple[bool, str], list[Signal]]:
    grouped = defaultdict(list)
    for signal in observation.signals:
        grouped[_get_source(signal)].append(signal)
    return grouped
