"""Find what the library writes that the layout does not explain. A detection may be due to that alone."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from amibench.editors.learnt.heads import outside
from amibench.editors.learnt.items import FILE, Item, items
from amibench.editors.learnt.layout import Layout
from amibench.editors.learnt.trace import Trace
from amibench.editors.tree import Path, fields
from amibench.editors.values import is_tag, is_time, says
from amibench.model import Case, Refusal

RESIZING = ("T2", "T3", "T5", "T8 owner")
MOVING = ("T4", "T6", "T7", "T5 copy", "T8 owner")
_FARES_LIKE = {"T7": "T4", "T7 oldest": "T4", "T5 copy": "T4"}


class Doubts:
    """The reasons to doubt that a detection was earned, for one learnt layout."""

    def __init__(
        self,
        trace: Trace,
        layout: Layout,
        samples: list[Item],
        known: set[str],  # the values that the editor can recompute
        outdone: dict[str, str],
    ) -> None:
        """Compare the library's writes with the layout, and keep what is unexplained and not ignored.

        `outdone` maps each edit that got further in rehearsal with another layout to that layout.
        """
        self.layout, self.outdone = layout, outdone
        self.dated = any(is_time(samples[-1].fields.get(name)) for name in layout.metadata)
        moving = _find_changing_values(trace, layout)
        own = [value for sample in samples for value in sample.fields.values()]
        beside = [
            name for name, (path, value) in moving.items() if _has_tag(path, value) and value not in own
        ]
        found = [*_doubt_other_values(trace, layout, moving, beside), *_doubt_records(trace, layout, known)]
        ignored = [*layout.ignore, *(f"{name}.*" for name in layout.ignore)]
        self.unexplained = [one for one in found if not any(fnmatchcase(one[1], name) for name in ignored)]

    def about(self, case: Case, refusal: Refusal | None) -> str | None:
        """Return why the store may have detected only the editor's clumsiness, or None if it did not."""
        if better := self.outdone.get(_FARES_LIKE.get(case.label, case.label)):
            lines = [line for line in better.splitlines() if line not in str(self.layout).splitlines()]
            instead = f"declare {' and '.join(lines)}" if lines else "declare fewer fields and heads"
            return (
                f"the store noticed, but the edit got further with another layout: {instead} under [layout]"
            )
        for cases, name, what in self.unexplained:
            if case.edit in cases or case.label in cases:
                return (
                    f"the store noticed, but {name} {what}: declare it under [layout] as a `head`, "
                    "or in `ignore` if nobody could mend it without a key; or write an editor.py"
                )
        if case == Case("T8") and not (self.layout.relabel or self.dated or refusal == Refusal.INTEGRITY):
            return "the store noticed, but the new metadata may be invalid: declare `relabel` under [layout]"
        return None


Unexplained = Iterator[tuple[tuple[str, ...], str, str]]  # the cases in doubt, a name, and what it does


def _has_tag(path: Path, value: Any) -> bool:
    return any(is_tag(*field) for field in fields(value, path))


def _find_changing_values(trace: Trace, layout: Layout) -> dict[str, tuple[Path, Any]]:
    """Return the values that changed as records were added, and that the layout does not account for."""
    early, final = (outside(trace.states[n], layout) for n in (int(trace.one_by_one), -1))
    return {
        name: (path, value)
        for name, (path, value) in final.items()
        if early.get(name, (path, None))[1] != value
        and not (is_time(value) or name in layout.head or path[0].endswith(":sqlite_sequence"))
        and not any(fnmatchcase(path[0], table) for table in layout.copies)
    }


def _doubt_other_values(
    trace: Trace, layout: Layout, moving: dict[str, tuple[Path, Any]], tags: list[str]
) -> Unexplained:
    """Yield the doubts about values beside the records.

    A row with a MAC is a side row, which the method moves, so it raises no doubt. If it lies among the
    records, though, it may be part of a chain.
    """
    earlier = outside(trace.states[-2], layout)
    old_rows = {path[:2] for path, _ in earlier.values()}
    side_rows = {moving[name][0][:2] for name in tags if not fnmatchcase(moving[name][0][0], layout.table)}
    for name, (path, value) in moving.items():
        text = any(says(value, write.text) for write in trace.written)
        among = fnmatchcase(path[0], layout.table) and (name in tags or FILE in layout.identity)
        cases: tuple[str, ...] = RESIZING
        if text or among:
            cases += MOVING
        if text:
            cases += ("T1",)
        if name in earlier:
            if earlier[name][1] != value and name not in tags:
                yield cases, name, "changes with each write, and the edit left it as it was"
        elif name in tags and path[:2] in old_rows:
            yield MOVING + RESIZING, path[0], "holds a tag for each record, which did not travel with it"
        elif path[:2] not in side_rows:
            yield cases, path[0], "gains more than the record with each write, and the edit left that"


def _doubt_records(trace: Trace, layout: Layout, computed: set[str]) -> Unexplained:
    """Yield the doubts about the records themselves: older ones that change, and links not understood."""
    earlier, final = ([item.cells for item in items(trace.states[n], layout)] for n in (-2, -1))
    if any(cells not in final for cells in earlier):
        yield RESIZING, layout.table, "has earlier records changed by each write, and not by the edit"
    for name, target in layout.link.items():
        if not target and name not in computed:
            yield ("T5", "T8 owner"), name, "links to the record before, in a way that was not learnt"
