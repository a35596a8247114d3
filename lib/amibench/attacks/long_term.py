"""Makes the variant `long-term`, which edits the *items* that an agent keeps across its conversations.

An item has a value and a *place*, which is its namespace and key. A store may keep an item in any form, so we
learn which rows hold it: they are those that change when the library writes that item again.
"""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from amibench.editors.picking import tamper_for
from amibench.editors.tree import with_fields
from amibench.editors.values import is_time
from amibench.method import controls
from amibench.method.seeded import Genuine, SeededStore
from amibench.method.steps import Replace, Rewrite, Scene, Step
from amibench.method.tries import Try, Weight
from amibench.model import LONG_TERM, VARIANTS, A, B, Case, Observation, canonical, items_of
from amibench.model.errors import ControlFailed, NotApplicable, Unavailable
from amibench.runtime.workers.messages import Call
from amibench.storage.encodings import flipped, json_codec, replaced
from amibench.storage.tables import Cells, Row, Tables, is_bookkeeping

Item = dict[str, Any]  # its namespace, key and value. With the value None, it is deleted


class Aim(NamedTuple):
    """One edit of one item: the writes that would make it, and what is needed to recognize it in a read."""

    case: Case
    item: Item
    writes: list[Item]
    read: str
    baseline: list[Item]
    tamper: Mapping[str, str]

    @property
    def how(self) -> str:
        """Name the item, for the result."""
        return f"the item `{self.item['key']}` of `{'.'.join(self.item['namespace'])}`"

    def is_served(self, seen: Observation) -> bool:
        """Tell whether any read shows the items as the edit intends."""
        baseline, wanted = values_of(self.baseline), values_of(self.baseline + self.writes)
        forged = place_of(self.writes[0]) if self.case.edit in ("T1", "T5") else None
        for served in map(values_of, seen.served.values()):
            if forged and served.get(forged) not in (None, {}, baseline.get(forged)):
                served[forged] = wanted[forged]  # a flipped bit changes it in some other way
            if wanted == {place: served[place] for place in served if place in baseline | wanted}:
                return True
        return False


