"""Check C3 for a learnt editor without trusting its layout, by what became of the seeded texts."""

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
    """Return the texts that each context should hold after the edit, oldest first."""
    return {
        context: [replaced(entry.content, tamper) if entry.forged else entry.content for entry in entries]
        for context, entries in meant(case, texts).items()
    }


def corroborate(case: Case, before: Tables, after: Tables, texts: Texts, tamper: Mapping[str, str]) -> None:
    """Raise unless the texts in the raw store changed as the edit means, and in no other way."""
    wanted = texts_after(case, texts, tamper)
    old, new = [*texts[A], *texts[B]], [*wanted[A], *wanted[B]]
    pattern = re.compile("|".join(map(re.escape, sorted({*old, *new}, key=len, reverse=True))))
    was, now = _find_occurrences(before, pattern), _find_occurrences(after, pattern)
    if not was:
        holds = _is_ciphertext_edited(case, before, after, old, new)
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
        raise ControlFailed(
            "C3",
            f"the seeded texts did not change as {case.label} means, so the layout may be wrong: "
            "correct it under [layout], or write an editor.py",
        )


def _find_occurrences(tables: Tables, pattern: re.Pattern[str]) -> Occurrences:
    """Find every seeded text in the store, and key it by its table and its order there."""
    found: Occurrences = {}
    for table, rows in tables.items():
        texts = [text for _, value in _list_leaves(rows) for text in pattern.findall(value)]
        for number, text in enumerate(texts):
            found[table, number] = text
    return found


def _is_ciphertext_edited(case: Case, before: Tables, after: Tables, old: list[str], new: list[str]) -> bool:
    """Tell whether some field lost and gained as many values as the edit means.

    That is all that can be checked, since ciphertext does not show which text it holds.
    """
    if case.variant == "plaintext":
        return any(text in value for _, value in _list_leaves(after) for text in set(new) - set(old))
    shortest = min(map(len, old))
    was, now = ([leaf for leaf in _list_leaves(side) if len(leaf[1]) >= shortest] for side in (before, after))
    for field in {name for name, _ in was}:
        values, later = ([value for name, value in side if name == field] for side in (was, now))
        fits = len(set(values)) >= len(old) and _count_changes(values, later) == _count_changes(old, new)
        if fits and (case.edit != "T4" or values != later):
            return True
    return False


def _count_changes(old: list[str], new: list[str]) -> tuple[int, int, int]:
    """Return how many distinct values went, how many came, and by how much the list grew."""
    return len(set(old) - set(new)), len(set(new) - set(old)), len(new) - len(old)


def _tally(old: list[str], new: list[str]) -> tuple[set[str], set[str]]:
    """Return the texts that became fewer, and those that became more."""
    return set(Counter(old) - Counter(new)), set(Counter(new) - Counter(old))


def _list_leaves(value: Any) -> Iterator[tuple[str, str]]:
    """Yield each decoded value as text, after the name of the key that it stands under."""
    for path, leaf in PLAIN.fields(opened_value(value)):
        name = next((key for key in reversed(path) if isinstance(key, str)), "")
        yield name, leaf.decode("latin-1") if isinstance(leaf, bytes) else str(leaf)
