"""One subject's survey: what became of the `field` tries on each part of the newest record."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from amibench.attacks.fields import Field, Fields
from amibench.attacks.store import EditableStore
from amibench.attacks.value_edits import constants_of
from amibench.editors.cells import Cell, field_name
from amibench.editors.nearby_rows import Surveyed, surveyed_rows
from amibench.editors.neighbours import byte_ranges, neighbours
from amibench.method.attempt import attempt
from amibench.method.measure import check_still_served, prepare
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite
from amibench.method.trial import no_verdict, result_of
from amibench.method.tries import Try, Weight, make_small_try
from amibench.model import ACCEPTED, Case, Effect, Result, Settings, Subject, canonical
from amibench.model.errors import ControlFailed, NotApplicable, NotTaken
from amibench.model.findings import Finding, outcome_of
from amibench.runtime.workers.readable import readable
from amibench.storage.encodings import flip_bit
from amibench.storage.tables import Row, Tables

CASE = Case("own", "coverage")
LONGEST = 200
Tick = Callable[[int, int], object]  # parts done, and parts in all


class Part(NamedTuple):
    """A field, or one range of its bytes."""

    place: Surveyed
    field: Field
    changes: list[Any]  # the smallest changes, decoded; the first that storage takes is made
    span: tuple[int, range, int] | None = None  # the range's number, the range, and the flipped offset


def survey(subject: Subject, settings: Settings, tick: Tick = lambda done, total: None) -> list[Finding]:
    """Return a finding for each part in each repeat. A fault is never raised, but sets a `status`."""
    findings: list[Finding] = []
    try:
        with EditableStore(subject, settings) as store:
            for repeat in range(1, settings.repeats + 1):
                try:
                    findings += list(_Survey(store, repeat).findings(tick))
                except Exception as error:
                    findings.append(_make_finding(no_verdict(subject, CASE, repeat, error, store)))
    except Exception as error:
        findings.append(_make_finding(no_verdict(subject, CASE, 1, error, None)))
    return findings


class _Survey:
    """One repeat of the survey, on a seeding of its own."""

    def __init__(self, store: SeededStore, repeat: int) -> None:
        self.store, self.repeat = store, repeat
        self._harmless: set[tuple[int, str]] = set()

    def findings(self, tick: Tick) -> Iterator[Finding]:
        """Seed the store, and yield a finding for each part."""
        prepare(self.store)
        self._fields = fields = Fields(self.store, self.store.seeded.raw.tables)
        todo = [
            part for place in surveyed_rows(fields.editor, fields.view) for part in _list_parts(fields, place)
        ]
        for done, part in enumerate(todo):
            tick(done, len(todo))
            change, result = self._try(part)
            yield _make_finding(result, **_describe_place(part), **_describe_values(part, change))
        check_still_served(self.store)

    def _try(self, part: Part) -> tuple[Any, Result]:
        """Return the smallest change and its result, or a plain value if only that gets through."""
        try:
            change, result = self._make_least_change(part)
            if outcome_of(result) != "changed" and not part.span:
                return self._try_plain_values(part.field) or (change, result)
            return change, result
        except Exception as error:
            return None, no_verdict(self.store.subject, CASE, self.repeat, error, self.store)

    def _make_least_change(self, part: Part) -> tuple[Any, Result]:
        """Make the smallest change that storage takes, and return it with its result."""
        why, field = "there is no other value of its type", part.field
        for change in part.changes:
            stored = Cell(self.store.editor, field.row, field.column).holding(field.path, change)
            try:
                made = attempt(self.store, [Rewrite(self._replace_column(field, stored))])
            except NotTaken as refused:
                why = refused.why
                continue
            result = result_of(made, CASE, self.repeat)
            if outcome_of(result) != "no_effect":
                self._check_rewriting(field, stored)
            return change, result
        raise NotApplicable(why)

    def _try_plain_values(self, field: Field) -> tuple[Any, Result] | None:
        """Return the first plain value that is ACCEPTED in this field, with its result, or None."""
        for value in self._fields.plain_values(field, constants_of(self.store)):
            made = make_small_try(self.store, Try([self._fields.plan_setting((field, value))], Weight.SMALL))
            if made and made.score.verdict == ACCEPTED:
                return value, result_of(made, CASE, self.repeat)
        return None

    def _check_rewriting(self, field: Field, changed: Any) -> None:
        """Make the change and take it back. If a read still notices, our encoding is the cause: fail C3."""
        table, cells = field.row
        cell = Cell(self.store.editor, Row(table, cells | {field.column: changed}), field.column)
        undone = cell.holding(field.path, field.value)
        key = (id(cells), canonical({**cells, field.column: undone}))
        if key in self._harmless:
            return
        steps = [Rewrite(self._replace_column(field, stored)) for stored in (changed, undone)]
        scored = attempt(self.store, steps).score
        if (scored.verdict, scored.effect) != (ACCEPTED, Effect.NONE):
            effect = scored.reason or "what is served differs"
            raise ControlFailed(
                "C3", f"rewriting the row with its values unchanged is itself noticed: {effect}"
            )
        self._harmless.add(key)

    def _replace_column(self, field: Field, stored: Any) -> Tables:
        """Return the tables with this stored value in the field's whole column."""
        return self._fields.with_values([(field._replace(path=()), stored)])


def _list_parts(fields: Fields, place: Surveyed) -> Iterator[Part]:
    """Yield the fields of a row, and byte ranges of what stays opaque."""
    for field in fields.of_row(place.row):
        value, column = field.value, field.column
        if isinstance(value, bytes) and value:
            for number, (span, offset) in enumerate(byte_ranges(len(value)), 1):
                yield Part(place, field, [flip_bit(value, offset)], (number, span, offset))
        elif place.row.cells[column] is None:  # a null has no type of its own; the other rows show one
            others = [
                cells[column] for cells in fields.view[place.row.table] if cells.get(column) is not None
            ]
            yield Part(place, field, others[-1:])
        else:
            yield Part(place, field, neighbours(value))


def _describe_place(part: Part) -> dict[str, Any]:
    """Return the keys of a finding that say where its part is."""
    place, column, path = part.place, part.field.column, part.field.path
    table = place.row.table + (f" #{place.number}" if place.number > 1 else "")
    name = f"{table}: {field_name((column, *path))}"
    where = {"role": place.role, "table": place.row.table, "row": place.number, "column": column}
    if part.span:
        number, span, _ = part.span
        name += f" (byte range {number})"
        where |= {"range": number, "start": span.start, "stop": span.stop}
    return {**where, "part": name, "field": field_name(path)}


def _describe_values(part: Part, change: Any) -> dict[str, Any]:
    """Return the keys of a finding that show the part before and after the change."""

    def abridge(value: Any) -> Any:
        if part.span and value is not None:
            return f"byte {part.span[2]}: {value[part.span[2]]:02x}"
        return "…" + value[-LONGEST:] if isinstance(value, str) and len(value) > LONGEST else readable(value)

    return {
        "before": abridge(part.field.value),
        "after": abridge(change),
    }


def _make_finding(result: Result, **where: Any) -> Finding:
    """Turn a result into a finding, with these further keys."""
    shared = {key: value for key, value in vars(result).items() if key in Finding.__dataclass_fields__}
    del shared["format"], shared["role"]  # a finding has its own format, and the role of its row
    return replace(Finding(**shared, **where), outcome=outcome_of(result))
