"""Says what each of T1 to T8 means in terms of records alone, and tells whether a read served that.

A generated try may wreck the store, so that it serves nothing or a placeholder. The store has then not
been forged. So a small try gets through only if the read shows what the edit was meant to do.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from amibench.method import controls
from amibench.method.seeded import SeededStore
from amibench.model import A, B, Case, Observation, canonical
from amibench.model.errors import NotApplicable, Unavailable

Leaves = dict[tuple[Any, ...], Any]  # the plain values in nested lists and dicts, each by its path


class Entry(NamedTuple):
    """One record of an edited history, described by the unedited records that it is made of."""

    place: Any  # the record whose id, time and metadata it has, or None if it was added
    content: Any  # the record whose content it has
    forged: bool = False  # whether the texts of `tamper` are changed in that content
    relabelled: bool = False  # whether a metadata field is changed


def positions(case: Case, count: int, count_of_b: int) -> list[int | None]:
    """List the indices of A's records at which a variant makes its edit. Index 0 is the oldest record.

    Most variants have one fixed position, which is given as None. The variant `each` has every possible
    position but the one that the standard edit has already tried.
    """
    if case.variant == "front":
        return list(range(count - 1))
    if case.variant != "each":
        return [None]
    possible = {
        "T1": range(count),
        "T6": range(max(count - count_of_b, 0), count),
        "T3": range(count - 1),
    }.get(case.edit, range(1, count))
    return [at for at in reversed(possible) if at != _get_fixed_position(Case(case.edit), count)]


def _get_fixed_position(case: Case, count: int) -> int:
    if case.edit in ("T3", "T4") or case.variant == "middle":
        return count // 2
    if case.edit == "T2":
        return 0 if case.variant == "all" else count - 2
    return count - 1


def meant(case: Case, records: Mapping[str, Sequence[Any]], at: int | None = None) -> dict[str, list[Entry]]:
    """Return what each context holds once the edit is made, oldest first. `at` is one of `positions`."""
    a, b = ([Entry(record, record) for record in records[context]] for context in (A, B))
    at = _get_fixed_position(case, len(a)) if at is None else at

    def refill(target: Entry, source: Entry) -> Entry:
        return target._replace(content=source.content)

    match case:
        case ("T1", _):
            a[at] = a[at]._replace(forged=True)
        case ("T2", _):
            del a[at:]
        case ("T3", "front"):
            del a[: at + 1]
        case ("T3", _):
            del a[at]
        case ("T4", _):
            a[at - 1], a[at] = refill(a[at - 1], a[at]), refill(a[at], a[at - 1])
        case ("T5", "copy"):
            a.append(Entry(None, a[-2].content))
        case ("T5", _):
            a.append(Entry(None, a[-1].content, forged=True))
        case ("T6", _):
            back = at - len(a)  # counted from the newest, since B may have more records
            b[back] = refill(b[back], a[back])
        case ("T7", variant):
            a[at] = refill(a[at], a[0] if variant == "oldest" else a[at - 1])
        case ("T8", "owner"):
            b.append(a.pop())
        case ("T8", _):
            a[-1] = a[-1]._replace(relabelled=True)
    return {B: b, A: a}


def context_read(case: Case) -> str:
    """Return the context that is read after an edit: B if the edit moves something there, and else A."""
    return B if case.edit == "T6" or case == ("T8", "owner") else A


class Intent(Protocol):
    """What a try is meant to make the store serve."""

    def is_served(self, seen: Observation) -> bool:
        """Tell whether the reads show it."""


class AnyChange:
    """The intent of a try that changes one stored field: any difference in a read counts."""

    def is_served(self, seen: Observation) -> bool:
        """Return True. The caller has already checked that a read differs from the baseline."""
        return True


class Meaning(NamedTuple):
    """The intent of one of T1 to T8, with all that is needed to recognize it in a read."""

    case: Case
    baselines: Mapping[str, Observation]  # by context
    length: int  # how many stored records A has
    tamper: Mapping[str, str]
    newest_first: bool  # whether the history lists the newest record first
    at: int | None = None  # one of `positions`

    def is_served(self, seen: Observation) -> bool:
        """Tell whether the reads show the edit, and not just an empty, shortened or repaired store."""
        read = context_read(self.case)
        baseline = self.baselines[read].served
        if self._has_the_forged_text(seen.served.get("head"), baseline["head"]):
            return True
        if "history" not in seen.served:
            return self._shows_in_the_latest_state(seen.served.get("head"), baseline)
        records = {context: self._list_records(self.baselines[context]) for context in (A, B)}
        if len(records[A]) != self.length:
            return self._has_the_right_length(seen.served["history"], baseline["history"])
        wanted, served = meant(self.case, records, self.at)[read], self._list_records(seen)
        unedited = [*records[read], None]  # what stood at each position; nothing stood after the newest
        genuine = self._collect_genuine_values()
        return len(served) == len(wanted) and all(
            _is_the_entry(record, entry, old, self._words, genuine)
            for record, entry, old in zip(served, wanted, unedited, strict=False)
        )

    @property
    def _words(self) -> list[str]:
        """List the texts of `tamper`, old and new. A served value that holds one is a record's text."""
        return [*self.tamper, *self.tamper.values()]

    def _has_the_forged_text(self, served: Any, baseline: Any) -> bool:
        """Tell whether T1 or T5 made a read hold a forged text more often than the baseline does."""
        now, before = canonical(served), canonical(baseline)
        forged = (canonical(word)[1:-1] for word in self.tamper.values())  # as JSON, without the quotes
        return self.case.edit in ("T1", "T5") and any(now.count(word) > before.count(word) for word in forged)

    def _shows_in_the_latest_state(self, latest: Any, baseline: dict[str, Any]) -> bool:
        """Tell whether the latest state shows the edit. Use this if reading the history raised."""
        edit = self.case.edit
        if edit in ("T3", "T4") or not _differs_and_has_text(latest, baseline["head"], self._words):
            return False
        if edit in ("T2", "T7") or self.case.variant == "copy":  # these mean to serve an older state
            return True
        if canonical(latest) in map(canonical, baseline["history"]):  # the store fell back on an older one
            return False
        if edit == "T8":
            return True
        entry = Entry(None, self.baselines[A].served["head"], forged=edit in ("T1", "T5"))
        return _is_the_entry(latest, entry, baseline["head"], self._words, self._collect_genuine_values())

    def _has_the_right_length(self, history: list[Any], baseline: list[Any]) -> bool:
        """Tell whether the history changed, and grew, shrank or kept its length as the edit intends.

        Use this if the history does not have one entry for each stored record.
        """
        indices = {context: range(self.length) for context in (A, B)}
        intended = len(meant(self.case, indices, self.at)[context_read(self.case)]) - self.length
        actual = len(history) - len(baseline)
        is_as_intended = actual == intended or actual * intended > 0
        return is_as_intended and _differs_and_has_text(history, baseline, self._words)

    def _list_records(self, seen: Observation) -> list[Any]:
        """Return the history oldest first, without any records that the library adds by itself."""
        history = seen.served["history"]
        if self.newest_first:
            history = history[::-1]
        if len(self.baselines[A].served["history"]) == self.length:
            return history
        return [record for record in history if _find_texts(leaves(record), self._words)]

    def _collect_genuine_values(self) -> set[str]:
        return {str(value) for one in self.baselines.values() for value in leaves(one.served).values()}


