"""Values as short, escaped JSON, with what differs between two of them in <del> and <ins>."""

import json
import re
from itertools import groupby
from typing import Any

from markupsafe import Markup, escape

from amibench.model import canonical
from amibench.model.text import printable
from amibench.report.alignment import aligned
from amibench.storage.encodings.alignment import common_start

WIDTH = 200  # characters of a value that stands alone
NEAR = 70  # characters of a value that is only there as a neighbour of a difference
MOST_ITEMS = 8
MOST_FIELDS = 30  # fields that differ: any one of them may be the edit
MOST_DIFFERENCES = 10  # records of a history
MOST_SAME = 5  # equal records in a row
DEEPEST = 12
_SERIAL = re.compile(r"[0-9a-f][-0-9a-f.:+TZ ]{18,}")  # an id, a time, a version or a digest
ABSENT: Any = object()
Sides = tuple[Markup, Markup]  # old and new


def text(value: Any, width: int = 600) -> Markup:
    """Escape text from a store or from params, and cut it to `width` characters."""
    line = printable(str(value)[: width + 1])
    return escape(line if len(line) <= width else line[: width - 1] + "…")


def plain(value: Any, width: int = WIDTH) -> Markup:
    """Spell a value as escaped JSON, cut to `width` characters."""
    # Quotes stay as they are: this never goes into an attribute, and a page holds thousands of them.
    return Markup(text(_spell_json(value), width).replace(Markup("&#34;"), Markup('"')))


def coded(sentence: str) -> Markup:
    """Escape a sentence of ours, and show what it has in `backticks` as code."""
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", str(text(sentence, 3000))))


def same(old: Any, new: Any) -> bool:
    """Return True if both values are there, and are equal."""
    return old is not ABSENT and new is not ABSENT and canonical(old) == canonical(new)


def short_first(value: Any, width: int) -> Any:
    """Move the ids, times and digests of a long mapping to its end, where they will be cut."""
    if not isinstance(value, dict) or len(str(value)) <= width:
        return value
    return dict(sorted(value.items(), key=lambda item: max(map(len, str(item[1]).split()), default=0)))


def abridged(old: list[Any], new: list[Any]) -> tuple[list[Any], int]:
    """Pair the records of two histories, and count the differences for which there is no room.

    A long run of equal records is replaced by its length.
    """
    shown: list[Any] = []
    room = MOST_DIFFERENCES
    for equal, group in groupby(_pair_items(old, new), key=lambda step: same(*step[1:])):
        run = list(group)
        if not equal:
            shown += run[: max(room, 0)]
            room -= len(run)
        elif room >= 0:
            shown += run if len(run) <= MOST_SAME else [len(run)]
    return shown, max(0, -room)


def marked(old: Any, new: Any, depth: int = 0) -> Sides:
    """Spell two values, with what differs in <del> on the old side and in <ins> on the new."""
    if same(old, new):
        return (_spell_neighbour(old),) * 2
    if depth < DEEPEST and isinstance(old, dict) and isinstance(new, dict):
        pairs = _pair_by_key(old, new)
        # Ids and times differ between any two records, and would bury what else does.
        serial = [
            key for key, pair in pairs.items() if not same(*pair) and _differ_only_in_serials(*pair, depth)
        ]
        serial = [] if _differ_only_in_serials(old, new, depth) else serial
        entries = [(plain(key, NEAR) + ": ", *pair) for key, pair in pairs.items() if key not in serial]
        return _mark_container("{}", entries, depth, serial)
    if depth < DEEPEST and isinstance(old, list) and isinstance(new, list):
        return _mark_container(
            "[]", [(Markup(), left, right) for _, left, right in _pair_items(old, new)], depth, []
        )
    if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > 24:
        return _mark_long_strings(old, new)
    return _mark_whole("del", old), _mark_whole("ins", new)


