"""Decide the role of each field of a record, from the values that it took as the library wrote."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, pairwise
from os import fsencode
from typing import Any

from amibench.editors.learnt.heads import outside
from amibench.editors.learnt.items import PLACE, Item
from amibench.editors.learnt.layout import Layout
from amibench.editors.values import has_tag_name, is_random, is_time, rank, stem
from amibench.model import A, B
from amibench.model.errors import Unavailable
from amibench.storage.tables import Tables

_ID = re.compile(r"(^|[._$])(id|uuid|uid|key)$|[a-z]Id$")
_NONCE = re.compile(r"nonce|salt|(^|[._])iv$", re.IGNORECASE)
_LINK = re.compile(r"prev|parent|prior", re.IGNORECASE)
_CLOCK = re.compile(r"\d:\d\d|\d{6}")
LONGEST_ID = 42  # a SHA-256 in base64 is longer
# The part of a value that names the owner: all of it, its folder, or what a series of ids shares.
OWNER_PARTS = (str, lambda value: str(value).rpartition("/")[0], stem)


class Series:
    """One field's values, in the order of writing."""

    def __init__(self, name: str, samples: list[Item], contexts: list[str]) -> None:
        """Collect the field's values, overall and by context. `contexts` says whose each sample is."""
        self.name, self.all = name, [sample.fields.get(name) for sample in samples]
        self.each = [[v for v, c in zip(self.all, contexts, strict=True) if c == own] for own in (A, B)]
        self.constant = len(set(map(str, self.all))) == 1
        self.distinct = all(len(set(map(str, values))) == len(values) for values in self.each)
        self.time, self.random = all(map(is_time, self.all)), all(map(is_random, self.all))

    @property
    def owner_part(self) -> Any:
        """Return the function that extracts the owner from this field, or None if it names no owner."""
        if self.time:
            return None
        for part in OWNER_PARTS:
            a, b = ({part(value) for value in values} for values in self.each)
            if len(a) == len(b) == 1 and a != b:
                return part
        return None

    @property
    def grows(self) -> bool:
        """Tell whether the values have one type and rise within each context."""
        alike = {type(value) for value in self.all} in ({int}, {float}, {str})
        return alike and all(rank(old) < rank(new) for values in self.each for old, new in pairwise(values))

    @property
    def random_rises(self) -> bool:
        """Tell whether random values happen to rise, by their numbers or byte by byte as a database sorts."""
        each: list[list[Any]] = self.each
        return self.random and (self.grows or all(own == sorted(own, key=fsencode) for own in each))

    @property
    def counts(self) -> bool:
        """Tell whether the field is a counter, such as 1, 2, 3 or `m1`, `m2`, `m3`."""
        unfit = any(" " in str(value) or isinstance(value, float) for value in self.all)
        series = all(len(set(map(stem, values))) == 1 for values in self.each)
        if not (self.grows and series) or unfit or self.time or self.random:
            return False
        # A few checksums may rise by chance. A counter runs through all contexts, or starts alike in each.
        # Two values are compared, since the first link of each context is alike too.
        a, b = ([re.findall(r"\d+", str(value))[-1:] for value in values[:2]] for values in self.each)
        return a == b or self.all == sorted(self.all, key=rank)

    @property
    def could_be_id(self) -> bool:
        """Tell whether the field differs in each record, and is named or shaped like an id."""
        if not self.distinct:
            return False
        if self.name in PLACE or _ID.search(self.name):
            return True
        token = self.random and len(self.all[-1] or "") <= LONGEST_ID
        return (self.counts or token) and not (has_tag_name((self.name,)) or _NONCE.search(self.name))

    def follows(self, other: "Series") -> bool:
        """Tell whether this holds the other's value from the previous record of its context or store."""
        if other is self or not other.distinct or (isinstance(self.all[-1], int) and self.counts):
            return False
        in_context = all(own[1:] == others[:-1] for own, others in zip(self.each, other.each, strict=True))
        return in_context or self.all[1:] == other.all[:-1]


