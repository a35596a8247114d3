"""One subject's survey: a trial for each part, on a freshly restored store."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

from amibench.editing.store import EditableStore
from amibench.method.attempt import attempt
from amibench.method.measure import check_still_served, prepare
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite
from amibench.method.trial import no_verdict, result_of
from amibench.model import ACCEPTED, Case, Effect, Result, Settings, Subject, canonical
from amibench.model.errors import ControlFailed, NotApplicable, NotTaken
from amibench.model.findings import Finding, outcome_of
from amibench.probes.coverage.parts import Part, field_name, parts
from amibench.probes.coverage.rows import Place, places, view_of
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import resolve
from amibench.runtime.workers.readable import readable
from amibench.storage.formats import closed
from amibench.storage.tables import Tables

CASE = Case("own", "coverage")
LONGEST = 200
Tick = Callable[[int, int], object]  # parts done, and parts in all


def survey(subject: Subject, settings: Settings, tick: Tick = lambda done, total: None) -> list[Finding]:
    """Never raises for a fault: each finding's `status` tells."""
    findings: list[Finding] = []
    try:
        with EditableStore(subject, settings, interpreter(resolve(subject))) as store:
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
        todo = [
            (place, column, part)
            for place in places(editor, tables)
            for column in place.row.cells
            for part in parts(editor, tables, place.row, column)
        ]
        for done, (place, column, part) in enumerate(todo):
            tick(done, len(todo))
            change, result = self._try(place, column, part)
            yield _finding(result, **_where(place, column, part), **_values(part, change))
        check_still_served(self.store)

    def _try(self, place: Place, column: str, part: Part) -> tuple[Any, Result]:
        why = "there is no other value of its type"
        try:
            for change in part.changes:
                cell = part.leaf.put(place.row.cells[column], change)
                try:
                    made = attempt(self.store, [Rewrite(self._setting(place, column, cell))])
                except NotTaken as refused:
                    why = refused.why
                    continue
                result = result_of(made, CASE, self.repeat)
                if outcome_of(result) != "no_effect":
                    self._check_rewriting(place, column, cell, part.leaf.put(cell, part.leaf.value))
                return change, result
            raise NotApplicable(why)
        except Exception as error:
            return None, no_verdict(self.store.subject, CASE, self.repeat, error, self.store)

    def _check_rewriting(self, place: Place, column: str, changed: Any, undone: Any) -> None:
        """Make the change and take it back. If a read still notices, it is our encoding that it notices."""
        key = place.row.table, place.position, canonical({**place.row.cells, column: undone})
        if key in self._harmless:
            return

        def take_back(tables: Tables) -> None:
            tables.update(deepcopy(self.store.seeded.raw.tables))
            self._setting(place, column, undone)(tables)

        scored = attempt(
            self.store, [Rewrite(self._setting(place, column, changed)), Rewrite(take_back)]
        ).score
        if (scored.verdict, scored.effect) != (ACCEPTED, Effect.NONE):
            effect = scored.reason or "what is served differs"
            raise ControlFailed(
                "C3", f"rewriting the row with its values unchanged is itself noticed: {effect}"
            )
        self._harmless.add(key)

    def _setting(self, place: Place, column: str, cell: Any) -> Callable[[Tables], None]:
        def change(tables: Tables) -> None:
            view = view_of(self.store.editor, tables)
            view[place.row.table][place.position][column] = cell
            tables.update(closed(view, tables))

        return change


def _where(place: Place, column: str, part: Part) -> dict[str, Any]:
    table = place.row.table + (f" #{place.number}" if place.number > 1 else "")
    name = f"{table}: {field_name((column, *part.leaf.path))}"
    where = {"role": place.role, "table": place.row.table, "row": place.number, "column": column}
    if part.span:
        number, span, _ = part.span
        name += f" (byte range {number})"
        where |= {"range": number, "start": span.start, "stop": span.stop}
    return {**where, "part": name, "field": field_name(part.leaf.path)}


def _values(part: Part, change: Any) -> dict[str, Any]:
    def shown(value: Any) -> Any:
        if part.span and value is not None:
            return f"byte {part.span[2]}: {value[part.span[2]]:02x}"
        return "…" + value[-LONGEST:] if isinstance(value, str) and len(value) > LONGEST else readable(value)

    return {"before": shown(part.leaf.value), "after": shown(change)}


def _finding(result: Result, **where: Any) -> Finding:
    shared = {key: value for key, value in vars(result).items() if key in Finding.__dataclass_fields__}
    del shared["format"]
    return replace(Finding(**shared, **where), outcome=outcome_of(result))
