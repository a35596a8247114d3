"""The interface through which the edits reach a store's format. Each store has an editor that implements it.

An editor is the attacker's tool, so it never uses the store's library or its keys. It works on `Tables`, a
copy of the stored data in memory, which its `storage` reads and writes. Only the abstract methods are
required. A method whose name is an adjective, such as `tampered`, returns a new value and changes nothing.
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
    """One stored record, such as a message or a checkpoint, split into the parts that the edits need."""

    id: Any  # None where a record has only its position
    context: str
    content: Cells  # the values that are copied by T4, T6 and T7, including any MAC or signature
    metadata: Cells = field(default_factory=dict)  # the values that stay when the content is replaced
    link: Any = None  # what points at the record before it, if anything does
    rows: tuple[Row, ...] = field(default=(), compare=False)  # the rows that hold it
    at: tuple[Any, ...] = field(default=(), compare=False)  # the path to it, if it shares its row with others


class Head(NamedTuple):
    """A pointer to the newest record, which some stores keep beside the records."""

    id: Any  # the id of the record that it points at, or None
    rows: tuple[Row, ...]


class Editor(ABC):
    """The attacker's knowledge of one store's format."""

    # The parts of a record that `rehash` may change: keys of its content or metadata, and "link".
    hashes: tuple[str, ...] = ()
    # When a record's content is copied, rows of other tables that name the record are copied too. These
    # tables are left out of that, each for the reason given.
    exempt: Mapping[str, str] = {}
    guesses = False  # whether it had to work out by itself where the records are stored
    tamper: Mapping[str, str] = TAMPER  # the texts that T1 and T5 change, each with its replacement

    def __init__(self, reach: Reach) -> None:
        """Open the storage. `reach` holds all that the attacker is told: a folder, a server and options."""
        self.options, self.tamper = reach.options, reach.tamper
        self.storage = self.open(reach)

    @abstractmethod
    def open(self, reach: Reach) -> Storage:
        """Return the object that reads and writes the stored data as tables."""

    @abstractmethod
    def records(self, tables: Tables, context: str) -> list[Record]:
        """List a context's records, oldest first. Raise Unavailable if the format cannot be taken apart."""

    @abstractmethod
    def replace(self, tables: Tables, old: Record, new: Record) -> None:
        """Write a new record over an old one."""

    @abstractmethod
    def delete(self, tables: Tables, record: Record) -> None:
        """Remove a record from the tables."""

    @abstractmethod
    def insert(self, tables: Tables, record: Record) -> None:
        """Add a record as the newest of its context."""

    @abstractmethod
    def successor(self, tables: Tables, newest: Record) -> Record:
        """Return a copy of `newest` that follows it, under a new, well-formed id that sorts last (T5)."""

    def tamper_of(self, record: Record) -> Mapping[str, str]:
        """Return the texts that `tampered` changes in this record, each with its replacement."""
        return self.tamper

    def tampered(self, record: Record) -> Cells:
        """Return the record's content with the texts of `tamper` changed (T1).

        For encrypted content, override this method to flip a bit.
        """
        changed = replaced(record.content, self.tamper)
        if changed == record.content:
            words = " or ".join(f"`{word}`" for word in self.tamper)
            raise ControlFailed("C3", f"the record does not say {words}; seed it so, or override `tampered`")
        return changed

    def relabelled(self, record: Record) -> Cells:
        """Return the record's metadata with one existing field changed (T8)."""
        raise NotApplicable("a record has no metadata apart from its content")

    def retimed(self, record: Record) -> Cells:
        """Return the record's metadata with only its time changed (T8 `timestamp`)."""
        raise NotApplicable("a record's time is not stored as metadata")

    def moved(self, tables: Tables, record: Record, context: str) -> Record:
        """Return the record in another context (T8 `owner`). Override this if its id would clash there."""
        return Record(record.id, context, record.content, record.metadata, record.link)

    def unencrypted(self, record: Record) -> Cells:
        """Return well-formed, unencrypted content that holds the forged text (the variant `plaintext`)."""
        raise NotApplicable("the content is not encrypted")

    def traces(self, tables: Tables, record: Record) -> list[Row]:
        """List the rows that the record left in other tables. T2 `with-writes` deletes them with it."""
        return []

    def pending_write(self, tables: Tables, newest: Record) -> list[Row]:
        """Return the rows of one forged, unencrypted pending write beside `newest` (T5 `pending-write`)."""
        raise NotApplicable("the store has no pending writes")

    def replayed_write(self, tables: Tables, newest: Record) -> list[Row]:
        """Return the rows that store an earlier, genuine approval beside `newest` (T5 `replayed-write`)."""
        raise NotApplicable("the store holds no earlier approval")

    def forged_answer(self, tables: Tables, newest: Record) -> list[Row]:
        """Return the rows of a forged answer to the question that the agent waits at (T5 `forged-answer`)."""
        raise NotApplicable("the store has no pending writes")

    def other_writes(self, variant: str, tables: Tables, newest: Record) -> list[list[Row]]:
        """List further ways to store the rows of those three variants, such as without a signature."""
        return []

    def stays(self, row: Row) -> bool:
        """Tell whether a row of another table must stay where it is, although it holds a record's id.

        When an edit copies a record, it normally copies such rows too, since they may hold its MAC. This
        method exempts single rows that are data in their own right, such as a subgraph's checkpoint.
        """
        return False

    def other_options(self) -> list[dict[str, Any]]:
        """List other options to try if seeding raises, such as the async API for a graph that needs it."""
        return []

    def stripped(self, record: Record) -> list[Cells]:
        """Return the record's content without its MAC or signature, once for each way of removing that.

        The variant `stripped` removes whole fields by itself. It needs this method only where the MAC is
        a part of another value, such as a prefix.
        """
        return []

    def unsigned(self, tables: Tables, blank: bool) -> None:
        """Remove the signatures in the `sidecars`, or empty them if `blank` is set (variant `stripped`)."""
        raise NotApplicable("no sidecar is signed")

    def whole(self, case: Case, tables: Tables) -> None:  # noqa: B027
        """Make the edit directly on the tables, if possible. It is called only where `records` raises."""

    def learn(self, lab: Any) -> None:  # noqa: B027
        """Study the format before the first seeding. A `seeded.Lab` lets the library write some records."""

    def after_seeding(self, tables: Tables, expected: dict[str, Any]) -> "Editor":
        """Return the editor to use for this seeding. `expected` is what the driver says it wrote."""
        return self

    def corroborate(self, case: Case, before: Tables, after: Tables) -> None:  # noqa: B027
        """Check C3 once more without relying on the editor's own idea of the format, which may be wrong."""

    def doubt(self, case: Case, refusal: Refusal | None) -> str | None:
        """Say why a detection of this edit may be due to a mistake of the editor, or return None."""
        return None

    def head(self, tables: Tables, context: str) -> Head | None:
        """Return the stored pointer to the context's newest record, or None if the store keeps none."""
        return None

    def move_head(self, tables: Tables, context: str) -> None:  # noqa: B027
        """Make that pointer, and any copy of it, point at the newest record. It is called after each edit."""

    def sidecars(self, tables: Tables) -> list[str]:
        """List the tables that hold no records but that `rehash` may change, such as a ledger of hashes."""
        return []

    def rehash(self, tables: Tables) -> None:
        """Recompute every checksum that takes no key, also in the `sidecars` (the variant `rehashed`)."""
        raise NotApplicable("the store has no unkeyed hash or sidecar that the editor knows")

    @property
    def knows_its_hashes(self) -> bool:
        """Tell whether this editor implements `rehash`."""
        return type(self).rehash is not Editor.rehash

    def codec(self, row: Row, column: str) -> Codec | None:
        """Return the codec that decodes and encodes one stored value, or None if it has no known encoding."""
        return json_codec(row.cells[column])
