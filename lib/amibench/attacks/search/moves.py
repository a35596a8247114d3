"""The sorts of move that a search makes, and how each is saved and described."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple, Self

from amibench.attacks.removals import Removal
from amibench.attacks.search.places import Place
from amibench.editors.values import contexts_in
from amibench.model import A


class Nature(Enum):
    """What a move does to the content, which limits what it can gain."""

    INVENTS = auto()
    COPIES = auto()
    DELETES = auto()
    OTHER = auto()


# Each sort of move has a nature, and a sentence that describes it to the user.
ON_RECORDS = {
    "delete record": (Nature.DELETES, "delete {at}{how}"),
    "copy record": (Nature.COPIES, "copy the content of {source} over {at}{how}"),
    "add record": (Nature.COPIES, "add a new record to {at.context} that is a copy of {source}{how}"),
    "move record": (Nature.COPIES, "move {source} to {at.context}{how}"),
    "plaintext": (Nature.INVENTS, "in {at}, put unencrypted content in place of the ciphertext"),
    "pending write": (Nature.INVENTS, "add a forged write that waits on {at}"),
    "replayed write": (Nature.COPIES, "add a copy of an earlier write, to wait on {at}"),
}
SORTS = ON_RECORDS | {
    "write": (Nature.OTHER, "let the library write one record to {at.context}"),
    "rehash": (Nature.OTHER, "recompute the checksums that need no key"),
    "recompute": (Nature.OTHER, "recompute the {how} in `{column}` of {at}"),  # only in saved holes
    "marker": (Nature.INVENTS, "in {at}, change {marker} in `{column}`"),
    "change": (Nature.INVENTS, "in {at}, {how} `{field}`"),
    "bit": (Nature.INVENTS, "in {at}, flip a bit in {byte} of `{field}`"),
    "strip": (Nature.OTHER, "leave {how}"),  # one of the removals of the variant `stripped`
    "remove": (Nature.OTHER, "in {at}, remove `{field}`"),
    "clear cell": (Nature.OTHER, "in {at}, {how} `{column}`"),
    "clear column": (Nature.OTHER, "{how} `{column}` in every row of {at}"),  # only in saved holes
    "copy cell": (Nature.COPIES, "copy `{column}` from {source} to {at}"),
    "copy row": (Nature.COPIES, "copy {source} over {at}, but for its ids and its owner"),
    "add row": (Nature.COPIES, "add a copy of {at} at the end, with the next number if its rows have one"),
    "delete row": (Nature.DELETES, "delete {at}"),
    "delete context": (Nature.DELETES, "delete every row that is {at.context}'s"),
    "empty": (Nature.DELETES, "empty {at}"),
    "delete file": (Nature.DELETES, "delete the file `{at.table}`"),
    "put back": (Nature.COPIES, "put back {at} as it was when seeded"),
}
WITH_SIDE_ROWS = "with sides"
_VERBS = {
    "raise": "add 1 to",
    "lower": "take 1 from",
    "zero": "put 0 in",
    "alter": "change one letter of",
    WITH_SIDE_ROWS: ", with its side rows",
    None: "",
}


class Move(NamedTuple):
    """One step. It names nothing that differs between seedings, and acts on what the steps before it left."""

    sort: str  # a key of SORTS
    at: Place = Place()
    column: str | None = None
    field: str | None = None  # the column and the path inside it
    how: Any = None
    source: Place | None = None

    @property
    def nature(self) -> Nature:
        """Return whether the move invents, copies or deletes content."""
        return SORTS[self.sort][0]

    @property
    def kind(self) -> tuple[str, str, str]:
        """Return the sort, the table and the column. Holes whose moves agree in these are reported once."""
        return self.sort, self.at.table or "", self.column or ""

    def sentence(self, tamper: Mapping[str, str]) -> str:
        """Describe the move in words."""
        byte = f"the byte at {self.how:.0%}" if isinstance(self.how, float) else f"byte {self.how}"
        return SORTS[self.sort][1].format(
            **self._asdict() | {"how": _VERBS.get(self.how, self.how)},
            byte="the last byte" if self.how == -1 else byte,
            marker=" and ".join(f"`{old}` to `{new}`" for old, new in tamper.items()),
        )

    def saved(self) -> dict[str, Any]:
        """Return the move as search.jsonl holds it."""
        places = {"at": self.at._asdict(), "source": self.source and self.source._asdict()}
        return self._asdict() | places

    @classmethod
    def of(cls, saved: dict[str, Any]) -> Self:
        """Rebuild a move from what `saved` returned."""
        parts: dict[str, Any] = {key: Place(**saved[key]) for key in ("at", "source") if saved[key]}
        if saved["sort"] == "strip":
            parts["how"] = Removal(tuple(saved["how"][0]), saved["how"][1])
        return cls(**saved | parts)


Sequence = tuple[Move, ...]


def context_of(moves: Sequence) -> str:
    """Return the context to read: the first that an edit touches, or else A."""
    for move in moves:
        if move.sort != "write" and (named := contexts_in(move.at.context or move.at.table)):
            return min(named)
    return A
