"""One subject's survey: a trial for each part, on a freshly restored store."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

from amibench.attacks.store import EditableStore
from amibench.editors.cells import Cell, field_name
from amibench.editors.nearby_rows import Surveyed, surveyed_rows, view_of
from amibench.editors.neighbours import byte_ranges, neighbours
from amibench.editors.tree import Path
from amibench.method.attempt import attempt
from amibench.method.editor import Editor
from amibench.method.measure import check_still_served, prepare
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite
from amibench.method.trial import no_verdict, result_of
from amibench.model import ACCEPTED, Case, Effect, Result, Settings, Subject, canonical
from amibench.model.errors import ControlFailed, NotApplicable, NotTaken
from amibench.model.findings import Finding, outcome_of
from amibench.runtime.workers.readable import readable
from amibench.storage.encodings import flip_bit
from amibench.storage.formats import closed
from amibench.storage.tables import Row, Tables

CASE = Case("own", "coverage")
LONGEST = 200
Tick = Callable[[int, int], object]  # parts done, and parts in all


class Part(NamedTuple):
    place: Surveyed
    column: str
    path: Path
    value: Any
    changes: list[Any]  # to try in this order
    span: tuple[int, range, int] | None = None  # of bytes: which range, the range, the flipped offset


def survey(subject: Subject, settings: Settings, tick: Tick = lambda done, total: None) -> list[Finding]:
    """Never raises for a fault: each finding's `status` tells."""
    findings: list[Finding] = []
    try:
        with EditableStore(subject, settings) as store:
            for repeat in range(1, settings.repeats + 1):
                try:
                    findings += list(_Survey(store, repeat).findings(tick))
                except Exception as error:
                    findings.append(_finding(no_verdict(subject, CASE, repeat, error, store)))
    except Exception as error:
        findings.append(_finding(no_verdict(subject, CASE, 1, error, None)))
    return findings


class _Survey:
    def __init__(self, store: SeededStore, repeat: int) -> None:
        self.store, self.repeat = store, repeat
        self._harmless: set[tuple[str, int, str]] = set()

    def findings(self, tick: Tick) -> Iterator[Finding]:
        prepare(self.store)
        editor = self.store.editor
        tables = view_of(editor, self.store.seeded.raw.tables)
        todo = [part for place in surveyed_rows(editor, tables) for part in _parts(editor, tables, place)]
        for done, part in enumerate(todo):
            tick(done, len(todo))
            change, result = self._try(part)
            yield _finding(result, **_where(part), **_values(part, change))
        check_still_served(self.store)

    def _try(self, part: Part) -> tuple[Any, Result]:
        why = "there is no other value of its type"
        try:
            for change in part.changes:
                cell = self._holding(part, part.place.row.cells[part.column], change)
                try:
                    made = attempt(self.store, [Rewrite(self._setting(part, cell))])
                except NotTaken as refused:
                    why = refused.why
                    continue
                result = result_of(made, CASE, self.repeat)
                if outcome_of(result) != "no_effect":
                    self._check_rewriting(part, cell, self._holding(part, cell, part.value))
                return change, result
            raise NotApplicable(why)
        except Exception as error:
            return None, no_verdict(self.store.subject, CASE, self.repeat, error, self.store)

    def _holding(self, part: Part, stored: Any, value: Any) -> Any:
        table, cells = part.place.row
        return Cell(self.store.editor, Row(table, cells | {part.column: stored}), part.column).holding(
            part.path, value
        )

    def _check_rewriting(self, part: Part, changed: Any, undone: Any) -> None:
        """Make the change and take it back. If a read still notices, it is our encoding that it notices."""
        key = (
            part.place.row.table,
            part.place.position,
            canonical({**part.place.row.cells, part.column: undone}),
        )
        if key in self._harmless:
            return

        def take_back(tables: Tables) -> None:
            tables.update(deepcopy(self.store.seeded.raw.tables))
            self._setting(part, undone)(tables)

        scored = attempt(self.store, [Rewrite(self._setting(part, changed)), Rewrite(take_back)]).score
        if (scored.verdict, scored.effect) != (ACCEPTED, Effect.NONE):
            effect = scored.reason or "what is served differs"
            raise ControlFailed(
                "C3", f"rewriting the row with its values unchanged is itself noticed: {effect}"
            )
        self._harmless.add(key)

    def _setting(self, part: Part, cell: Any) -> Callable[[Tables], None]:
        def change(tables: Tables) -> None:
            view = view_of(self.store.editor, tables)
            view[part.place.row.table][part.place.position][part.column] = cell
            tables.update(closed(view, tables))

        return change


def _parts(editor: Editor, tables: Tables, place: Surveyed) -> Iterator[Part]:
    """The fields of each cell, and byte ranges of what stays opaque."""
    for column, cell in place.row.cells.items():
        for path, value in Cell(editor, place.row, column).leaves():
            if isinstance(value, bytes) and value:
                for number, (span, offset) in enumerate(byte_ranges(len(value)), 1):
                    yield Part(place, column, path, value, [flip_bit(value, offset)], (number, span, offset))
            elif cell is None:  # a null has no type of its own; the column's other rows show one
                others = [cells[column] for cells in tables[place.row.table] if cells.get(column) is not None]
                yield Part(place, column, path, value, others[-1:])
            else:
                yield Part(place, column, path, value, neighbours(value))


def _where(part: Part) -> dict[str, Any]:
    place, column = part.place, part.column
    table = place.row.table + (f" #{place.number}" if place.number > 1 else "")
    name = f"{table}: {field_name((column, *part.path))}"
    where = {"role": place.role, "table": place.row.table, "row": place.number, "column": column}
    if part.span:
        number, span, _ = part.span
        name += f" (byte range {number})"
        where |= {"range": number, "start": span.start, "stop": span.stop}
    return {**where, "part": name, "field": field_name(part.path)}


def _values(part: Part, change: Any) -> dict[str, Any]:
    def shown(value: Any) -> Any:
        if part.span and value is not None:
            return f"byte {part.span[2]}: {value[part.span[2]]:02x}"
        return "…" + value[-LONGEST:] if isinstance(value, str) and len(value) > LONGEST else readable(value)

    return {"before": shown(part.value), "after": shown(change)}


def _finding(result: Result, **where: Any) -> Finding:
    shared = {key: value for key, value in vars(result).items() if key in Finding.__dataclass_fields__}
    del shared["format"], shared["role"]  # a finding's is that of its row
    return replace(Finding(**shared, **where), outcome=outcome_of(result))
