"""What each of T1 to T8 means, in terms of records alone, and whether a read served that."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from amibench.method import controls
from amibench.method.seeded import SeededStore
from amibench.model import A, B, Case, Observation, canonical
from amibench.model.errors import NotApplicable, Unavailable

Leaves = dict[tuple[Any, ...], Any]


class Entry(NamedTuple):
    """One record of an edited history."""

    place: Any  # the record whose id, time and metadata it has; None if it is new
    content: Any  # the record whose content it has
    forged: bool = False  # with the texts of `tamper` changed
    relabelled: bool = False


def positions(case: Case, count: int, count_of_b: int) -> list[int | None]:
    """List where among A's records a variant makes its edit, as indices from the oldest.

    None is the variant's one usual place. `each` leaves out the place of the standard edit.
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
    return [at for at in reversed(possible) if at != _usual_position(Case(case.edit), count)]


def _usual_position(case: Case, count: int) -> int:
    if case.edit in ("T3", "T4") or case.variant == "middle":
        return count // 2
    if case.edit == "T2":
        return 0 if case.variant == "all" else count - 2
    return count - 1


def meant(case: Case, records: Mapping[str, Sequence[Any]], at: int | None = None) -> dict[str, list[Entry]]:
    """Return what each context holds once the edit is made, oldest first. `at` is one of `positions`."""
    a, b = ([Entry(record, record) for record in records[context]] for context in (A, B))
    at = _usual_position(case, len(a)) if at is None else at

    def refilled(target: Entry, source: Entry) -> Entry:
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
            a[at - 1], a[at] = refilled(a[at - 1], a[at]), refilled(a[at], a[at - 1])
        case ("T5", variant):
            a.append(Entry(None, a[-2].content) if variant == "copy" else Entry(None, a[-1].content, True))
        case ("T6", _):
            back = at - len(a)  # counted from the newest, since B may have more records
            b[back] = refilled(b[back], a[back])
        case ("T7", variant):
            a[at] = refilled(a[at], a[0] if variant == "oldest" else a[at - 1])
        case ("T8", "owner"):
            b.append(a.pop())
        case ("T8", _):
            a[-1] = a[-1]._replace(relabelled=True)
    return {B: b, A: a}


def context_read(case: Case) -> str:
    return B if case.edit == "T6" or case == ("T8", "owner") else A


class Intent(Protocol):
    """What a try is meant to bring about."""

    def is_served(self, seen: Observation) -> bool: ...


class AnyChange:
    """The intent of a try that has no meaning of its own: whatever it changes in a read counts."""

    def is_served(self, seen: Observation) -> bool:
        return True


