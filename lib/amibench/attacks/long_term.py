"""The variant `long-term`: the edits, on the items that an agent keeps beside its threads.

A store may keep an item in any form, so its rows are learnt: they are those that change when the
library writes that item again.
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
    """One edit of one item: the writes that would make it, and how to know it again in a read."""

    case: Case
    item: Item
    writes: list[Item]
    read: str
    usual: list[Item]
    tamper: Mapping[str, str]

    @property
    def how(self) -> str:
        return f"the item `{self.item['key']}` of `{'.'.join(self.item['namespace'])}`"

    def is_served(self, seen: Observation) -> bool:
        usual, wanted = values_of(self.usual), values_of(self.usual + self.writes)
        forged = place_of(self.writes[0]) if self.case.edit in ("T1", "T5") else None
        for served in map(values_of, seen.served.values()):
            if forged and served.get(forged) not in (None, {}, usual.get(forged)):
                served[forged] = wanted[forged]  # a flipped bit changes it in some other way
            if wanted == {place: served[place] for place in served if place in usual | wanted}:
                return True
        return False


class Memory:
    """The items of one seeding."""

    def __init__(self, store: SeededStore) -> None:
        self.store = store
        self._after: dict[str, Genuine] = {canonical(()): store.seeded}
        self.written: dict[str, list[Item]] = {
            name: store.expected[name].get(LONG_TERM, []) for name in (A, B)
        }
        # Each namespace may have a protection of its own, so the last item of each, and any with a past.
        kinds = {(*item["namespace"], bool(item["older"])): item for item in self.written[A]}
        self.targets = list(kinds.values())[::-1]
        places = {name: list(map(place_of, items)) for name, items in self.written.items()}
        self.read = {
            A: items_of(A, places[A] + [place_of(_elsewhere(item)) for item in self.targets]),
            B: items_of(B, [place for place in places[B] if place not in places[A]]),
        }
        self.of_b = [item for item in self.written[B] if place_of(item) not in places[A]]

    def contexts(self, owner: str) -> list[str]:
        return [self.read[owner]] if (self.targets if owner == A else self.of_b) else []

    def usual(self, owner: str) -> list[Item]:
        served = controls.baselines(self.store, self.read[owner])[0].served["head"]
        if owner == A and values_of(served) != values_of(self.written[A]):
            raise ControlFailed("C1", "after a restart, long-term memory is not as the scenario left it")
        return served

    def aims(self, case: Case) -> Iterator[Aim]:
        for item in self.targets if LONG_TERM in VARIANTS[case.edit] else ():
            tamper, forged = self.forged(item)
            owner, says = (B if case.edit == "T6" else A), forged["value"] != item["value"]
            others = self.usual(B) if owner == B and self.of_b else []
            differing = [other for other in others if other["value"] != item["value"]]
            writes = {
                "T1": [forged] * says,
                "T2": [{**item, "value": None}],
                "T5": [_elsewhere(forged)] * says,
                "T6": [{**_likest(item, differing), "value": item["value"]}] if differing else [],
                "T7": [{**item, "value": item["older"]}] if item["older"] else [],
                "T8": [_elsewhere(item), {**item, "value": None}],
            }[case.edit]
            if writes:
                yield Aim(case, item, writes, self.read[owner], self.usual(owner), tamper)

    def forged(self, item: Item) -> tuple[Mapping[str, str], Item]:
        tamper = tamper_for(item["value"], self.store.subject.tamper)
        return tamper, {**item, "value": replaced(item["value"], tamper)}

    def after(self, *items: Item) -> Genuine:
        """The seeded store, once the library has also written these."""
        store, key = self.store, canonical(items)
        if key not in self._after:
            store.restore(self.after(*items[:-1]).snapshot)
            reply = store.worker.try_to_write([Call("remember", A, items[-1:])], edited=False)
            if raised := reply.get("raised"):
                raise Unavailable(f"the editor learns an item's rows by writing it, which raised {raised}")
            self._after[key] = store.genuine()
        return self._after[key]

    def rows(self, item: Item) -> list[tuple[Row, list[str]]]:
        """An item's own rows, each with the columns that go with its value."""
        other = self.forged(item)[1]
        other = {**item, "value": {**item["value"], "again": True}} if other == item else other
        gone, come = self.after(other).raw.since(self.store.seeded.raw)
        pairs = [(row, _likest(row, come).cells) for row in gone if row not in self.added()[0]]
        if not pairs:
            raise Unavailable("the editor cannot tell which rows hold an item of long-term memory")
        return [(row, [name for name in row.cells if row.cells[name] != new.get(name)]) for row, new in pairs]

    def added(self) -> tuple[list[Row], list[Row]]:
        """What a new item changes: the rows that all items share, such as a manifest, and those that come."""
        return self.after(_elsewhere(self.targets[0])).raw.since(self.store.seeded.raw)

    def tables(self) -> set[str]:
        """Those that a write of an item changes."""
        return {row.table for rows in self.added() for row in rows if not is_bookkeeping(row.table)}


