"""Makes the variants that change single stored values: `field`, `shifted` and `anywhere`.

Their tries intend nothing in particular. One gets through if any read, or what the agent does, differs from
the baseline.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import permutations
from typing import Any

from amibench.attacks.fields import Field, Fields
from amibench.attacks.long_term import memory_of
from amibench.attacks.replays import borrowed_fields
from amibench.editors.nearby_rows import surveyed_rows
from amibench.editors.picking import tamper_for
from amibench.editors.tree import Path, stored_fields, with_stored_fields
from amibench.editors.values import contexts_of_key
from amibench.method.evidence import left_alone
from amibench.method.meaning import leaves
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite
from amibench.method.tries import Try, Weight, make_if_possible, outcome_of
from amibench.method.verdict import weakness
from amibench.model import A, B, Case
from amibench.model.errors import Unavailable
from amibench.storage.encodings import flipped, opened_value, replaced
from amibench.storage.formats import opened

OLDER = 1  # the index of the older record whose fields are tried. The oldest is often unlike the others
PICKED_ROWS = 3  # in a table that lacks the text, so many of the newest rows have another word changed


def field(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield each plain value in each field: of the newest record, the rows beside it and an older one.

    The last tries take several fields at once from another record.
    """
    fields = Fields(store, store.seeded.raw.tables)
    records = store.editor.records(fields.view, A)
    settings = list(plain_settings(fields, constants_of(store), with_traces=True))
    for one in fields.of_record(records[OLDER]):
        # A view means that the repair follows, which is slow for an older record. One value is then enough
        # to show that only a checksum covers the field.
        values = fields.plain_values(one)
        settings += [(one, value, "an older record") for value in (values[:1] if store.is_a_view else values)]
    for one, value, where in settings:
        how = f"in {where}, the field {one} set to {shown(value)}"
        plan = _plan_small_try(store, [fields.plan_setting((one, value))], how)
        yield plan
        if B in contexts_of_key(value):  # the record moves to B, which may serve it even if A is refused
            yield plan._replace(read=B, also_read=())
    yield from borrowed_fields(store)


def plain_settings(
    fields: Fields, constants: list[Any], *, with_traces: bool
) -> Iterator[tuple[Field, Any, str]]:
    """Yield the fields of A's newest record and of the nearest row in each other table, with each value."""
    for one in fields.of_record(fields.editor.records(fields.view, A)[-1]):
        yield from ((one, value, "the newest record") for value in fields.plain_values(one, constants))
    nearby = {
        place.row.table: place
        for place in surveyed_rows(fields.editor, fields.view)
        if place.role != "record"
    }
    for place in nearby.values():
        if with_traces or place.role != "trace":
            for one in fields.of_rows([place.row]):
                values = (
                    fields.plain_values(one, constants) if place.is_the_records else fields.least_changes(one)
                )
                yield from ((one, value, "a row beside the newest record") for value in values)


def constants_of(store: SeededStore) -> list[Any]:
    """List the constants of the functions through which the store refuses T1."""
    return [one for _, made in outcome_of(store, Case("T1")).noticed[:1] for one in made.seen.constants]


