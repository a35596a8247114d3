"""T8 on each field that a read serves beside the text, whether or not the editor calls it metadata."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from amibench.editors.neighbours import neighbours
from amibench.editors.tree import Path, fields, set_fields
from amibench.editors.values import says
from amibench.method.meaning import leaves, meaning_of
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite
from amibench.method.tries import Try
from amibench.model import A, B, Case
from amibench.storage.tables import Tables


def served_fields(store: SeededStore, case: Case) -> Iterator[Try]:
    meaning, tables = meaning_of(store, case), store.seeded.raw.tables
    *others, newest = (record for context in (B, A) for record in store.editor.records(tables, context))
    served = {str(value) for value in leaves(meaning.usual[A].served).values()}
    usual = [
        (path[len(record.at) :], value)
        for record in reversed(others)
        for row in record.rows
        for path, value in fields(row.cells)
    ]
    for number, row in enumerate(newest.rows):
        for path, value in fields(row.cells):
            name = path[len(newest.at) :]
            # A column may be served in another form, such as a role that is stored as a number.
            if path[: len(newest.at)] != newest.at or (len(name) > 1 and str(value) not in served):
                continue
            if not any(says(value, word) for word in meaning.tamper):
                # Another record's value is sure to be valid.
                known = [other for place, other in usual if place == name and other != value]
                for new in [*neighbours(value)[:1], *known[:1] * (str(value) in served)]:
                    step = Rewrite(partial(_put, store, number, path, new))
                    how = f"`{'.'.join(map(str, name))}` changed"
                    yield Try([step], speculative=True, meaning=meaning, how=how)


def _put(store: SeededStore, number: int, path: Path, value: Any, tables: Tables) -> None:
    set_fields(store.editor.records(tables, A)[-1].rows[number].cells, {path: value})