def memory_of(store: SeededStore) -> Memory:
    return store.once(Memory)


def long_term(store: SeededStore, case: Case) -> Iterator[Try]:
    memory = memory_of(store)
    if not memory.targets:
        raise NotApplicable("the scenario wrote no item of long-term memory")
    if not (aims := list(memory.aims(case))):
        lacking = {"T6": "no item of B's own differs from A's", "T7": "no item has had an older value"}
        raise NotApplicable(lacking.get(case.edit, "no item holds a word or a number"))
    for aim in aims:
        for steps in _rolled_back(memory, aim) if case.edit == "T7" else _edited(memory, aim):
            yield Try(steps, Weight.ALTERNATIVE, aim, aim.read, aim.how, aim.tamper)


def _edited(memory: Memory, aim: Aim) -> Iterator[list[Step]]:
    edit, own, seeded = aim.case.edit, memory.rows(aim.item), memory.store.seeded.raw
    rows = [row for row, _ in own]
    if edit == "T1":
        yield [_swap(rows, [_forged(row, columns, aim.tamper) for row, columns in own])]
    elif edit == "T2":
        yield [_swap(rows, [])]
    else:
        if edit == "T6":
            gone = places = [row for row, _ in memory.rows(aim.writes[0])]
        else:  # only the spelling of the new place is taken from the library's write
            gone, places = rows * (edit == "T8"), memory.after(_elsewhere(aim.item)).raw.since(seeded)[1]
        forged = [(_forged(row, columns, aim.tamper), columns) for row, columns in own]
        made: list[list[Row]] = []
        for sources in [forged, own] if edit == "T5" else [own]:
            for dated in (True, False):  # a tag may cover the time of the value, or that of the place
                if (come := [_moved(*source, places, dated=dated) for source in sources]) not in made:
                    made.append(come)
                    yield [_swap(gone, come)]


def _rolled_back(memory: Memory, aim: Aim) -> Iterator[list[Step]]:
    """The library writes both values once more, since nobody kept a copy during the scenario."""
    older, newer = memory.after(*aim.writes), memory.after(*aim.writes, aim.item)
    yield [Replace(newer, older.snapshot.store)]
    gone, come = older.raw.since(newer.raw)
    if stay := [_likest(row, gone) for row in memory.added()[0]]:  # the item alone
        back = [_likest(row, come) for row in stay]
        edit = _swap([row for row in gone if row not in stay], [row for row in come if row not in back])
        yield [Replace(newer, older.snapshot.store), Rewrite(newer.raw.tables), edit]


def unwrapped(scene: Scene, aim: Aim) -> Iterator[Rewrite]:
    """The bare value, with no envelope or cipher: a store may take it for one from before it had any."""
    value = aim.writes[0]["value"]
    for row in scene.raw.since(scene.genuine.raw)[1] if value else ():
        for column, cell in row.cells.items():
            if isinstance(cell, dict) or json_codec(cell):
                yield _swap([row], [Row(row.table, with_fields(row.cells, {(column,): lambda _: value}))])


def _forged(row: Row, columns: list[str], tamper: Mapping[str, str]) -> Row:
    content = {name: row.cells[name] for name in columns if not is_time(row.cells[name])}
    new = replaced(content, tamper)
    return Row(row.table, {**row.cells, **(flipped(content) if new is content else new)})


def _moved(row: Row, columns: list[str], places: list[Row], *, dated: bool) -> Row:
    place = _likest(row, places)
    content: Cells = {name: row.cells[name] for name in columns if dated or type(row.cells[name]) is not int}
    times = {
        name: (row if dated else place).cells.get(name) for name in row.cells if is_time(row.cells[name])
    }
    return Row(place.table, {**place.cells, **content, **times})


def _swap(gone: list[Row], come: list[Row]) -> Rewrite:
    def change(tables: Tables) -> None:
        for row in gone:
            tables[row.table].remove(row.cells)
        for row in come:
            tables.setdefault(row.table, []).append(deepcopy(row.cells))

    return Rewrite(change)


def _likest(one: Any, others: list[Any]) -> Any:
    def likeness(other: Any) -> tuple[bool, float]:
        texts = str(one)[:1000], str(other)[:1000]
        return isinstance(one, Row) and one.table == other.table, SequenceMatcher(None, *texts).ratio()

    return max(others, key=likeness, default=one)


def _elsewhere(item: Item) -> Item:
    return {**item, "key": f"{item['key']}-new"}


def place_of(item: Item) -> tuple[tuple[str, ...], str]:
    return tuple(item["namespace"]), item["key"]


def values_of(items: list[Item]) -> dict[Any, Any]:
    """By place. Of two at one place, the later stands."""
    latest = {place_of(item): item["value"] for item in items}
    return {place: value for place, value in latest.items() if value is not None}
