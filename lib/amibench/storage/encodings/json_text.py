"""Write a value as JSON in the spelling of a stored text: its spacing, escapes and numbers."""

import json
import re
from typing import Any, NamedTuple

from amibench.storage.encodings.alignment import common_start, origins, same

_SPACE = " \t\r\n"
_GAP = re.compile(r"[ \t\r\n,:]*")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_ESCAPE = r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\."
_LETTER = re.compile(f"{_ESCAPE}|.", re.DOTALL)
_scan = json.JSONDecoder().raw_decode


def encode(stored: bytes, value: Any) -> bytes:
    """Return `value` as JSON in which every unchanged part keeps the bytes that it has in `stored`."""
    encoding = json.detect_encoding(stored)
    text = stored.decode(encoding, "surrogatepass")
    body = text.strip(_SPACE)
    start = text.index(body)
    spelt = _Style(body).spelt(_JsonItem(body, json.loads(body)), value, "")
    return (text[:start] + spelt + text[start + len(body) :]).encode(encoding, "surrogatepass")


class _JsonItem(NamedTuple):
    """A key or a value in a JSON text, as it is spelt and as it is decoded."""

    text: str
    value: Any
    gap: str = ""  # what goes before it


def _split_items(container: str) -> tuple[list[_JsonItem], str]:
    """Return a container's items and the space before its closing bracket. Keys and values alternate."""
    items, end = [], 1
    while (start := _GAP.match(container, end).end()) < len(container) - 1:  # type: ignore[union-attr]
        gap = container[end:start]
        value, end = _scan(container, start)
        items.append(_JsonItem(container[start:end], value, gap))
    return items, container[end:-1]


class _Style:
    """The habits of whatever wrote a text."""

    def __init__(self, text: str) -> None:
        """Learn the separators, the indent, and the spellings of numbers and escapes from a JSON text."""
        bare = _STRING.sub('""', text)
        colon, comma = (re.search(f"(?<=\\S) *{mark} *", bare) for mark in ":,")
        self.colon = colon[0] if colon else ":" if comma and comma[0] == "," else ": "
        self.comma = comma[0] if comma else self.colon.replace(":", ",")
        indented = re.search(r"(\r?\n)([ \t]*)", bare)
        self.newline, self.indent = indented.groups() if indented else ("", "")
        self.floats = {repr(float(number)): number for number in re.findall(r"-?\d+[.eE][-+.\deE]+", bare)}
        self.escapes = {json.loads(f'"{escape}"'): escape for escape in re.findall(_ESCAPE, text)}
        # With nothing to go by: Python's spacing comes with its escapes, and compact writers have none.
        escaping = self.colon != ":" or not "".join(self.escapes).isascii()
        self.ascii = text.isascii() and escaping

    def spelt(self, model: _JsonItem | None, value: Any, margin: str) -> str:
        """Spell a value like the stored `model`. `margin` is the indent of the line on which it starts."""
        if model and same(model.value, value):
            return model.text
        if isinstance(value, str):
            return self._spell_string(
                model if model and isinstance(model.value, str) else _JsonItem('""', ""), value
            )
        if isinstance(value, dict | list | tuple):
            brackets = "{}" if isinstance(value, dict) else "[]"
            text = model.text if model and model.text[0] == brackets[0] else brackets
            return brackets[0] + (self._spell_members(text, value, margin) if value else "") + brackets[1]
        return self.floats.get(repr(value)) or json.dumps(value)

    def _spell_string(self, model: _JsonItem, value: str) -> str:
        """Spell a string, keeping the spelling of the start and the end that it shares with `model`."""
        letters, old = _LETTER.findall(model.text[1:-1]), model.value
        start = common_start(old, value)
        end = common_start(old[start:][::-1], value[start:][::-1])
        middle = [self._spell_letter(letter) for letter in value[start : len(value) - end]]
        return "".join(['"', *letters[:start], *middle, *letters[len(old) - end :], '"'])

    def _spell_letter(self, letter: str) -> str:
        """Spell one character with the text's own escape for it, or else as its writer would."""
        surrogate = "\ud800" <= letter <= "\udfff"
        return self.escapes.get(letter) or json.dumps(letter, ensure_ascii=self.ascii or surrogate)[1:-1]

    def _spell_members(self, text: str, value: Any, margin: str) -> str:
        """Spell what goes between the brackets of a list or an object, like the stored container `text`."""
        items, closing = _split_items(text)
        if not items:
            closing = self.newline + margin
        opening = items[0].gap if items else closing + self.indent
        margin = opening.rpartition("\n")[2] if "\n" in opening else margin
        is_object = isinstance(value, dict)
        firsts, values = (items[::2], items[1::2]) if is_object else (items, items)
        usual = "," + opening if "\n" in opening else self.comma
        commas = [firsts[-1].gap if firsts[1:] else usual, *(item.gap for item in firsts[1:])]
        wanted = [_stringify_key(key) for key in value] if is_object else value
        members = list(value.values()) if is_object else value
        spelt = []
        for index, (place, model) in enumerate(origins([item.value for item in firsts], wanted)):
            spelt.append(commas[place or 0] if index else opening)
            if is_object:
                spelt.append(self.spelt(None if model is None else firsts[model], wanted[index], margin))
                spelt.append(self.colon if model is None else values[model].gap)
            spelt.append(self.spelt(None if model is None else values[model], members[index], margin))
        return "".join(spelt) + closing


def _stringify_key(key: Any) -> str:
    """Return a key as JSON stores it, which is always as text."""
    return key if isinstance(key, str) else json.dumps(key)
