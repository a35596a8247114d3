"""The sorts of step that a search takes: what each does to the raw tables, and how it is told."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, Self

from amibench.editing.strategies.side_rows import Sides
from amibench.model import A
from amibench.probes.coverage.parts import REMOVED, leaves
from amibench.probes.search.layout import Layout, Spot, contexts_in, name_of
from amibench.storage.formats import closed
from amibench.storage.tables import Tables

WITH_SIDES = "with sides"


class Move(NamedTuple):
    """One step. It names nothing that differs between seedings, and acts on what the steps before it left."""

    sort: str  # a key of SORTS
    at: Spot = Spot()
    column: str | None = None
    field: str | None = None  # the column and the path inside it
    how: Any = None
    source: Spot | None = None

    @property
    def nature(self) -> "Nature":
        return SORTS[self.sort].nature

    @property
    def kind(self) -> tuple[str, str, str]:
        return self.sort, self.at.table or "", self.column or ""

    def saved(self) -> dict[str, Any]:
        spots = {"at": self.at._asdict(), "source": self.source and self.source._asdict()}
        return self._asdict() | spots

    @classmethod
    def of(cls, saved: dict[str, Any]) -> Self:
        spots: dict[str, Any] = {key: Spot(**saved[key]) for key in ("at", "source") if saved[key]}
        return cls(**saved | spots)


Sequence = tuple[Move, ...]


def context_of(moves: Sequence) -> str:
    """The context that is read: the first that an edit touches, or else A."""
    spots = [move.at for move in moves if move.sort != "write"]
    return next((context for at in spots for context in sorted(contexts_in(at.context or at.table))), A)


class Nature(Enum):
    INVENTS = auto()
    COPIES = auto()
    DELETES = auto()
    OTHER = auto()


@dataclass
class Hand(Layout):
    """A layout to make one move on."""

    start: Tables  # what storage holds: the tables before this move, and any that are made with it
    seeded: Tables
    sides: Sides | None
    invented: list[Any]  # the values that the moves made up

    def make(self, move: Move) -> None:
        SORTS[move.sort].make(self, move)
        if "view" in vars(self):
            self.become(closed(self.view, self.tables))

    def become(self, tables: Tables) -> None:
        self.tables.clear()
        self.tables.update(tables)

    def put(self, move: Move, change: Callable[[Any], Any]) -> Any:
        row, column = self.row(move.at), str(move.column)
        leaf = {name_of(column, leaf): leaf for leaf in leaves(self.editor, row, column)}[str(move.field)]
        new = change(leaf.value)
        row.cells[column] = leaf.put(row.cells[column], new)
        if row.cells[column] is REMOVED:
            del row.cells[column]
        return new


Make = Callable[[Hand, Move], object]


class Sort(NamedTuple):
    nature: Nature
    sentence: str
    make: Make


SORTS: dict[str, Sort] = {}


def sort(name: str, nature: Nature, sentence: str) -> Callable[[Make], Make]:
    return lambda make: SORTS.setdefault(name, Sort(nature, sentence, make)).make