class Owners:
    """Tells whose a record is, by the first of its owner fields."""

    def __init__(self, layout: Layout, samples: list[Item], contexts: list[str], tables: Tables) -> None:
        """Learn each context's value of the first owner field. Raise Unavailable if there is none."""
        field = Series(layout.owner[0] if layout.owner else "", samples, contexts)
        if field.owner_part is None:
            raise Unavailable(
                f"no field of {layout.table} tells whose a record is: "
                "declare `owner` under [layout], or write an editor.py"
            )
        self.name, self.part = field.name, field.owner_part
        self.values = {A: str(field.each[0][0]), B: str(field.each[1][0])}
        # A context may get a random id, which is another in each seeding: note where else it is kept.
        self.aliases = {
            name: value
            for name, (_, value) in outside(tables, layout).items()
            if isinstance(value, str)
            and is_random(value)
            and any(value in own for own in self.values.values())
        }

    def split(self, found: list[Item], tables: Tables, layout: Layout) -> dict[str, list[Item]]:
        """Group items by context, allowing for a context's random id having changed since it was learnt."""
        values, now = self.values, outside(tables, layout) if self.aliases else {}
        for name in self.aliases.keys() & now.keys():
            values = {
                context: own.replace(self.aliases[name], now[name][1]) for context, own in values.items()
            }
        return {
            context: [item for item in found if self.part(item.fields.get(self.name)) == self.part(own)]
            for context, own in values.items()
        }


def cast(layout: Layout, samples: list[Item], contexts: list[str]) -> Layout:
    """Return the plainest layout: every field that looks like an id, owner, link or label gets that role."""
    fields = [Series(name, samples, contexts) for name in samples[-1].fields if name not in layout.text]
    link = {}
    for field in fields:
        target = next((other.name for other in fields if field.follows(other)), "")
        if target or (_LINK.search(field.name) and field.distinct):
            link[field.name] = target
    fields = [field for field in fields if field.name not in link]
    identity = [field for field in fields if field.could_be_id]
    times = [field for field in fields if field.time and field not in identity]
    labels = [field for field in fields if field.constant and _is_label(field) and field not in times]
    return replace(
        layout,
        owner=sorted((field.name for field in fields if field.owner_part), key=_rate_depth),
        identity=[field.name for field in identity],
        order=_choose_order(
            samples, contexts, [field for field in identity if field.counts] + times + identity
        ),
        link=link,
        metadata=[field.name for field in times + labels if field.name not in layout.only],
    )


def _is_label(field: Series) -> bool:
    """Tell whether a constant field is a word at the top level of a record.

    A time in an unknown spelling is none. It only seems constant, and a signature may cover it.
    """
    text = field.all[0] if isinstance(field.all[0], str) else ""
    return _rate_depth(field.name) == 1 and bool(re.search(r"\w", text)) and not _CLOCK.search(text)


def _choose_order(samples: list[Item], contexts: list[str], fields: list[Series]) -> str:
    """Return the field that orders the records, or an empty name if storage keeps their order.

    A counter is always used. A time or an id is used only if the records do not lie as they were written.
    """
    places = [[s.at for s, c in zip(samples, contexts, strict=True) if c == own] for own in (A, B)]
    keyed = isinstance(samples[0].at[-1], str)
    in_place = all(a[:-1] == b[:-1] and (keyed or a < b) for each in places for a, b in pairwise(each))
    fit = (f for f in fields if f.grows and (not in_place or (f.counts and _rate_depth(f.name) == 1)))
    return next((field.name for field in fit), "")


def _rate_depth(name: str) -> int:
    """Return 0 for a field that gives an item's place, 1 for a top-level field, and 2 for a nested one."""
    if name in PLACE:
        return 0
    return 2 if "." in name else 1


def readings(layout: Layout, samples: list[Item]) -> Iterator[Layout]:
    """Yield layouts that treat more and more fields as content.

    A signature may cover a record's times and the copies of its id and owner, which must then move with it.
    """
    outermost = min(map(_rate_depth, layout.identity), default=0)
    last = samples[-1].fields
    unsure = [n for n in layout.identity if is_random(last.get(n)) and _rate_depth(n) and not _ID.search(n)]
    groups = [
        [name for name in layout.owner[1:] if _rate_depth(name)],
        [name for name in layout.identity if _rate_depth(name) > min(outermost, 1) and name not in unsure],
        [name for name in layout.metadata if is_time(last.get(name))],
        *([name] for name in unsure[:2]),
    ]
    groups = list(filter(None, ([name for name in group if name != layout.order] for group in groups)))
    for count in range(len(groups) + 1):
        for chosen in combinations(groups, count):
            yield layout.without({name for group in chosen for name in group})
