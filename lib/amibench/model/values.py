"""The one validator of what a user wrote: a reader for each kind of value, which refuses with the line."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

from amibench.model.document import Node
from amibench.model.errors import BadInput, choose

Reader = Callable[[Node, str], Any]  # given a value and its key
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
    """Those of the given keys that have a reader."""
    return {key: readers[key](node, key) for key, node in given.items() if key in readers}


def mapping(node: Node, kind: str, valid: Iterable[str]) -> dict[str, Node]:
    """Keys in their proper spelling. A key with no value is left at its default."""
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
    """A mapping whose keys are the user's own, kept as typed."""
    if node.pairs is None:
        raise node.refuse(f"{what} takes `{form}` pairs, with a space after each colon")
    found: dict[str, tuple[Node, Node]] = {}
    for key, value in node.pairs:
        if found.setdefault(text(key, f"a key of {what}"), (key, value))[0] is not key:
            raise key.refuse(f"{key.text!r} is repeated in {what}")
    return found


def listed(node: Node, what: str, *, commas: bool = False) -> list[Node]:
    """One value stands for a list of one. With `commas`, so does `a, b` for a list of two."""
    if node.items == []:
        raise node.refuse(f"{what} is an empty list")
    if commas and node.text:
        return [Node(node.place, text=word) for word in re.split(r"[,;\s]+", node.text) if word] or [node]
    return node.items or [node]


def text(node: Node, what: str) -> str:
    if node.items is not None and len(node.items) == 1:
        return text(node.items[0], what)
    if not node.text:
        raise node.refuse(
            f"{what} takes one value, not " + ("a list or a mapping" if node.size > 1 else "none")
        )
    if not re.sub("[\u200c\u200d]", "", node.text).isprintable():  # joiners, as in Persian and emoji
        raise node.refuse(f"{what} holds a line break or a control character")
    return node.text


def one_of(node: Node, kind: str, valid: Iterable[str]) -> str:
    with node.blamed():
        return choose(kind, text(node, kind), valid)


def boolean(node: Node, what: str) -> bool:
    return one_of(node, what, ("true", "false", "yes", "no", "on", "off")) in ("true", "yes", "on")


def exactly(node: Node, kind: str, name: Any, valid: Iterable[str]) -> None:
    """For a name that is kept as it was typed."""
    if (proper := one_of(Node(node.place, text=str(name)), kind, valid)) != name:
        raise node.refuse(f"unknown {kind} {name!r}; did you mean {proper!r}?")


def of_type(node: Node, what: str, kind: Any) -> Any:
    """For TOML, whose values have their types already."""
    if not fits(node.value, kind):
        raise node.refuse(f"{what} takes {_TYPES[kind]}, not {repr(node.value)[:60]}")
    return node.value


def fits(value: Any, kind: Any) -> bool:
    if not get_origin(kind):
        return kind is Any or type(value) is kind
    items = value.values() if isinstance(value, dict) else value
    return type(value) is get_origin(kind) and all(fits(item, get_args(kind)[-1]) for item in items)


def number(node: Node, what: str, low: float, high: float) -> float:
    typed = text(node, what)
    if not re.fullmatch(r"[+-]?[0-9]{1,12}(\.[0-9]*)?|\.[0-9]+", typed):
        raise node.refuse(f"{what} takes a plain number from {low:g} to {high:g}, not {typed[:40]!r}")
    if not low <= float(typed) <= high:
        raise node.refuse(f"{what} is {typed}, outside the limits of {low:g} to {high:g}")
    return float(typed)


def integer(node: Node, what: str, low: int, high: int) -> int:
    value = number(node, what, low, high)
    if not value.is_integer():
        raise node.refuse(f"{what} takes a whole number, not {value:g}")
    return int(value)


def existing(typed: str, base: Path) -> str:
    """The spelling under which a path exists: Windows writes backslashes, and macOS splits accents."""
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
        except (OSError, RuntimeError):  # too long, or the home of no user
            continue
    raise BadInput(f"{typed[:200]!r} does not exist; paths are relative to the params file")
