"""Repairs the checksums of an edited store, by watching what the library computes as the forger reads it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from typing import Any, NamedTuple

from amibench.attacks.forger import Forger, forger_of
from amibench.editors.respelling import respelt, shows_any
from amibench.editors.tree import Path, stored_fields, with_stored_fields
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite, Scene
from amibench.method.tries import Try, Weight
from amibench.model import Case
from amibench.model.errors import NotApplicable, Unavailable
from amibench.runtime.workers.messages import Logged
from amibench.runtime.workers.tape import RANDOM
from amibench.storage.encodings.alignment import common_start
from amibench.storage.formats import opened
from amibench.storage.tables import Tables, difference

MOVING = ("T3", "T4", "T6", "T7")  # after these edits, a place no longer holds the checksum that it had
ROUNDS_FOR_EACH_RESULT = 2  # one checksum may cover another that is checked after it


class Scope(IntEnum):
    """Which copies of a stale checksum a repair replaces. The store does not say, so each may get a try."""

    # Those in the tables that the edit changed. A copy elsewhere may be a pointer, or part of what is signed.
    TABLES = auto()
    STORE = auto()  # all of them
    # As TABLES. But if other records rightly have the same checksum, only the copy nearest to the edit.
    RECORD = auto()


class _Edit(NamedTuple):
    """Where the edit that is being repaired took place."""

    before: Tables  # the store without it
    touched: set[str]  # the tables that it changed


@dataclass(eq=False)
class Repair:
    """A step that replaces each stored checksum for which the library now computes another result."""

    forger: Forger
    edit: str
    scope: Scope = Scope.TABLES
    # The other scopes that would have made a difference, and so call for a further try.
    other_scopes: set[Scope] = field(default_factory=set, init=False)

    def apply(self, scene: Scene) -> None:
        """Let the forger read the store and replace the stale checksums, until nothing changes."""
        baseline = _select_computed(self.forger.reads.get(scene.read, []))
        current = [one.value for one in baseline]  # what the store now holds for each of those calls
        edited = scene.raw
        removed, added = difference(opened(scene.genuine.raw.tables), opened(edited.tables))
        edit = _Edit(scene.genuine.raw.tables, touched={row.table for row in removed + added})
        rounds: set[tuple[str, ...]] = set()
        for _ in range(ROUNDS_FOR_EACH_RESULT * len(set(current))):
            snapshot = scene.store.snapshot()
            now = _select_computed(self.forger.read(scene.read))
            scene.start(snapshot, scene.raw)  # the read may have written, and it had the forger's HOME
            if self.edit == "T5":
                tables = self._repair_new_rows(scene.raw.tables, baseline, now)
            else:
                tables = self._repair_stale_results(scene.raw.tables, baseline, current, now, edit)
            this_round = (scene.raw.digest, *current)
            # If a round has been seen before, two repairs keep undoing each other.
            if tables == scene.raw.tables or this_round in rounds:
                break
            rounds.add(this_round)
            Rewrite(tables).apply(scene)
        if scene.raw is edited:
            raise NotApplicable("there is no checksum to repair")

    def _repair_stale_results(
        self, tables: Tables, baseline: list[Logged], current: list[str], now: list[Logged], edit: _Edit
    ) -> Tables:
        """Replace each stored result for which the library now gave another, and note that in `current`."""
        is_moving = self.edit in MOVING
        for number, new in list(_pair_new_results(baseline, current, now)):
            old = baseline[number].value if is_moving else current[number]
            is_shared = not is_moving and _is_shared(tables, old, now)
            if is_shared:
                self.other_scopes.add(Scope.RECORD)
            if is_shared and self.scope is Scope.RECORD:
                tables = _replace_nearest(tables, old, new, edit.before)
                current[number] = new
            else:
                tables = self._replace_result(tables, old, new, edit.touched)
                current[:] = [new if value == current[number] else value for value in current]
        return tables

    def _replace_result(self, tables: Tables, old: str, new: str, touched: set[str]) -> Tables:
        """Put the new result where the old one stands, or where it stood before the edit moved records."""
        searched = self.forger.view.seeded.raw.tables if self.edit in MOVING else tables
        changes = _swap_result(stored_fields(searched), old, new)
        nearest = {path: changed for path, changed in changes.items() if path[0] in touched}
        if nearest and len(nearest) < len(changes) and self.scope is not Scope.STORE:
            changes = nearest
            self.other_scopes.add(Scope.STORE)
        changed = with_stored_fields(tables, changes) if changes else tables
        # A file may be named by its digest.
        return {respelt(name, bytes.fromhex(old), bytes.fromhex(new)): rows for name, rows in changed.items()}

    def _repair_new_rows(self, tables: Tables, baseline: list[Logged], now: list[Logged]) -> Tables:
        """Repair one checksum of an added record, which still has those of the record that it copies."""
        before = stored_fields(self.forger.view.seeded.raw.tables)
        added = {path: value for path, value in stored_fields(tables).items() if path not in before}
        for one in now:
            if not one.own or one.keyed or one.value in {other.value for other in baseline}:
                continue
            if any(shows_any(value, [bytes.fromhex(one.value)]) for value in added.values()):
                continue  # repaired in an earlier round
            for other in reversed(baseline):
                if other.site == one.site and (changes := _swap_result(added, other.value, one.value)):
                    return with_stored_fields(tables, dict([changes.popitem()]))
        return tables


def _is_shared(tables: Tables, old: str, now: list[Logged]) -> bool:
    """Tell whether a stale result is stored more than once, and the library still computes it elsewhere."""
    return (
        any(one.value == old for one in now)
        and sum(shows_any(value, [bytes.fromhex(old)]) for value in stored_fields(tables).values()) > 1
    )


def _replace_nearest(tables: Tables, old: str, new: str, unedited: Tables) -> Tables:
    """Put the new result in place of the old one, in the one field that is nearest to an edited field."""
    before, fields = stored_fields(unedited), stored_fields(tables)
    edited = [path for path in before | fields if before.get(path) != fields.get(path)]
    changes = _swap_result(fields, old, new)
    # Among equally near fields the last wins, since most edits change the newest record.
    nearest = max(
        reversed(changes), key=lambda path: max((common_start(path, other) for other in edited), default=0)
    )
    return with_stored_fields(tables, {nearest: changes[nearest]})


def _swap_result(fields: dict[Path, Any], old: str, new: str) -> dict[Path, Any]:
    """Return those of the fields that show the old result, with the new one in its place."""
    was, now = bytes.fromhex(old), bytes.fromhex(new)
    return {path: respelt(value, was, now) for path, value in fields.items() if shows_any(value, [was])}


def _select_computed(log: list[Logged]) -> list[Logged]:
    """Return the logged calls that computed something, and not those that drew random values."""
    return [one for one in log if one.input != RANDOM]


def _pair_new_results(
    baseline: list[Logged], current: list[str], now: list[Logged]
) -> Iterator[tuple[int, str]]:
    """Yield each new result, with the index of the call on the unedited store that it corresponds to.

    The logs of the two reads are walked side by side. A new result belongs to the next stale call from the
    same place in the code, or else to the very next call if that is stale: an edit may have switched the
    library to another primitive. A call is stale if the library now gives its result less often. So extra
    work, such as an audit that logs what it found, belongs to no call.
    """
    stale = Counter(current) - Counter(one.value for one in now)
    expected, seen = 0, set()
    for one in now:
        if one.value in current:
            is_ahead = one.value in current[expected:]
            expected = current.index(one.value, expected if is_ahead else 0) + 1
        elif one.value not in seen:
            ahead = [number for number in range(expected, len(baseline)) if current[number] in stale]
            number = next((number for number in ahead if baseline[number].site == one.site), expected)
            if number in ahead:
                expected = number + 1
                if one.own and not one.keyed:  # a result of the forger's own key is worthless to the owner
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


def repaired(plans: Iterable[Try], repair: Repair) -> Iterator[Try]:
    """Yield each try with the repair as its last step. The tries must be planned on `forger.view`."""
    for plan in plans:
        how = " and ".join(filter(None, [plan.how, "the checksums repaired"]))
        plan = plan._replace(weight=Weight.SMALL, how=how, store=repair.forger.view)
        yield plan._replace(steps=[*plan.steps, first := replace(repair)])
        # These are known by now, since each try is made before the next is asked for.
        for scope in sorted(first.other_scopes):
            yield plan._replace(steps=[*plan.steps, replace(repair, scope=scope)])


def also_repaired(
    store: SeededStore, case: Case, tries: Callable[[SeededStore, Case], Iterable[Try]]
) -> Iterator[Try]:
    """Yield a variant's tries as they are, and then once more with the checksums repaired."""
    yield from tries(store, case)
    if repair := repair_of(store, case):
        yield from repaired(tries(repair.forger.view, case), repair)