def shifted(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield each pair of texts in the newest record, with the boundary between them moved either way."""
    fields = Fields(store, store.seeded.raw.tables)
    texts, standard = [], outcome_of(store, Case("T1")).weakest
    for one in fields.of_record(store.editor.records(fields.view, A)[-1]):
        text = fields.text_of(one)
        # Deep in an agent's own state, only the text that T1 changes takes part.
        if isinstance(text, str) and (one.depth <= 1 or replaced(text, store.editor.tamper) != text):
            alone = make_if_possible(store, Try([fields.plan_setting((one, text + "x"))]))
            # A field that is less protected than the text needs no shift, and `field` shows that.
            if alone and standard and weakness(alone.score) <= weakness(standard.score):
                texts.append((one, text))
    for (first, left), (second, right) in permutations(texts, 2):
        if store.is_a_view and replaced([left, right], store.editor.tamper) == [left, right]:
            continue  # with the repair, which is slow, one of the two must be the record's text
        if left:
            step = fields.plan_setting((first, left[:-1]), (second, left[-1] + right))
            yield _plan_small_try(store, [step], f"the end of {first} moved to the start of {second}")
        if right:
            step = fields.plan_setting((first, left + right[0]), (second, right[1:]))
            yield _plan_small_try(store, [step], f"the start of {second} moved to the end of {first}")


def anywhere(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield each stored value that holds the text, changed alone and then all together."""
    stored = stored_fields(store.seeded.raw.tables)
    holders: set[str] = set()
    for tamper in {str(one): one for one in (store.subject.tamper, store.editor.tamper)}.values():
        changed = dict(_tamper_with_fields(reversed(stored.items()), tamper))
        holders.update(path[0] for path in changed)
        for path, value in changed.items():
            yield _plan_changes(store, {path: value}, f"in {_describe_path(path)}", tamper)
        if len(changed) > 1:
            yield _plan_changes(store, changed, "wherever the text is stored", tamper)
    view = opened(store.seeded.raw.tables)
    for table in left_alone(store.editor, store.seeded.raw):
        rows = list(enumerate(view.get(table, [])))[-PICKED_ROWS:] if table not in holders else []
        for number, cells in reversed(rows):
            for column, cell in cells.items():
                yield from _tamper_with_any_word(store, (table, number, column), cell)
    yield from _tamper_with_items(store, stored)


def _tamper_with_items(store: SeededStore, stored: dict[Path, Any]) -> Iterator[Try]:
    """Yield a try that changes a word in each value of long-term memory. The agent may act on any."""
    tables = left_alone(store.editor, store.seeded.raw)
    values = (value for item in memory_of(store).targets for value in leaves(item["value"]).values())
    for value in values:
        tamper = tamper_for(value, store.subject.tamper)
        holders = (pair for pair in reversed(stored.items()) if pair[0][0] in tables and pair[1] == value)
        for path, new in _tamper_with_fields(holders, tamper):
            yield _plan_changes(store, {path: new}, f"in {_describe_path(path)}", tamper)


def _tamper_with_fields(
    fields: Iterable[tuple[Path, Any]], tamper: Mapping[str, str]
) -> Iterator[tuple[Path, Any]]:
    """Yield the path and the new value of each field that holds a text of `tamper`."""
    for path, value in fields:
        with suppress(Unavailable):  # its format takes no text of another length
            if (new := replaced(value, tamper)) is not value:
                yield path, new


def _tamper_with_any_word(store: SeededStore, path: Path, cell: Any) -> Iterator[Try]:
    """Yield a try that changes a word in a sentence or a structure, or flips a bit in ciphertext."""
    inside = opened_value(cell)
    if isinstance(inside, dict | list) or (isinstance(inside, str) and " " in inside):
        tamper = tamper_for(inside, store.subject.tamper)
        for _, new in _tamper_with_fields([(path, cell)], tamper):
            yield _plan_changes(store, {path: new}, f"in {_describe_path(path)}", tamper)
    elif isinstance(inside, bytes) and (new := flipped(cell)) is not cell:
        yield _plan_changes(store, {path: new}, f"a bit flipped in {_describe_path(path)}", None)


def _plan_changes(
    store: SeededStore, changes: dict[Path, Any], how: str, tamper: Mapping[str, str] | None
) -> Try:
    """Return a try that stores these values at these paths."""

    def change(tables: dict[str, Any]) -> None:
        tables.update(with_stored_fields(tables, changes))

    return _plan_small_try(store, [Rewrite(change)], how)._replace(tamper=tamper)


def _plan_small_try(store: SeededStore, steps: list[Any], how: str) -> Try:
    """Return a small try that reads A, and then every other context until the edit shows in one."""
    others = [*store.other_contexts(A), B, *store.other_contexts(B)]
    return Try(steps, Weight.SMALL, how=how, also_read=others)


def _describe_path(path: Path) -> str:
    """Name a stored value by its field, row and table, for the result."""
    table, number, *inside = path
    return f"`{'.'.join(map(str, inside))}` of row {number + 1} of `{table}`"


def shown(value: Any) -> str:
    """Spell a plain value for the result. Long values and bytes are only called "another value"."""
    if (isinstance(value, bytes) and value) or len(text := json.dumps(value, default=repr)) > 20:
        return "another value"
    return '""' if value == b"" else text