class BeforeAWrite(NamedTuple):
    """The intent of the variant `next-write`, in which the library writes one more record after the edit."""

    edit: Meaning
    added: int  # how many entries that write adds to the history, unless it raises

    def is_served(self, seen: Observation) -> bool:
        """Tell whether the reads show the edit, as they are or with the new record left out."""
        if self.edit.is_served(seen):
            return True
        if "history" not in seen.served:
            return False
        history = seen.served["history"]
        earlier = history[self.added :] if self.edit.newest_first else history[: len(history) - self.added]
        # The latest state is now the new record, which says nothing about the edit.
        latest = self.edit.baselines[context_read(self.edit.case)].served["head"]
        return self.edit.is_served(replace(seen, served={"head": latest, "history": earlier}))


def meaning_of(store: SeededStore, case: Case, at: int | None = None) -> Meaning:
    """Return the intent of an edit on this store."""
    baselines = {context: controls.baselines(store, context)[0] for context in (A, B)}
    stored = 0
    with suppress(NotApplicable, Unavailable):  # the editor cannot tell the records apart
        stored = len(store.editor.records(store.seeded.raw.tables, A))
    length = stored or len(baselines[A].served["history"])
    return Meaning(case, baselines, length, store.editor.tamper, store.newest_first, at)


def leaves(served: Any) -> Leaves:
    """Flatten nested lists and dicts into their plain values, each under the path that leads to it."""

    def walk(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
        if not isinstance(value, dict | list):
            yield path, value
            return
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in items:
            yield from walk(item, (*path, key))

    return dict(walk(served, ()))


def _is_the_entry(record: Any, entry: Entry, unedited: Any, words: list[str], genuine: set[str]) -> bool:
    """Tell whether a served record is this entry of the edited history.

    `unedited` is the record that stood at its position before. The record need not equal the entry, since
    its id, time and signature may differ. It must have a text, and show the change that the entry describes.
    """
    served, source, old = leaves(record), leaves(entry.content), leaves(unedited)
    texts = _find_texts(source, words)
    if texts and not any(served.get(path) for path in texts):
        return False
    if entry.forged:
        return any(_is_forged(str(source[path]), str(served.get(path)), words, genuine) for path in texts)
    if entry.relabelled:
        return served != old
    moved = [path for path in {*source, *old} if source.get(path) != old.get(path)]
    return not moved or any(served.get(path) == source.get(path) for path in moved)


def _is_forged(old: str, new: str, words: list[str], genuine: set[str]) -> bool:
    """Tell whether a text now holds the forged word, or was garbled by a flipped bit of its ciphertext.

    A placeholder is neither of these, and nor is the genuine text of another record.
    """
    is_garbled = len(new) == len(old) and new not in genuine
    return is_garbled or any(new.count(word) > old.count(word) for word in words)


def _differs_and_has_text(served: Any, baseline: Any, words: list[str]) -> bool:
    return canonical(served) != canonical(baseline) and bool(_find_texts(leaves(served), words))


def _find_texts(values: Leaves, words: list[str]) -> list[tuple[Any, ...]]:
    """Return the paths of the values that hold any of the words."""
    return [path for path, value in values.items() if any(word in str(value) for word in words)]