def _pair_by_key(old: dict[Any, Any], new: dict[Any, Any]) -> dict[Any, tuple[Any, Any]]:
    """Pair the values of two mappings by key, with ABSENT where one lacks it."""
    return {key: (old.get(key, ABSENT), new.get(key, ABSENT)) for key in old | new}


def _differ_only_in_serials(old: Any, new: Any, depth: int) -> bool:
    """Return True if two values differ only in ids, times, versions or digests."""
    if depth < DEEPEST and isinstance(old, dict) and isinstance(new, dict):
        return all(
            same(*pair) or _differ_only_in_serials(*pair, depth + 1)
            for pair in _pair_by_key(old, new).values()
        )
    return all(isinstance(side, str) and _SERIAL.fullmatch(side) for side in (old, new))


def _pair_items(old: list[Any], new: list[Any]) -> list[tuple[int | None, Any, Any]]:
    """Pair the items of two lists, each pair with its old position, and with ABSENT for a missing item."""
    return [
        (i, ABSENT if i is None else old[i], ABSENT if j is None else new[j]) for i, j in aligned(old, new)
    ]


def _mark_container(
    brackets: str, entries: list[tuple[Markup, Any, Any]], depth: int, serial: list[Any]
) -> Sides:
    """Spell two mappings or lists. If there are too many entries, keep those that differ."""
    ranked = sorted(range(len(entries)), key=lambda index: same(*entries[index][1:]))
    changed = sum(not same(old, new) for _, old, new in entries)
    room = max(MOST_ITEMS, min(changed, MOST_FIELDS)) if brackets == "{}" else MOST_ITEMS
    kept = sorted(ranked[:room])
    hidden = [entries[index] for index in ranked[room:]]
    parts: tuple[list[Markup], list[Markup]] = [], []
    for label, old, new in (entries[index] for index in kept):
        for side, value, shown in zip(parts, (old, new), marked(old, new, depth + 1), strict=True):
            if value is not ABSENT:
                side.append(label + shown)
    differing = sum(not same(old, new) for _, old, new in hidden)
    notes = []
    if hidden:
        notes.append(f"… {len(hidden)} more" + (f", of which {differing} differ" if differing else ""))
    if serial:
        notes.append(f"… other ids or times in {', '.join(map(str, serial))}")
    for side in parts:
        side.extend(Markup("<i>{}</i>").format(text(note, WIDTH)) for note in notes)
    long = depth == 0 and sum(map(len, parts[0])) > 2 * WIDTH
    comma = Markup(",<br>" if long else ", ")
    left, right = (brackets[0] + comma.join(side) + brackets[1] for side in parts)
    return left, right


def _mark_long_strings(old: str, new: str) -> Sides:
    """Mark only the part of two long strings that differs, and never cut that part away."""
    start = common_start(old, new)
    end = common_start(old[start:][::-1], new[start:][::-1])
    before, after = old[:start], old[len(old) - end :]
    before = before if len(before) <= 24 else "…" + before[-20:]

    def side(tag: str, whole: str) -> Markup:
        middle = _spell_json(whole[start : len(whole) - end])[1:-1]
        return Markup('"{1}<{0}>{2}</{0}>{3}"').format(
            tag, text(_spell_json(before)[1:-1]), text(middle, NEAR), text(_spell_json(after)[1:-1], 24)
        )

    return side("del", old), side("ins", new)


def _spell_neighbour(value: Any) -> Markup:
    """Spell an unchanged value briefly, since it is only there as context."""
    if isinstance(value, dict | list) and len(_spell_json(value)) > NEAR:
        return Markup("{…}" if isinstance(value, dict) else "[…]")
    return plain(value, NEAR)


def _mark_whole(tag: str, value: Any) -> Markup:
    """Wrap a whole value in a tag, or return nothing if it is ABSENT."""
    return Markup() if value is ABSENT else Markup("<{0}>{1}</{0}>").format(tag, plain(value))


def _spell_json(value: Any) -> str:
    """Spell a value as JSON, whatever its type."""
    return json.dumps(value, ensure_ascii=False, default=repr)