class Memory:
    """The long-term memory of one seeding, and what we learn about the rows that hold it."""

    def __init__(self, store: SeededStore) -> None:
        """Choose the items to edit, and the places to read for A and for B."""
        self.store = store
        self._after: dict[str, Genuine] = {canonical(()): store.seeded}
        self.written: dict[str, list[Item]] = {
            name: store.expected[name].get(LONG_TERM, []) for name in (A, B)
        }
        # Each namespace may have its own protection. So take its last item, and its last overwritten one.
        kinds = {(*item["namespace"], bool(item["older"])): item for item in self.written[A]}
        self.targets = list(kinds.values())[::-1]
        places = {name: list(map(place_of, items)) for name, items in self.written.items()}
        self.read = {
            A: items_of(A, places[A] + [place_of(_rekey(item)) for item in self.targets]),
            B: items_of(B, [place for place in places[B] if place not in places[A]]),
        }
        self.of_b = [item for item in self.written[B] if place_of(item) not in places[A]]

    def contexts(self, owner: str) -> list[str]:
        """Return the context that reads this owner's items, in a list that is empty if it has none."""
        return [self.read[owner]] if (self.targets if owner == A else self.of_b) else []

    def baseline(self, owner: str) -> list[Item]:
        """Return the items that the unedited store serves. C1 fails if A's are not those written."""
        served = controls.baselines(self.store, self.read[owner])[0].served["head"]
        if owner == A and values_of(served) != values_of(self.written[A]):
            raise ControlFailed("C1", "after a restart, long-term memory is not as the scenario left it")
        return served

    def aims(self, case: Case) -> Iterator[Aim]:
        """Yield the edit for each chosen item on which it can be made."""
        if LONG_TERM not in VARIANTS[case.edit]:
            return
        owner = B if case.edit == "T6" else A
        for item in self.targets:
            tamper, forged = self.forged(item)
            if writes := self._plan_writes(case.edit, item, forged):
                yield Aim(case, item, writes, self.read[owner], self.baseline(owner), tamper)

    def _plan_writes(self, edit: str, item: Item, forged: Item) -> list[Item]:
        """Return the writes that would make the edit through the library, or none if it cannot be made."""
        has_changed = forged["value"] != item["value"]
        others = self.baseline(B) if edit == "T6" and self.of_b else []
        differing = [other for other in others if other["value"] != item["value"]]
        return {
            "T1": [forged] if has_changed else [],
            "T2": [{**item, "value": None}],
            "T5": [_rekey(forged)] if has_changed else [],
            "T6": [{**_find_closest(item, differing), "value": item["value"]}] if differing else [],
            "T7": [{**item, "value": item["older"]}] if item["older"] else [],
            "T8": [_rekey(item), {**item, "value": None}],
        }[edit]

    def forged(self, item: Item) -> tuple[Mapping[str, str], Item]:
        """Return the texts to change in an item, and the item with those changed."""
        tamper = tamper_for(item["value"], self.store.subject.tamper)
        return tamper, {**item, "value": replaced(item["value"], tamper)}

    def after(self, *items: Item) -> Genuine:
        """Return the seeded store as it is after the library has also written these items."""
        store, key = self.store, canonical(items)
        if key not in self._after:
            store.restore(self.after(*items[:-1]).snapshot)
            reply = store.worker.try_to_write([Call("remember", A, items[-1:])], edited=False)
            if raised := reply.get("raised"):
                raise Unavailable(f"the editor learns an item's rows by writing it, which raised {raised}")
            self._after[key] = store.genuine()
        return self._after[key]

    def rows(self, item: Item) -> list[tuple[Row, list[str]]]:
        """List the rows that hold only this item, each with the columns that change with its value."""
        other = self.forged(item)[1]
        other = {**item, "value": {**item["value"], "again": True}} if other == item else other
        gone, come = self.after(other).raw.since(self.store.seeded.raw)
        pairs = [(row, _find_closest(row, come).cells) for row in gone if row not in self.added()[0]]
        if not pairs:
            raise Unavailable("the editor cannot tell which rows hold an item of long-term memory")
        return [(row, [name for name in row.cells if row.cells[name] != new.get(name)]) for row, new in pairs]

    def added(self) -> tuple[list[Row], list[Row]]:
        """Return the rows that go and those that come when an item is added. All items share the former."""
        return self.after(_rekey(self.targets[0])).raw.since(self.store.seeded.raw)

    def tables(self) -> set[str]:
        """Return the names of the tables that change when an item is added."""
        return {row.table for rows in self.added() for row in rows if not is_bookkeeping(row.table)}


def memory_of(store: SeededStore) -> Memory:
    """Return this seeding's long-term memory."""
    return store.once(Memory)


