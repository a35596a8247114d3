"""What the library was seen to write and the layout does not explain. It may be why an edit is noticed."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from amibench.method.tags import is_tag
from amibench.stores._learnt.heads import outside
from amibench.stores._learnt.items import Item, items
from amibench.stores._learnt.layout import Layout
from amibench.stores._learnt.lesson import Lesson
from amibench.stores._learnt.values import is_time, says

RESIZING = ("T2", "T3", "T5", "T8 owner")
EVERY = ("T1", "T4", "T6", "T7", *RESIZING)


class Doubt(NamedTuple):
    cases: tuple[str, ...]  # edits, or labels of cases
    about: str  # a name that `ignore` can match
    why: str


def unexplained(lesson: Lesson, layout: Layout, samples: list[Item]) -> list[Doubt]:
    found = [*_beside(lesson, layout, samples), *_among(lesson, layout)]
    ignored = [*layout.ignore, *(f"{name}.*" for name in layout.ignore)]
    return [doubt for doubt in found if not any(fnmatchcase(doubt.about, name) for name in ignored)]


def tagged(name: str, value: Any) -> bool:
    return is_tag((name,), value)


def changing(lesson: Lesson, layout: Layout) -> dict[str, Any]:
    """What is no record and no head, and yet is not as it was once both contexts were begun."""
    early, final = (outside(lesson.states[n], layout) for n in (min(1, len(lesson.states) - 2), -1))
    return {
        name: (path, value)
        for name, (path, value) in final.items()
        if early.get(name, (path, None))[1] != value
        and not (is_time(value) or name in layout.head or path[0].endswith(":sqlite_sequence"))
        and not any(fnmatchcase(path[0], table) for table in layout.copies)
    }


def _beside(lesson: Lesson, layout: Layout, samples: list[Item]) -> Iterator[Doubt]:
    """Rows with a tag are side rows, which the method moves. A tag that no record has is the store's due."""
    moving, earlier = changing(lesson, layout), outside(lesson.states[-2], layout)
    own = [value for sample in samples for value in sample.fields.values()]
    tags = {name for name, (_, value) in moving.items() if tagged(name, value) and value not in own}
    side_rows = {moving[name][0][:2] for name in tags}
    rows = {path[:2] for path, _ in earlier.values()}
    for name, (path, value) in moving.items():
        changed = name in earlier and earlier[name][1] != value
        if changed and name not in tags:
            text = any(says(value, write.text) for write in lesson.written)
            yield Doubt(EVERY if text else RESIZING, name, "changes with each write, and was left as it is")
        elif name not in earlier and path[:2] not in side_rows:
            text = any(says(value, write.text) for write in lesson.written)
            yield Doubt(EVERY if text else RESIZING, path[0], "grows with each write, and was left as it is")
        elif name not in earlier and path[:2] in rows and len(path) > 3:
            yield Doubt(EVERY, path[0], "holds a tag for each record, which did not travel with it")


def _among(lesson: Lesson, layout: Layout) -> Iterator[Doubt]:
    earlier, final = ([item.cells for item in items(lesson.states[n], layout)] for n in (-2, -1))
    if any(cells not in final for cells in earlier):
        yield Doubt(
            RESIZING, layout.table, "has earlier records changed by each write, and the edit does not"
        )
    for name in (name for name, target in layout.link.items() if not target):
        yield Doubt(("T5", "T8 owner"), name, "is a link to the record before, but to no field of it")
