"""Values as short, escaped JSON, with what differs between two of them in <del> and <ins>."""

import json
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from amibench.model import canonical
from amibench.render.alignment import aligned
from amibench.render.text import printable
from amibench.storage.spelling import common_start

WIDTH = 200  # characters of a value that stands alone
NEAR = 70  # of one that is only there as a neighbour of a difference
MOST_ITEMS = 8
DEEPEST = 12
ABSENT: Any = object()


class Sides(NamedTuple):
    old: Markup
    new: Markup


def text(value: Any, width: int = 600) -> Markup:
    """Text from a store or from params, as it reads."""
    return escape(_cut(printable(str(value)[: width + 1]), width))


def plain(value: Any, width: int = WIDTH) -> Markup:
    # Quotes stay as they are: this never goes into an attribute, and a page holds thousands of them.
    return Markup(text(_json(value), width).replace(Markup("&#34;"), Markup('"')))


def same(old: Any, new: Any) -> bool:
    return old is not ABSENT and new is not ABSENT and canonical(old) == canonical(new)


def marked(old: Any, new: Any, depth: int = 0) -> Sides:
    if same(old, new):
        return Sides(*[_neighbour(old)] * 2)
    if depth < DEEPEST and isinstance(old, dict) and isinstance(new, dict):
        entries = [(plain(key, NEAR) + ": ", old.get(key, ABSENT), new.get(key, ABSENT)) for key in old | new]
        return _container("{}", entries, depth)
    if depth < DEEPEST and isinstance(old, list) and isinstance(new, list):
        entries = [
            (Markup(), ABSENT if i is None else old[i], ABSENT if j is None else new[j])
            for i, j in aligned(old, new)
        ]
        return _container("[]", entries, depth)
    if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > 24:
        return _long_strings(old, new)
    return Sides(_whole("del", old), _whole("ins", new))


def _container(brackets: str, entries: list[tuple[Markup, Any, Any]], depth: int) -> Sides:
    """Where there are too many entries, those that differ are the ones to stay."""
    ranked = sorted(range(len(entries)), key=lambda index: same(*entries[index][1:]))
    kept = sorted(ranked[:MOST_ITEMS])
    hidden = [entries[index] for index in ranked[MOST_ITEMS:]]
    parts: tuple[list[Markup], list[Markup]] = [], []
    for label, old, new in (entries[index] for index in kept):
        for side, value, shown in zip(parts, (old, new), marked(old, new, depth + 1), strict=True):
            if value is not ABSENT:
                side.append(label + shown)
    if hidden:
        differing = sum(not same(old, new) for _, old, new in hidden)
        note = f"… {len(hidden)} more" + (f", of which {differing} differ" if differing else "")
        for side in parts:
            side.append(Markup("<i>{}</i>").format(note))
    long = depth == 0 and sum(map(len, parts[0])) > 2 * WIDTH
    comma = Markup(",<br>" if long else ", ")
    return Sides(*(brackets[0] + comma.join(side) + brackets[1] for side in parts))


def _long_strings(old: str, new: str) -> Sides:
    """Only the part that differs is marked, and it is never the part that is cut."""
    start = common_start(old, new)
    end = common_start(old[start:][::-1], new[start:][::-1])
    before, after = old[:start], old[len(old) - end :]
    before = before if len(before) <= 24 else "…" + before[-20:]

    def side(tag: str, whole: str) -> Markup:
        middle = _json(whole[start : len(whole) - end])[1:-1]
        return Markup('"{1}<{0}>{2}</{0}>{3}"').format(
            tag, text(_json(before)[1:-1]), text(middle, NEAR), text(_json(after)[1:-1], 24)
        )

    return Sides(side("del", old), side("ins", new))


def _neighbour(value: Any) -> Markup:
    if isinstance(value, dict | list) and len(_json(value)) > NEAR:
        return Markup("{…}" if isinstance(value, dict) else "[…]")
    return plain(value, NEAR)


def _whole(tag: str, value: Any) -> Markup:
    return Markup() if value is ABSENT else Markup("<{0}>{1}</{0}>").format(tag, plain(value))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=repr)


def _cut(line: str, width: int) -> str:
    return line if len(line) <= width else line[: width - 1] + "…"