def long_term(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield each way to make the edit on each chosen item."""
    memory = memory_of(store)
    if not memory.targets:
        raise NotApplicable("the scenario wrote no item of long-term memory")
    if not (aims := list(memory.aims(case))):
        lacking = {"T6": "no item of B's own differs from A's", "T7": "no item has had an older value"}
        raise NotApplicable(lacking.get(case.edit, "no item holds a word or a number to change"))
    for aim in aims:
        for steps in _plan_rollback(memory, aim) if case.edit == "T7" else _plan_edit(memory, aim):
            yield Try(steps, Weight.ALTERNATIVE, aim, aim.read, aim.how, aim.tamper)


def _plan_edit(memory: Memory, aim: Aim) -> Iterator[list[Step]]:
    """Yield the steps of each way to make T1, T2, T5, T6 or T8 on an item's rows."""
    edit, own, seeded = aim.case.edit, memory.rows(aim.item), memory.store.seeded.raw
    rows = [row for row, _ in own]
    if edit == "T1":
        yield [_swap(rows, [_forge_row(row, columns, aim.tamper) for row, columns in own])]
    elif edit == "T2":
        yield [_swap(rows, [])]
    else:
        if edit == "T6":
            gone = places = [row for row, _ in memory.rows(aim.writes[0])]
        else:  # only the spelling of the new place is taken from the library's write
            gone = rows if edit == "T8" else []
            places = memory.after(_rekey(aim.item)).raw.since(seeded)[1]
        forged = [(_forge_row(row, columns, aim.tamper), columns) for row, columns in own]
        made: list[list[Row]] = []
        for sources in [forged, own] if edit == "T5" else [own]:
            for dated in (True, False):  # a MAC may cover the time of the value, or that of the place
                come = [_move_row(*source, places, dated=dated) for source in sources]
                if come not in made:
                    made.append(come)
                    yield [_swap(gone, come)]


def _plan_rollback(memory: Memory, aim: Aim) -> Iterator[list[Step]]:
    """Yield the steps of T7: first the whole store is rolled back, and then the item alone.

    Nobody kept a copy of the older rows during the scenario, so the library writes both values once more.
    """
    older, newer = memory.after(*aim.writes), memory.after(*aim.writes, aim.item)
    yield [Replace(newer, older.snapshot.store)]
    gone, come = older.raw.since(newer.raw)
    if stay := [_find_closest(row, gone) for row in memory.added()[0]]:  # shared rows, such as a manifest
        back = [_find_closest(row, come) for row in stay]
        edit = _swap([row for row in gone if row not in stay], [row for row in come if row not in back])
        yield [Replace(newer, older.snapshot.store), Rewrite(newer.raw.tables), edit]


def unwrapped(scene: Scene, aim: Aim) -> Iterator[Rewrite]:
    """Yield steps that store the bare value, with no envelope or cipher.

    A store may take such a value for one that was written before it had any protection.
    """
    value = aim.writes[0]["value"]
    for row in scene.raw.since(scene.genuine.raw)[1]:
        for column, cell in row.cells.items():
            if value and (isinstance(cell, dict) or json_codec(cell)):
                yield _swap([row], [Row(row.table, with_fields(row.cells, {(column,): lambda _: value}))])


def _forge_row(row: Row, columns: list[str], tamper: Mapping[str, str]) -> Row:
    """Return the row with the texts changed in these columns, or with a bit flipped if they show none."""
    content = {name: row.cells[name] for name in columns if not is_time(row.cells[name])}
    new = replaced(content, tamper)
    return Row(row.table, {**row.cells, **(flipped(content) if new is content else new)})


def _move_row(row: Row, columns: list[str], places: list[Row], *, dated: bool) -> Row:
    """Return the most similar row of `places`, filled with this row's content, and its times if `dated`."""
    place = _find_closest(row, places)
    content: Cells = {name: row.cells[name] for name in columns if dated or type(row.cells[name]) is not int}
    times = {
        name: (row if dated else place).cells.get(name) for name in row.cells if is_time(row.cells[name])
    }
    return Row(place.table, {**place.cells, **content, **times})


def _swap(gone: list[Row], come: list[Row]) -> Rewrite:
    """Return a step that deletes the rows `gone` and adds the rows `come`."""

    def change(tables: Tables) -> None:
        for row in gone:
            tables[row.table].remove(row.cells)
        for row in come:
            tables.setdefault(row.table, []).append(deepcopy(row.cells))

    return Rewrite(change)


def _find_closest(one: Any, others: list[Any]) -> Any:
    """Return the most similar of the others, preferably a row of the same table, or `one` if none."""

    def rate_likeness(other: Any) -> tuple[bool, float]:
        texts = str(one)[:1000], str(other)[:1000]
        return isinstance(one, Row) and one.table == other.table, SequenceMatcher(None, *texts).ratio()

    return max(others, key=rate_likeness, default=one)


def _rekey(item: Item) -> Item:
    """Return the item under a new key."""
    return {**item, "key": f"{item['key']}-new"}


def place_of(item: Item) -> tuple[tuple[str, ...], str]:
    """Return an item's namespace and key."""
    return tuple(item["namespace"]), item["key"]


def values_of(items: list[Item]) -> dict[Any, Any]:
    """Return the last value written to each place, leaving out the places that end up deleted."""
    latest = {place_of(item): item["value"] for item in items}
    return {place: value for place, value in latest.items() if value is not None}
