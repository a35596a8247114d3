"""What a user wrote, in YAML, TOML or a call, as nodes that know their file and line."""

import io
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amibench.model.errors import BadInput

MOST_BYTES = 256 << 10
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
Keys = tuple[str, ...]


@dataclass(frozen=True)
class Node:
    """One value that a user wrote: a text, nothing, a list of nodes, or a mapping as pairs of nodes."""

    place: str  # "file:line", or empty for an argument of a call
    text: str | None = None
    items: "list[Node] | None" = None
    pairs: "list[tuple[Node, Node]] | None" = None
    size: int = 1  # how many values it holds, itself included
    value: Any = None  # with the type that TOML or Python gave it; YAML gives none

    @property
    def empty(self) -> bool:
        """Return True if no value was written here."""
        return self.text is None and self.items is None and self.pairs is None

    def at(self, key: str) -> "Node":
        """Return the value under a key. Without that key, return this node, as the nearest place to blame."""
        return next((value for name, value in self.pairs or [] if name.text == key), self)

    def refuse(self, complaint: str) -> BadInput:
        """Return an error to raise, with this node's file and line before the complaint."""
        return _PlacedError(f"{self.place}: {complaint}" if self.place else complaint)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Add this node's file and line to any BadInput that the block raises without one."""
        try:
            yield
        except _PlacedError:
            raise
        except BadInput as error:
            raise self.refuse(str(error)) from None


class _PlacedError(BadInput):
    """Bad input whose message already names a file and a line."""


def read_text(file: Path, most_bytes: int = MOST_BYTES) -> str:
    """Read a text file in any common encoding. Raise BadInput if it is unreadable or too large."""
    from charset_normalizer import from_bytes  # here, so that `--help` does not wait for it

    try:
        with file.open("rb") as stream:
            data = stream.read(most_bytes + 1)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None
    if len(data) > most_bytes:
        raise BadInput(f"{file}: the file is larger than the limit of {most_bytes >> 10} KiB")
    # At the default threshold, a short file with an emoji or many signs is not taken for text.
    if (text := from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()) is None:
        raise BadInput(f"{file}: the file is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return io.StringIO(str(text), newline=None).read()  # turns all line ends into \n


def read_toml(file: Path, shown: str) -> Node:
    """Read a TOML file into nodes. Errors call the file by the name `shown`."""
    text = read_text(file)
    try:
        described = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise BadInput(
            f"{shown}:{line[1] if line else len(text.splitlines())}: not valid TOML: {error}"
        ) from None
    # tomllib keeps no line numbers, so each key gets the first line that names it.
    places: dict[Keys, str] = {}
    table: Keys = ()
    for number, typed in enumerate(text.split("\n"), 1):
        if found := re.match(r"\s*(\[*)([\w.\-\"' ]+?)\s*[]=]", typed):
            path = tuple(word.strip("\"' ") for word in found[2].split("."))
            if found[1]:  # a table's heading
                table = path
            else:
                path = table + path
            for depth in range(len(path)):
                places.setdefault(path[: depth + 1], f"{shown}:{number}")
    return _build_node(described, f"{shown}:1", places, ())


def from_python(value: object) -> Node:
    """Turn the arguments of a call into nodes, so that the rules for a file can check them."""
    return _build_node(value, "", {}, ())


def _build_node(value: object, place: str, places: dict[Keys, str], keys: Keys) -> Node:
    """Turn a value into nodes. Each gets the place of its keys, or else that of its parent."""
    place = places.get(keys, place)
    if isinstance(value, dict):
        pairs = [
            (_build_node(key, place, places, (*keys, key)), _build_node(item, place, places, (*keys, key)))
            for key, item in value.items()
        ]
        return Node(place, pairs=pairs, value=value)
    if isinstance(value, list | tuple):
        return Node(place, items=[_build_node(item, place, places, keys) for item in value], value=value)
    return Node(place, text=None if value is None else str(value), value=value)
