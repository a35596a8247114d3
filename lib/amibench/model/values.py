"""Validating what a user wrote. Each kind of value has a reader, whose errors name the file and line."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

from amibench.model.document import Node
from amibench.model.errors import BadInput, choose

Reader = Callable[[Node, str], Any]  # takes a value and the name of its key
_TYPES = {
    str: "text in quotes",
    int: "a whole number",
    bool: "true or false",
    list[str]: 'a list of texts in quotes, such as ["a", "b"]',
    dict[str, Any]: "a table",
    dict[str, str]: "a table of texts in quotes",
    dict[str, dict[str, Any]]: "a table for each name",
}


def read(given: Mapping[str, Node], readers: Mapping[str, Reader]) -> dict[str, Any]:
    """Read each of the given keys that has a reader, and leave out the others."""
    return {key: readers[key](node, key) for key, node in given.items() if key in readers}


def mapping(node: Node, kind: str, valid: Iterable[str]) -> dict[str, Node]:
    """Read a mapping of `valid` keys, and spell each properly. Leave out a key that has no value."""
    if node.pairs is None:
        raise node.refuse(f"expected `{kind}: value` lines, with a space after each colon")
    names = list(valid)
    found: dict[str, Node] = {}
    for key, value in node.pairs:
        name = one_of(key, kind, names)
        if name in found:
            raise key.refuse(f"the {kind} {name!r} is repeated; keep one, or give it a list")
        found[name] = value
    return {name: value for name, value in found.items() if not value.empty}


def named(node: Node, what: str, form: str) -> dict[str, tuple[Node, Node]]:
    """Read a mapping whose keys the user chooses. Return each key's node and value, by the key as typed."""
    if node.pairs is None:
        raise node.refuse(f"{what} takes `{form}` pairs, with a space after each colon")
    found: dict[str, tuple[Node, Node]] = {}
    for key, value in node.pairs:
        name = text(key, f"a key of {what}")
        first, _ = found.setdefault(name, (key, value))
        if first is not key:
            raise key.refuse(f"{key.text!r} is repeated in {what}")
    return found


def listed(node: Node, what: str, *, commas: bool = False) -> list[Node]:
    """Read a list. One value stands for a list of one, and with `commas`, `a, b` for a list of two."""
    if node.items == []:
        raise node.refuse(f"{what} is an empty list")
    if commas and node.text:
        return [Node(node.place, text=word) for word in re.split(r"[,;\s]+", node.text) if word] or [node]
    return node.items or [node]


def text(node: Node, what: str) -> str:
    """Read one line of printable text. A list of one stands for its item."""
    if node.items is not None and len(node.items) == 1:
        return text(node.items[0], what)
    if not node.text:
        given = "a list or a mapping" if node.size > 1 else "none"
        raise node.refuse(f"{what} takes one value, not {given}")
    if not re.sub("[\u200c\u200d]", "", node.text).isprintable():  # Persian and emoji need these joiners
        raise node.refuse(f"{what} holds a line break or a control character")
    return node.text


def one_of(node: Node, kind: str, valid: Iterable[str]) -> str:
    """Read one of the `valid` names, in any letter case."""
    with node.blamed():
        return choose(kind, text(node, kind), valid)


def boolean(node: Node, what: str) -> bool:
    """Read true or false, in any of YAML's spellings."""
    return one_of(node, what, ("true", "false", "yes", "no", "on", "off")) in ("true", "yes", "on")


def exactly(node: Node, kind: str, name: Any, valid: Iterable[str]) -> None:
    """Refuse a name unless it is spelt exactly as a valid one. Use this where it is kept as typed."""
    if (proper := one_of(Node(node.place, text=str(name)), kind, valid)) != name:
        raise node.refuse(f"unknown {kind} {name!r}; did you mean {proper!r}?")


def of_type(node: Node, what: str, kind: Any) -> Any:
    """Read a value that must have this type. Use this for TOML, whose values come with their types."""
    if not fits(node.value, kind):
        raise node.refuse(f"{what} takes {_TYPES[kind]}, not {repr(node.value)[:60]}")
    return node.value


def fits(value: Any, kind: Any) -> bool:
    """Return True if a value has exactly this type, which may be generic, such as `list[str]`."""
    if not get_origin(kind):
        return kind is Any or type(value) is kind
    items = value.values() if isinstance(value, dict) else value
    return type(value) is get_origin(kind) and all(fits(item, get_args(kind)[-1]) for item in items)


def number(node: Node, what: str, low: float, high: float) -> float:
    """Read a plain decimal number between two limits."""
    typed = text(node, what)
    if not re.fullmatch(r"[+-]?[0-9]{1,12}(\.[0-9]*)?|\.[0-9]+", typed):
        raise node.refuse(f"{what} takes a plain number from {low:g} to {high:g}, not {typed[:40]!r}")
    if not low <= float(typed) <= high:
        raise node.refuse(f"{what} is {typed}, outside the limits of {low:g} to {high:g}")
    return float(typed)


def integer(node: Node, what: str, low: int, high: int) -> int:
    """Read a whole number between two limits."""
    value = number(node, what, low, high)
    if not value.is_integer():
        raise node.refuse(f"{what} takes a whole number, not {value:g}")
    return int(value)


def existing(typed: str, base: Path) -> str:
    """Return the spelling under which a path exists. Windows writes backslashes, and macOS splits accents."""
    slashed = typed.replace("\\", "/")
    for spelling in (
        typed,
        slashed,
        unicodedata.normalize("NFC", slashed),
        unicodedata.normalize("NFD", slashed),
    ):
        try:
            if (base / Path(spelling).expanduser()).exists():
                return spelling
        except (OSError, RuntimeError):  # the name is too long, or ~user names nobody
            continue
    raise BadInput(f"{typed[:200]!r} does not exist; paths are relative to the params file")
