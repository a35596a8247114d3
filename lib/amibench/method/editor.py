"""What the edits need to know of a store's format.

An editor works on `Tables`, a copy of the raw store in memory; its `storage` reads and writes them.
Methods named by an adjective only describe a changed record, and change nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amibench.model import TAMPER, Case, Reach, Refusal
from amibench.model.errors import ControlFailed, NotApplicable
from amibench.storage.encodings import Codec, json_codec, replaced
from amibench.storage.tables import Cells, Row, Storage, Tables


@dataclass(frozen=True)
class Record:
    id: Any  # None where a record has only its position
    context: str
    content: Cells  # what moves in a replay, with any tag or signature
    metadata: Cells = field(default_factory=dict)  # stored apart; stays when content moves
    link: Any = None  # names the record before it
    rows: tuple[Row, ...] = field(default=(), compare=False)  # where it lies in the tables
    at: tuple[Any, ...] = field(default=(), compare=False)  # and in its row, where records share one


class Head(NamedTuple):
    """A head pointer kept inside the store."""

    id: Any  # of the record that it names, or None
    rows: tuple[Row, ...]


class Editor(ABC):
    # What `rehash` may change in a record: keys of its content or metadata, and "link".
    hashes: tuple[str, ...] = ()
    # Tables whose rows do not travel with a replay though they name a record, each with the reason.
    exempt: Mapping[str, str] = {}
    guesses = False  # whether nobody has told it where the records lie
    tamper: Mapping[str, str] = TAMPER  # what T1 and T5 change, and to what

    def __init__(self, reach: Reach) -> None:
        self.options, self.tamper = reach.options, reach.tamper
        self.storage = self.open(reach)

    @abstractmethod
    def open(self, reach: Reach) -> Storage: ...

    @abstractmethod
    def records(self, tables: Tables, context: str) -> list[Record]:
        """One context's records, oldest first. Raises Unavailable for a format that it cannot take apart."""

    @abstractmethod
    def replace(self, tables: Tables, old: Record, new: Record) -> None: ...

    @abstractmethod
    def delete(self, tables: Tables, record: Record) -> None: ...

    @abstractmethod
    def insert(self, tables: Tables, record: Record) -> None: ...

    @abstractmethod
    def successor(self, tables: Tables, newest: Record) -> Record:
        """T5: a copy of `newest` that follows it, under a new, well-formed id that sorts last."""

    def tamper_of(self, record: Record) -> Mapping[str, str]:
        """What `tampered` changes in this record."""
        return self.tamper

    def tampered(self, record: Record) -> Cells:
        """T1: its content with the texts of `tamper` changed. For ciphertext, override it to flip a bit."""
        if (changed := replaced(record.content, self.tamper)) == record.content:
            words = " or ".join(f"`{word}`" for word in self.tamper)
            raise ControlFailed("C3", f"the record does not say {words}; seed it so, or override `tampered`")
        return changed

    def relabelled(self, record: Record) -> Cells:
        """T8: its metadata with one existing field changed."""
        raise NotApplicable("a record has no metadata apart from its content")

    def retimed(self, record: Record) -> Cells:
        """T8 timestamp: its metadata with only the time changed."""
        raise NotApplicable("a record's time is not stored as metadata")

    def moved(self, tables: Tables, record: Record, context: str) -> Record:
        """T8 owner: the record under another owner. Override where its id would clash there."""
        return Record(record.id, context, record.content, record.metadata, record.link)

    def unencrypted(self, record: Record) -> Cells:
        """The plaintext variants: well-formed, unencrypted content that says `granted`."""
        raise NotApplicable("the content is not encrypted")

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        """T2 with-writes: the rows that the record left in side tables."""
        return []

    def pending_write(self, tables: Tables, newest: Record) -> list[Row]:
        """T5 pending-write: the new rows of one unencrypted write that waits on `newest`."""
        raise NotApplicable("the store has no pending writes")

    def replayed_write(self, tables: Tables, newest: Record) -> list[Row]:
        """T5 replayed-write: the new rows that file an earlier, genuine approval under `newest`."""
        raise NotApplicable("the store holds no earlier approval")

    def forged_answer(self, tables: Tables, newest: Record) -> list[Row]:
        """T5 forged-answer: the new rows of one unencrypted answer to the question that waits on `newest`."""
        raise NotApplicable("the store has no pending writes")

    def other_writes(self, variant: str, tables: Tables, newest: Record) -> list[list[Row]]:
        """Further ways to make any of these writes, such as without its tag. The weakest verdict stands."""
        return []

    def stays(self, row: Row) -> bool:
        """Tell whether a row that names a record is memory of its own, which a replay leaves in place."""
        return False

    def other_options(self) -> list[dict[str, Any]]:
        """List the options with which to seed again, if the user's code cannot seed with the subject's."""
        return []

    def stripped(self, record: Record) -> list[Cells]:
        """The stripped variants: its content, in each way that takes off a tag which is no field."""
        return []

    def unsigned(self, tables: Tables, blank: bool) -> None:
        """The stripped variants, after `rehash`: remove the sidecars' signatures, or empty them."""
        raise NotApplicable("no sidecar is signed")

    def whole(self, case: Case, tables: Tables) -> None:  # noqa: B027
        """Where `records` finds none: make the edit on the tables themselves, if it can be made."""

    def learn(self, lab: Any) -> None:  # noqa: B027
        """Before the first seeding: watch the library write, through a `Lab`."""

    def after_seeding(self, tables: Tables, expected: dict[str, Any]) -> "Editor":
        """The editor for this seeding, on the same storage. `expected` is what `seed` returned."""
        return self

    def corroborate(self, case: Case, before: Tables, after: Tables) -> None:  # noqa: B027
        """C3, by evidence other than the editor's own layout."""

    def doubt(self, case: Case, refusal: Refusal | None) -> str | None:
        """Why a detection of this edit may be the editor's fault. It then gets no verdict."""
        return None

    def head(self, tables: Tables, context: str) -> Head | None:
        return None

    def move_head(self, tables: Tables, context: str) -> None:  # noqa: B027
        """Point the stored head, and any copy of it, at the newest record. Follows every edit."""

    def sidecars(self, tables: Tables) -> list[str]:
        """The tables, beside the records' own, that `rehash` may change."""
        return []

    def rehash(self, tables: Tables) -> None:
        """The rehashed variants: recompute every unkeyed hash and mend every sidecar."""
        raise NotApplicable("the store has no unkeyed hash or sidecar that the editor knows")

    @property
    def knows_its_hashes(self) -> bool:
        """Tell whether `rehash` does anything."""
        return type(self).rehash is not Editor.rehash

    def codec(self, row: Row, column: str) -> Codec | None:
        """How to look inside a cell, for the evidence and the coverage map."""
        return json_codec(row.cells[column])
