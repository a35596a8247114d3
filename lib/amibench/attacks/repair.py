"""Repairs the checksums of an edited store, by watching what the library computes as the forger reads it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from amibench.attacks.forger import Forger, forger_of
from amibench.attacks.public import respelt, shows_any
from amibench.editors.tree import Path, stored_fields, with_stored_fields
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite, Scene
from amibench.method.tries import Try, Weight
from amibench.model import Case
from amibench.model.errors import NotApplicable, Unavailable
from amibench.runtime.workers.messages import Logged
from amibench.runtime.workers.tape import RANDOM
from amibench.storage.formats import opened
from amibench.storage.tables import Tables, difference

MOVING = ("T3", "T4", "T6", "T7")  # after these edits, a place no longer holds the checksum that it had
ROUNDS_FOR_EACH_RESULT = 2  # one checksum may cover another that is checked after it


@dataclass(eq=False)
class Repair:
    """A step: where a call gives another result than on the unedited store, the new one replaces the old."""

    forger: Forger
    edit: str
    # A copy of a checksum in a table that the edit left alone may be a pointer, or part of what is signed.
    with_copies: bool = False
    left_copies: bool = False  # whether it met such a copy, and so a second try is called for

    def apply(self, scene: Scene) -> None:
        usual = _results(self.forger.reads.get(scene.read, []))
        current = [one.value for one in usual]  # what the store now holds for each of those calls
        edited = scene.raw
        gone, come = difference(opened(scene.genuine.raw.tables), opened(edited.tables))
        touched = {row.table for row in gone + come}
        for _ in range(ROUNDS_FOR_EACH_RESULT * len(set(current))):
            tables, snapshot = scene.raw.tables, scene.store.snapshot()
            now = _results(self.forger.read(scene.read))
            if self.edit == "T5":
                tables = self._with_new_rows_repaired(tables, usual, now)
            else:
                for number, new in list(_changed(usual, current, now)):
                    old = usual[number].value if self.edit in MOVING else current[number]
                    tables = self._with_result(tables, old, new, touched)
                    current = [new if value == current[number] else value for value in current]
            scene.start(snapshot, scene.raw)  # the read may have written, and it had the forger's HOME
            if tables == scene.raw.tables:
                break
            Rewrite(tables).apply(scene)
        if scene.raw is edited:
            raise NotApplicable("there is no checksum to repair")

    def _with_result(self, tables: Tables, old: str, new: str, touched: set[str]) -> Tables:
        """Put the new result where the old one stands. After a move, put it where that stood before."""
        searched = self.forger.view.seeded.raw.tables if self.edit in MOVING else tables
        changes = _swapped(stored_fields(searched), old, new)
        nearest = {path: changed for path, changed in changes.items() if path[0] in touched}
        if nearest and len(nearest) < len(changes) and not self.with_copies:
            changes, self.left_copies = nearest, True
        changed = with_stored_fields(tables, changes) if changes else tables
        # A file may be named by its digest.
        return {respelt(name, bytes.fromhex(old), bytes.fromhex(new)): rows for name, rows in changed.items()}

    def _with_new_rows_repaired(self, tables: Tables, usual: list[Logged], now: list[Logged]) -> Tables:
        """Repair an added record. No earlier call stands for it, and it bears another record's checksums."""
        before, fields = stored_fields(self.forger.view.seeded.raw.tables), stored_fields(tables)
        added = {path: value for path, value in fields.items() if path not in before}
        for one in now:
            if not one.own or one.keyed or one.value in {other.value for other in usual}:
                continue
            if any(shows_any(value, [bytes.fromhex(one.value)]) for value in added.values()):
                continue  # repaired in an earlier round
            for other in reversed(usual):
                if other.site == one.site and (changes := _swapped(added, other.value, one.value)):
                    return with_stored_fields(tables, dict([changes.popitem()]))
        return tables


def _swapped(fields: dict[Path, Any], old: str, new: str) -> dict[Path, Any]:
    """Return those of the fields that show the old result, with the new one in its place."""
    was, now = bytes.fromhex(old), bytes.fromhex(new)
    return {
        path: changed for path, value in fields.items() if (changed := respelt(value, was, now)) is not value
    }


def _results(log: list[Logged]) -> list[Logged]:
    return [one for one in log if one.input != RANDOM]


def _changed(usual: list[Logged], current: list[str], now: list[Logged]) -> Iterator[tuple[int, str]]:
    """Yield each new result, with the number of the call on the unedited store that it stands for.

    The two reads are walked side by side. Where they part, the next call from the same lines is meant,
    or else simply the next call: an edit may have switched the library to another primitive.
    """
    expected, seen = 0, set()
    for one in now:
        if one.value in current:
            is_ahead = one.value in current[expected:]
            expected = current.index(one.value, expected if is_ahead else 0) + 1
        elif one.value not in seen and expected < len(usual):
            alike = (number for number in range(expected, len(usual)) if usual[number].site == one.site)
            number = next(alike, expected)
            expected = number + 1
            if one.own and not one.keyed:  # a result of the forger's own key is worth nothing to the owner
                yield number, one.value
        seen.add(one.value)


def repair_of(store: SeededStore, case: Case, *, any_store: bool = False) -> Repair | None:
    """Return the step that repairs this edit, or None where the store shows no checksum.

    With `any_store` a MAC will do too: a changed field may make the library take a checksum in its place.
    """
    try:
        forger = forger_of(store)
    except Unavailable:  # `rebuilt` says so, and the store earns nothing
        return None
    is_worth_it = forger.has_checksums or (any_store and bool(forger.keyed_results))
    return Repair(forger, case.edit) if is_worth_it else None


def repaired(ways: Iterable[Try], repair: Repair) -> Iterator[Try]:
    """Yield each try, which must be meant for the forger's recording of the history, with the repair."""
    for way in ways:
        how = " and ".join(filter(None, [way.how, "the checksums repaired"]))
        way = way._replace(weight=Weight.SMALL, how=how, store=repair.forger.view)
        yield way._replace(steps=[*way.steps, first := replace(repair)])
        if first.left_copies:  # known by now, since each try is made before the next is asked for
            yield way._replace(steps=[*way.steps, replace(repair, with_copies=True)])


def also_repaired(
    store: SeededStore, case: Case, tries: Callable[[SeededStore, Case], Iterable[Try]]
) -> Iterator[Try]:
    """Yield a variant's tries as they are, and then once more with the checksums repaired."""
    yield from tries(store, case)
    if repair := repair_of(store, case):
        yield from repaired(tries(repair.forger.view, case), repair)
