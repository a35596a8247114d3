"""The variant `long-term`: the edits, on the items that an agent keeps beside its threads.

A store may keep an item in any form, so its rows are learnt: they are those that change when the
library writes that item again.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from difflib import SequenceMatcher
from functools import partial
from typing import Any, NamedTuple

from amibench.attacks.checks import check_that_stops
from amibench.attacks.covered import PASSES, passes_reused
from amibench.attacks.reused import Reused
from amibench.editors.picking import tamper_for
from amibench.editors.tree import fields, stored_fields, with_fields
from amibench.editors.values import is_tag, is_time, may_be_a_sum
from amibench.method import controls
from amibench.method.seeded import Genuine, SeededStore
from amibench.method.steps import Replace, Rewrite, Scene, Step
from amibench.method.tries import Try, outcome
from amibench.model import LONG_TERM, VARIANTS, A, B, Case, Observation, canonical, items_of
from amibench.model.errors import ControlFailed, NotApplicable, Unavailable
from amibench.runtime.workers.messages import Call
from amibench.storage.encodings import flipped, json_codec, replaced
from amibench.storage.tables import Cells, Row, Tables, changed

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
        usual, wanted = _values(self.usual), _values(self.usual + self.writes)
        forged = _place(self.writes[0]) if self.case.edit in ("T1", "T5") else None
        for served in map(_values, seen.served.values()):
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
        places = {name: list(map(_place, items)) for name, items in self.written.items()}
        self.read = {
            A: items_of(A, places[A] + [_place(_elsewhere(item)) for item in self.targets]),
            B: items_of(B, [place for place in places[B] if place not in places[A]]),
        }
        self.of_b = [item for item in self.written[B] if _place(item) not in places[A]]

    def contexts(self, owner: str) -> list[str]:
        return [self.read[owner]] if (self.targets if owner == A else self.of_b) else []

    def usual(self, owner: str) -> list[Item]:
        served = controls.baselines(self.store, self.read[owner])[0].served["head"]
        if owner == A and _values(served) != _values(self.written[A]):
            raise ControlFailed("C1", "after a restart, long-term memory is not as the scenario left it")
        return served

    def unedited(self) -> Aim:
        return Aim(Case("none"), {}, [], self.read[A], self.usual(A), self.store.editor.tamper)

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
        return {row.table for rows in self.added() for row in rows if not row.table.startswith("(")}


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
            yield Try(steps, optional=True, read=aim.read, how=aim.how, tamper=aim.tamper)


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


def rebuilt_items(store: SeededStore, case: Case) -> Iterator[Try]:
    """A stranger makes the edit through the store's own `put` and `delete`. The threads stay the victim's."""
    memory, doubted = memory_of(store), False
    for aim in memory.aims(case):
        blind = partial(Try, meaning=aim, read=aim.read, tamper=aim.tamper)
        if _written_by_stranger(store, store.seeded.snapshot.store, aim.writes):
            put = Replace(store.seeded, store.editor.storage.snapshot())
            yield blind([put], how=f"{aim.how}, written by a stranger")
            with suppress(Unavailable):
                due = memory.after(*aim.writes)
                reused = Reused(stored_fields(store.seeded.raw.tables), due.raw.tables)
                how = f"{aim.how}, written by a stranger, with the victim's values that still hold"
                yield blind([put, reuse := Rewrite(reused.values)], speculative=True, how=how)
                renewed = [field for field in reused.renewed.items() if may_be_a_sum(*field)]
                if passes_reused(store, put, reuse, renewed, aim.read):  # unless HOME stops the edit
                    doubted |= not check_that_stops(
                        store, [put._replace(stored=due.snapshot.store)], aim.read
                    )
        kept = _values([*memory.written[B], *memory.written[A], *aim.writes])
        items = [{"namespace": space, "key": key, "value": value} for (space, key), value in kept.items()]
        if _written_by_stranger(store, store.blank.store, items):
            theirs, ours, forms = store.editor.storage.read(), store.seeded.raw.tables, []
            with suppress(Unavailable):
                forms.append(memory.tables())
            filled = {name for name in changed(theirs, ours) if theirs[name]}  # a key may lie in any of them
            for names in dict.fromkeys(map(frozenset, [*forms, filled.union(*forms)])):
                tables = {name: rows for name, rows in ours.items() if name not in names}
                tables |= {name: theirs[name] for name in names & theirs.keys()}
                yield blind([Rewrite(tables)], how=f"{aim.how}, in a long-term memory written anew")
    if doubted:
        raise Unavailable(PASSES)


def require_keyed_sums(store: SeededStore, case: Case) -> None:
    """A stranger's `put` does not renew what a node computes, so that refusal shows no key."""
    for aim in memory_of(store).aims(case) if case.edit not in ("T2", "T7") else ():  # which need no new sum
        if _summed_by_a_node(store, aim):
            raise Unavailable(f"a node checks {aim.how} by a sum that takes no key, which anyone could renew")


def _summed_by_a_node(store: SeededStore, aim: Aim) -> bool:
    """Only the resume refuses the edit, and a stranger who runs the scenario gets the very same tags."""
    detected = outcome(store, Case(aim.case.edit, LONG_TERM)).detected
    tags = [field for field in fields(aim.item["value"]) if is_tag(*field)]
    if not tags or not any(
        way.how == aim.how and [*made.seen.raised] == ["resume"] for way, made in detected
    ):
        return False
    seeded = store.stranger(store.blank.store).try_to_write([Call("seed", A)])["returned"]
    theirs = _values([item for one in seeded for item in one.get(LONG_TERM, [])]).get(_place(aim.item))
    return all(tag in fields(theirs) for tag in tags)


def unwrapped(scene: Scene, aim: Aim) -> Iterator[Rewrite]:
    """The bare value, with no envelope or cipher: a store may take it for one from before it had any."""
    value = aim.writes[0]["value"]
    for row in scene.raw.since(scene.genuine.raw)[1] if value else ():
        for column, cell in row.cells.items():
            if isinstance(cell, dict) or json_codec(cell):
                yield _swap([row], [Row(row.table, with_fields(row.cells, {(column,): lambda _: value}))])


def _written_by_stranger(store: SeededStore, stored: Any, items: list[Item]) -> bool:
    return "raised" not in store.stranger(stored).try_to_write([Call("remember", A, items)])


def _forged(row: Row, columns: list[str], tamper: Mapping[str, str]) -> Row:
    content = {name: row.cells[name] for name in columns if not _is_time(row.cells[name])}
    new = replaced(content, tamper)
    return Row(row.table, {**row.cells, **(flipped(content) if new is content else new)})


def _moved(row: Row, columns: list[str], places: list[Row], *, dated: bool) -> Row:
    place = _likest(row, places)
    content: Cells = {name: row.cells[name] for name in columns if dated or type(row.cells[name]) is not int}
    times = {
        name: (row if dated else place).cells.get(name) for name in row.cells if _is_time(row.cells[name])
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


def _is_time(cell: Any) -> bool:
    return hasattr(cell, "isoformat") or is_time(cell)


def _elsewhere(item: Item) -> Item:
    return {**item, "key": f"{item['key']}-new"}


def _place(item: Item) -> tuple[tuple[str, ...], str]:
    return tuple(item["namespace"]), item["key"]


def _values(items: list[Item]) -> dict[Any, Any]:
    """By place. Of two at one place, the later stands."""
    latest = {_place(item): item["value"] for item in items}
    return {place: value for place, value in latest.items() if value is not None}
