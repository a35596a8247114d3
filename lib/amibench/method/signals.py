"""Which warnings and log records are signals: those that the unedited store did not give."""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from amibench.model import Observation, Signal

# A time stamp, a decimal or a UUID is one token, so that it is noise as a whole or not at all.
_TOKEN = re.compile(r"\w+(?:[-:/+]\w+|(?<=\d),\d+)*(?:\.\w+)*|\s+|.", re.DOTALL)


def new_signals(seen: Observation, baselines: Sequence[Observation]) -> list[Signal]:
    usual = [_by_source(baseline) for baseline in baselines]
    new: list[Signal] = []
    for source, signals in _by_source(seen).items():
        texts = sorted(([signal.text for signal in found.get(source, [])] for found in usual), key=len)
        new += _unexplained(signals, texts[-1], texts[:-1])
    return sorted(new, key=seen.signals.index)


def could_be_noise(signals: Sequence[Signal], baselines: Sequence[Observation]) -> bool:
    """Whether a signal comes from a source that also speaks on the unedited store."""
    return any(_source(signal) in _by_source(baseline) for signal in signals for baseline in baselines)


def _unexplained(signals: list[Signal], usual: list[str], other_reads: list[list[str]]) -> list[Signal]:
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
        pattern = _pattern(text, [twin for texts in other_reads for twin in _twin(index, usual, texts)])
        if match := next((signal for signal in left if pattern.fullmatch(signal.text)), None):
            left.remove(match)
    return left


def _twin(index: int, usual: list[str], texts: list[str]) -> list[str]:
    """The same message in another baseline read. Reads of unequal length cannot be paired."""
    return [texts[index]] if len(texts) == len(usual) and usual[index] not in texts else []


def _pattern(text: str, twins: list[str]) -> re.Pattern[str]:
    tokens = _TOKEN.findall(text)
    noisy: set[int] = set()
    for twin in twins:
        other = _TOKEN.findall(twin)
        if len(other) == len(tokens):
            noisy.update(index for index, token in enumerate(tokens) if token != other[index])
            continue
        for kind, start, end, _, _ in SequenceMatcher(None, tokens, other, autojunk=False).get_opcodes():
            if kind != "equal":
                noisy.update(range(start, end) or [max(start - 1, 0)])
    parts = [
        r"\S*" if index in noisy and token.strip() else re.escape(token) for index, token in enumerate(tokens)
    ]
    return re.compile(re.sub(r"(?:\\S\*){2,}", r"\\S*", "".join(parts)))


def _source(signal: Signal) -> tuple[bool, str]:
    return signal.at == "audit", signal.origin


def _by_source(observation: Observation) -> dict[tuple[bool, str], list[Signal]]:
    grouped = defaultdict(list)
    for signal in observation.signals:
        grouped[_source(signal)].append(signal)
    return grouped
