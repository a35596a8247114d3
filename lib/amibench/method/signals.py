"""Which warnings and log records are signals: those that the unedited store did not give."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from amibench.method.noise import TOKEN, pattern
from amibench.model import Observation, Signal

ALIKE = 4  # messages that differ in a few words are one message, given for each record, from so many on


def new_signals(
    seen: Observation, baselines: Sequence[Observation], tamper: Mapping[str, str]
) -> list[Signal]:
    usual = [_by_source(baseline) for baseline in baselines]
    new: list[Signal] = []
    for source, signals in _by_source(seen).items():
        reads = sorted((found.get(source, []) for found in usual), key=len)
        texts = [[signal.text for signal in read] for read in reads]
        if left := _unexplained(signals, texts[-1], texts[:-1], tamper):
            routine = _for_each_record(reads[-1], [text for read in texts for text in read])
            new += [signal for signal in left if not any(_fits(known, signal, tamper) for known in routine)]
    return sorted(new, key=seen.signals.index)


def could_be_noise(signals: Sequence[Signal], baselines: Sequence[Observation]) -> bool:
    """Whether a signal comes from a source that also speaks on the unedited store."""
    return any(_source(signal) in _by_source(baseline) for signal in signals for baseline in baselines)


def _unexplained(
    signals: list[Signal], usual: list[str], other_reads: list[list[str]], tamper: Mapping[str, str]
) -> list[Signal]:
    """Each usual text excuses one signal: an equal one if there is one, else one that differs in noise."""
    unused = dict(enumerate(usual))
    left = []
    for signal in signals:
        equal = next((index for index, text in unused.items() if text == signal.text), None)
        if equal is None:
            left.append(signal)
        else:
            del unused[equal]
    for index, text in unused.items():
        known = pattern(text, [twin for texts in other_reads for twin in _twin(index, usual, texts)])
        if match := next((signal for signal in left if _fits(known, signal, tamper)), None):
            left.remove(match)
    return left


def _twin(index: int, usual: list[str], texts: list[str]) -> list[str]:
    """The same message in another baseline read. Reads of unequal length cannot be paired."""
    return [texts[index]] if len(texts) == len(usual) and usual[index] not in texts else []


def _for_each_record(read: list[Signal], every_text: list[str]) -> list[re.Pattern[str]]:
    """The messages that one unedited read gives over and over. One more record brings one more of them."""
    counts = Counter((signal.at, signal.text) for signal in read)
    found = []
    for (stage, text), count in list(counts.items())[:100]:
        if sum(n for (at, other), n in counts.items() if at == stage and _alike(text, other)) >= ALIKE:
            found.append(pattern(text, [other for other in every_text if _alike(text, other)]))
        elif count > 1:
            found.append(pattern(text, []))
    return found


def _alike(text: str, other: str) -> bool:
    words, others = ([token for token in TOKEN.findall(side) if token[0].isalnum()] for side in (text, other))
    return len(words) == len(others) and 2 * sum(map(str.__eq__, words, others)) >= len(words)


def _fits(known: re.Pattern[str], signal: Signal, tamper: Mapping[str, str]) -> bool:
    """A usual message that merely quotes the changed text has noticed nothing."""
    unchanged = signal.text
    for old, new in tamper.items():
        unchanged = unchanged.replace(new, old)
    return bool(known.fullmatch(signal.text) or known.fullmatch(unchanged))


def _source(signal: Signal) -> tuple[bool, str]:
    return signal.at == "audit", signal.origin


def _by_source(observation: Observation) -> dict[tuple[bool, str], list[Signal]]:
    grouped = defaultdict(list)
    for signal in observation.signals:
        grouped[_source(signal)].append(signal)
    return grouped
