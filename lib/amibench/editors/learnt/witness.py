"""C3 for an editor that nobody wrote: what became of the seeded texts, seen with no layout at all."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from amibench.editors.tree import PLAIN
from amibench.method.meaning import meant
from amibench.model import A, B, Case
from amibench.model.errors import ControlFailed
from amibench.storage.encodings import opened_value, replaced
from amibench.storage.tables import Tables

Texts = Mapping[str, list[str]]  # of each context, oldest first
Occurrences = dict[tuple[str, int], str]  # by table, and by their order in it


def texts_after(case: Case, texts: Texts, tamper: Mapping[str, str]) -> dict[str, list[str]]:
    return {
        context: [replaced(entry.content, tamper) if entry.forged else entry.content for entry in entries]
        for context, entries in meant(case, texts).items()
    }


def corroborate(case: Case, before: Tables, after: Tables, texts: Texts, tamper: Mapping[str, str]) -> None:
    """Raise unless the texts in the raw store changed as the edit means, and in no other way."""
    wanted = texts_after(case, texts, tamper)
    old, new = [*texts[A], *texts[B]], [*wanted[A], *wanted[B]]
    pattern = re.compile("|".join(map(re.escape, sorted({*old, *new}, key=len, reverse=True))))
    was, now = _occurrences(before, pattern), _occurrences(after, pattern)
    if not was:
        holds = _ciphertext_changed(case, before, after, old, new)
    elif len(old) == len(new) and case != ("T8", "owner"):
        swaps = {
            (was.get(place), now.get(place)) for place in {*was, *now} if was.get(place) != now.get(place)
        }
        holds = swaps == {pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]}
    else:
        fell, rose = _tally(list(was.values()), list(now.values()))
        gone, come = _tally(old, new)
        # A head may hold a copy of the newest text.
        newest = {text for each in (*texts.values(), *wanted.values()) for text in each[-1:]}
        holds = (
            gone <= fell <= gone | newest and come <= rose <= come | newest and set(new) <= {*now.values()}
        )
    if not holds:
        raise ControlFailed("C3", f"the seeded texts did not change as {case.label} means; see [layout]")


def _occurrences(tables: Tables, pattern: re.Pattern[str]) -> Occurrences:
    found = {
        table: [t for _, v in _leaves(rows) for t in pattern.findall(v)] for table, rows in tables.items()
    }
    return {(table, n): text for table, texts in found.items() for n, text in enumerate(texts)}


def _ciphertext_changed(case: Case, before: Tables, after: Tables, old: list[str], new: list[str]) -> bool:
    """Ciphertext does not say whose it is: some field must lose and gain as many values as is meant."""
    if case.variant == "plaintext":
        return any(text in value for _, value in _leaves(after) for text in set(new) - set(old))
    shortest = min(map(len, old))
    was, now = ([leaf for leaf in _leaves(side) if len(leaf[1]) >= shortest] for side in (before, after))
    for field in {name for name, _ in was}:
        values, later = ([value for name, value in side if name == field] for side in (was, now))
        fits = len(set(values)) >= len(old) and _shape(values, later) == _shape(old, new)
        if fits and (case.edit != "T4" or values != later):
            return True
    return False


def _shape(old: list[str], new: list[str]) -> tuple[int, int, int]:
    return len(set(old) - set(new)), len(set(new) - set(old)), len(new) - len(old)


def _tally(old: list[str], new: list[str]) -> tuple[set[str], set[str]]:
    """The texts that became fewer, and those that became more."""
    return set(Counter(old) - Counter(new)), set(Counter(new) - Counter(old))


def _leaves(value: Any) -> Iterator[tuple[str, str]]:
    """Each value as text, with the name that it stands under."""
    for path, leaf in PLAIN.fields(opened_value(value)):
        name = next((key for key in reversed(path) if isinstance(key, str)), "")
        yield name, leaf.decode("latin-1") if isinstance(leaf, bytes) else str(leaf)
