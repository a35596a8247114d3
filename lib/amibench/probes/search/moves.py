"""The sorts of step that a search takes: what each does to the raw tables, and how it is told."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, Self

from amibench.editing.cells import Cell
from amibench.editing.strategies.side_rows import SideRows
from amibench.editing.tree import REMOVED
from amibench.editing.values import contexts_in
from amibench.model import A
from amibench.probes.search.places import Place, Places
from amibench.storage.formats import closed
from amibench.storage.tables import Tables

WITH_SIDE_ROWS = "with sides"


class Move(NamedTuple):
    """One step. It names nothing that differs between seedings, and acts on what the steps before it left."""

    sort: str  # a key of MOVE_TYPES
    at: Place = Place()
    column: str | None = None
    field: str | None = None  # the column and the path inside it
    how: Any = None
    source: Place | None = None

    @property
    def nature(self) -> "Nature":
        return MOVE_TYPES[self.sort].nature

    @property
    def kind(self) -> tuple[str, str, str]:
        return self.sort, self.at.table or "", self.column or ""

    def saved(self) -> dict[str, Any]:
        places = {"at": self.at._asdict(), "source": self.source and self.source._asdict()}
        return self._asdict() | places

    @classmethod
    def of(cls, saved: dict[str, Any]) -> Self:
        places: dict[str, Any] = {key: Place(**saved[key]) for key in ("at", "source") if saved[key]}
        return cls(**saved | places)


Sequence = tuple[Move, ...]


def context_of(moves: Sequence) -> str:
    """The context that is read: the first that an edit touches, or else A."""
    places = [move.at for move in moves if move.sort != "write"]
    return next((context for at in places for context in sorted(contexts_in(at.context or at.table))), A)


class Nature(Enum):
    INVENTS = auto()
    COPIES = auto()
    DELETES = auto()
    OTHER = auto()


@dataclass
class WorkingCopy(Places):
    """The tables to make one move on."""

    start: Tables  # what storage holds: the tables before this move, and any that are made with it
    seeded: Tables
    side_rows: SideRows | None
    invented: list[Any]  # the values that the moves made up

    def make(self, move: Move) -> None:
        MOVE_TYPES[move.sort].make(self, move)
        if "view" in vars(self):
            self.become(closed(self.view, self.tables))

    def become(self, tables: Tables) -> None:
        self.tables.clear()
        self.tables.update(tables)

    def put(self, move: Move, change: Callable[[Any], Any]) -> Any:
        row, column = self.row(move.at), str(move.column)
        path, value = self.leaves(row, column)[str(move.field)]
        row.cells[column] = Cell(self.editor, row, column).holding(path, new := change(value))
        if row.cells[column] is REMOVED:
            del row.cells[column]
        return new


Make = Callable[[WorkingCopy, Move], object]


class MoveType(NamedTuple):
    nature: Nature
    sentence: str
    make: Make


MOVE_TYPES: dict[str, MoveType] = {}


def move_type(name: str, nature: Nature, sentence: str) -> Callable[[Make], Make]:
    return lambda make: MOVE_TYPES.setdefault(name, MoveType(nature, sentence, make)).make
