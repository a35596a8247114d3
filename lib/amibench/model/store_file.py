"""Reading a store.toml. A mistake in it is refused with its file and line."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from packaging.requirements import InvalidRequirement, Requirement

from amibench.model.errors import BadInput, choose

HEADS = ("none", "inside", "outside")
Keys = tuple[str, ...]
Mistakes = Iterator[tuple[Keys, str]]

_TEXT, _NUMBER = (str, "text in quotes"), (int, "a whole number")
_TEXTS, _TABLE = (list[str], 'a list of texts in quotes, such as ["a", "b"]'), (dict, "a table")
_TABLES = (dict[str, dict[str, Any]], "a table for each name")
_OF_A_STORE = {
    **dict.fromkeys(("title", "role", "protects", "server", "include"), _TEXT),
    **dict.fromkeys(("packages", "held", "editor_packages"), _TEXTS),
    **dict.fromkeys(("options", "configurations"), _TABLES),
    "head": (object, ""),
    "env": (dict[str, str], "a table of texts in quotes"),
    "layout": _TABLE,
}
_OF_AN_OPTION = {
    **dict.fromkeys(("help", "type"), _TEXT),
    **dict.fromkeys(("min", "max"), _NUMBER),
    "choices": _TEXTS,
    "default": (object, ""),
    "headline": (bool, "true or false"),
    "requires": _TABLE,
}


def read_store_file(file: Path, shown: str) -> dict[str, Any]:
    """Its keys, with the options of the file that it includes."""
    text = ""
    try:
        text = file.read_text(encoding="utf-8-sig")
        described = tomllib.loads(text)
    except (OSError, ValueError) as error:
        line = re.search(r"at line (\d+)", str(error))
        said = getattr(error, "strerror", None) or f"not valid TOML in UTF-8: {error}"
        raise BadInput(f"{shown}:{line[1] if line else len(text.splitlines()) or 1}: {said}") from None
    for keys, complaint in _mistakes(described, file, shown):
        raise BadInput(f"{shown}:{_line_of(keys, text)}: {complaint}")
    return described


def _mistakes(described: dict[str, Any], file: Path, shown: str) -> Mistakes:
    """Only the first is asked for, so each check may rely on those before it."""
    yield from _misfits(described, _OF_A_STORE, ())
    for key in ("packages", "editor_packages"):
        for line in described.get(key, []):
            try:
                Requirement(line)
            except InvalidRequirement:
                yield (key,), f'{line!r} is not a requirement, such as "name==1.2"'
    options = described.setdefault("options", {})
    if include := described.pop("include", None):
        shared = read_store_file(file.parent / include, f"{shown.rpartition('/')[0]}/{include}")["options"]
        options |= {key: option | options.get(key, {}) for key, option in shared.items()}
    for name, option in options.items():
        yield from _of_option(option, ("options", name))
        if file.name == "store.toml":  # an included file has only some options
            for other in option.get("requires", {}):
                yield from _unknown("option", other, options, ("options", name, "requires"))
    head = described.get("head", [])
    for rule in head if _fits(head, list[dict[str, Any]]) else [{"kept": head}]:
        yield from _unknown("head", rule.get("kept"), HEADS, ("head",))
        for key in rule.keys() - {"kept"}:
            yield from _unknown("option", key, options, ("head",))


def _of_option(option: dict[str, Any], keys: Keys) -> Mistakes:
    yield from _misfits(option, _OF_AN_OPTION, keys)
    kind, default = option.get("type", "choice"), option.get("default")
    yield from _unknown("type", kind, ("choice", "integer", "function"), (*keys, "type"))
    if default is not None and kind == "choice" and option.get("choices"):
        yield from _unknown("default", default, option["choices"], (*keys, "default"))
    if default is not None and kind == "integer" and not _fits(default, int):
        yield (*keys, "default"), f"default takes a whole number, not {default!r}"


def _misfits(table: dict[str, Any], kinds: dict[str, Any], keys: Keys) -> Mistakes:
    for key, value in table.items():
        yield from _unknown("key", key, kinds, (*keys, key))
        if not _fits(value, kinds[key][0]):
            yield (*keys, key), f"{key} takes {kinds[key][1]}, not {repr(value)[:60]}"


def _fits(value: Any, kind: Any) -> bool:
    if kind is Any or not get_origin(kind):
        return kind in (Any, object) or type(value) is kind
    items = value.values() if isinstance(value, dict) else value
    return type(value) is get_origin(kind) and all(_fits(item, get_args(kind)[-1]) for item in items)


def _unknown(what: str, value: Any, valid: Any, keys: Keys) -> Mistakes:
    if not isinstance(value, str) or value not in valid:
        try:
            yield keys, f"unknown {what} {value!r}; did you mean {choose(what, str(value), valid)!r}?"
        except BadInput as error:
            yield keys, str(error)


def _line_of(keys: Keys, text: str) -> int:
    """tomllib keeps no places. The line whose table and key share most of `keys`."""
    table: list[str] = []
    shared = {1: 0}
    for number, line in enumerate(text.splitlines(), 1):
        if found := re.match(r"\s*(\[*)([\w.\-\"' ]+?)\s*[]=]", line):
            path = [word.strip("\"' ") for word in found[2].split(".")]
            table, path = (path, path) if found[1] else (table, table + path)
            depth = min(len(path), len(keys))
            shared[number] = depth if tuple(path[:depth]) == keys[:depth] else 0
    return max(shared, key=shared.__getitem__)
