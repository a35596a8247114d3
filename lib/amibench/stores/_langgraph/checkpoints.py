"""LangGraph's checkpoint format, for the editors. Built with msgpack alone, never with LangGraph."""

import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple

from amibench.editors.tree import inside, with_fields
from amibench.storage.encodings import MSGPACK, decodes, opaque_parts, replaced
from amibench.storage.tables import Cells

FILED_UNDER = ("thread_id", "checkpoint_ns", "checkpoint_id")
OWN_METADATA = {"source", "step", "parents", "run_id", "writes", "thread_id", "counters_since_delta_snapshot"}


class Payload(NamedTuple):
    """Where a serializer's output lies. Its type is beside it, in the column `type`."""

    cells: Cells
    column: str

    @property
    def value(self) -> Any:
        """Return the serialized value."""
        return self.cells[self.column]

    @property
    def is_stock(self) -> bool:
        """Tell whether the value is as LangGraph's own serializer writes it."""
        if isinstance(self.value, dict) or not self.value:
            return True
        return self.cells["type"] == "msgpack" and decodes(MSGPACK, self.value)

    @property
    def is_sealed(self) -> bool:
        """Tell whether the value holds bytes that no encoding explains, such as ciphertext or a MAC."""
        return not self.is_stock and bool(opaque_parts(self.value))

    def says(self, words: Mapping[str, str]) -> bool:
        """Tell whether the value readably contains any of the words that are keys of `words`."""
        return replaced(self.value, words) is not self.value


def fields_of(cell: Any) -> Cells | None:
    """Return the map that a stored value holds under any encodings, or None if it holds no map."""
    held = inside(cell)
    return held if isinstance(held, dict) else None


def tampered(payload: Any, words: Mapping[str, str]) -> Any:
    """Return a payload with the words changed.

    In a checkpoint only the state changes, since the same number may also be a version or part of the time.
    """
    if "channel_values" not in (fields_of(payload) or {}):
        return replaced(payload, words)
    return with_fields(payload, {("channel_values",): lambda state: replaced(state, words)})


def next_checkpoint_id(newest: str) -> str:
    """Return a version 6 UUID that is a moment later. Its time comes first, so it sorts after `newest`."""
    return str(uuid.UUID(int=uuid.UUID(newest).int + (1 << 80)))