class Meaning(NamedTuple):
    """An edit, and what is needed to know it again in a read."""

    case: Case
    usual: Mapping[str, Observation]  # of each context, unedited
    length: int  # how many records A has
    tamper: Mapping[str, str]
    newest_first: bool
    at: int | None = None

    def is_served(self, seen: Observation) -> bool:
        """Not by a store that is merely empty, that leaves records out, or that has undone the edit."""
        read, words = context_read(self.case), [*self.tamper, *self.tamper.values()]
        usual = self.usual[read].served
        if self._is_forged(seen.served.get("head"), usual["head"]):
            return True
        if "history" not in seen.served:
            return self._is_the_head(seen.served.get("head"), usual, words)
        records = {context: self._records(self.usual[context], words) for context in (A, B)}
        if len(records[A]) != self.length:  # the history is not one entry for each record
            places = {context: range(self.length) for context in (A, B)}
            more = len(meant(self.case, places, self.at)[read]) - self.length
            grown = len(seen.served["history"]) - len(usual["history"])
            as_meant = grown * more > 0 or grown == more
            return as_meant and _differs(seen.served["history"], usual["history"], words)
        wanted, served = meant(self.case, records, self.at)[read], self._records(seen, words)
        stood = [*records[read], None]
        genuine = self._genuine_values()
        return len(served) == len(wanted) and all(
            _holds(record, entry, old, words, genuine)
            for record, entry, old in zip(served, wanted, stood, strict=False)
        )

    def _is_the_head(self, head: Any, usual: dict[str, Any], words: list[str]) -> bool:
        """Tell whether the latest state alone shows the edit, where the history was refused."""
        edit = self.case.edit
        if edit in ("T3", "T4") or not _differs(head, usual["head"], words):
            return False
        if edit in ("T2", "T7") or self.case.variant == "copy":  # these mean an older state
            return True
        if canonical(head) in map(canonical, usual["history"]):
            return False
        entry = Entry(None, self.usual[A].served["head"], forged=edit in ("T1", "T5"))
        return edit == "T8" or _holds(head, entry, usual["head"], words, self._genuine_values())

    def _genuine_values(self) -> set[str]:
        return {str(value) for one in self.usual.values() for value in leaves(one.served).values()}

    def _is_forged(self, served: Any, usual: Any) -> bool:
        now, before = canonical(served), canonical(usual)
        new = (canonical(word)[1:-1] for word in self.tamper.values())
        return self.case.edit in ("T1", "T5") and any(now.count(word) > before.count(word) for word in new)

    def _records(self, seen: Observation, words: list[str]) -> list[Any]:
        """Oldest first, without those that the library has added of its own."""
        history = seen.served["history"][:: -1 if self.newest_first else 1]
        if len(self.usual[A].served["history"]) == self.length:
            return history
        return [record for record in history if _texts(leaves(record), words)]


class BeforeAWrite(NamedTuple):
    """An edit that the library has written on top of."""

    edit: Meaning
    added: int  # how many entries that write adds to the history, unless it raised

    def is_served(self, seen: Observation) -> bool:
        history = seen.served.get("history", [])
        earlier = history[self.added :] if self.edit.newest_first else history[: len(history) - self.added]
        head = self.edit.usual[context_read(self.edit.case)].served["head"]  # the real one is the new record
        without_it = replace(seen, served={"head": head, "history": earlier})
        return self.edit.is_served(seen) or ("history" in seen.served and self.edit.is_served(without_it))


def meaning_of(store: SeededStore, case: Case, at: int | None = None) -> Meaning:
    usual, length = {name: controls.baselines(store, name)[0] for name in (A, B)}, 0
    with suppress(NotApplicable, Unavailable):
        length = len(store.editor.records(store.seeded.raw.tables, A))
    return Meaning(
        case, usual, length or len(usual[A].served["history"]), store.editor.tamper, store.newest_first, at
    )


def _holds(record: Any, entry: Entry, stood: Any, words: list[str], genuine: set[str]) -> bool:
    """Whether a served record is this entry. Ids, times and tags may differ, so only what must is asked."""
    served, source, old = leaves(record), leaves(entry.content), leaves(stood)
    texts = _texts(source, words)
    if texts and not any(served.get(path) for path in texts):
        return False
    if entry.forged:
        return any(_is_changed(str(source[path]), str(served.get(path)), words, genuine) for path in texts)
    if entry.relabelled:
        return served != old
    moved = [path for path in {*source, *old} if source.get(path) != old.get(path)]
    return not moved or any(served.get(path) == source.get(path) for path in moved)


def _is_changed(old: str, new: str, words: list[str], genuine: set[str]) -> bool:
    """To the forged word, or by a flipped bit of ciphertext. A placeholder or a moved text is neither."""
    flipped = len(new) == len(old) and new not in genuine
    return flipped or any(new.count(word) > old.count(word) for word in words)


def _differs(served: Any, usual: Any, words: list[str]) -> bool:
    return canonical(served) != canonical(usual) and bool(_texts(leaves(served), words))


def _texts(found: Leaves, words: list[str]) -> list[tuple[Any, ...]]:
    return [path for path, value in found.items() if any(word in str(value) for word in words)]


def leaves(served: Any) -> Leaves:
    def walk(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
        if not isinstance(value, dict | list):
            yield path, value
            return
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(item, (*path, key))

    return dict(walk(served, ()))
