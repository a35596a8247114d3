"""One subject's survey: a trial for each part, on a freshly restored store."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

from amibench.method import controls
from amibench.method.coverage.parts import Part, parts
from amibench.method.coverage.rows import Place, places
from amibench.method.measure import prepare
from amibench.method.own_edit import NOT_TAKEN, own_trial
from amibench.method.seeded import SeededStore
from amibench.method.signals import could_be_noise
from amibench.method.trial import NOISE_READS, no_verdict
from amibench.method.verdict import score
from amibench.model import ACCEPTED, A, Case, Result, Settings, Subject, canonical
from amibench.model.errors import ControlFailed, NotApplicable
from amibench.model.findings import Finding, outcome_of
from amibench.runtime.environments.build import interpreter
from amibench.runtime.environments.locks import resolve
from amibench.runtime.workers.readable import readable
from amibench.storage.tables import Tables

CASE = Case("own", "coverage")
LONGEST = 200
Tick = Callable[[int, int], object]  # parts done, and parts in all


def survey(subject: Subject, settings: Settings, tick: Tick = lambda done, total: None) -> list[Finding]:
    """Never raises for a fault: each finding's `status` tells."""
    findings: list[Finding] = []
    try:
        with SeededStore(subject, settings, interpreter(resolve(subject))) as store:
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
        self.store.restore(self.store.seeded)
        editor = self.store.editor
        tables = editor.storage.read()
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
        # A store that has stopped working by itself, say by expiry, must not pass for one that refuses.
        controls.baselines(self.store, A, more=1)

    def _try(self, place: Place, column: str, part: Part) -> tuple[Any, Result]:
        why = "there is no other value of its type"
        try:
            for change in part.changes:
                cell = part.cell(change)
                result = own_trial(self.store, CASE, _setting(place, column, cell), repeat=self.repeat)
                if result.status == ControlFailed.status and str(result.reason).startswith(NOT_TAKEN):
                    why = str(result.reason).removeprefix("C3: ")
                    continue
                if outcome_of(result) not in (None, "no_effect"):
                    self._check_rewriting(place, column, cell, part.undone(cell))
                return change, result
            raise NotApplicable(why)
        except Exception as error:
            return None, no_verdict(self.store.subject, CASE, self.repeat, error, self.store)

    def _check_rewriting(self, place: Place, column: str, changed: Any, undone: Any) -> None:
        """Make the change and take it back. If a read still notices, it is our encoding that it notices."""
        key = place.row.table, place.position, canonical({**place.row.cells, column: undone})
        if key in self._harmless:
            return
        store, storage = self.store, self.store.editor.storage
        store.restore(store.seeded)
        stored = storage.read()
        for cell in (changed, undone):
            before, after = storage.read(), deepcopy(stored)
            _setting(place, column, cell)(after)
            storage.write(before, after)
        seen, baselines = store.read(A), controls.baselines(store, A)
        if could_be_noise(score(seen, baselines).signals, baselines):
            baselines = controls.baselines(store, A, more=NOISE_READS)
        scored = score(seen, baselines)
        if (scored.verdict, scored.effect) != (ACCEPTED, "none"):
            effect = scored.reason or "what is served differs"
            raise ControlFailed(
                f"C3: rewriting the row with its values unchanged is itself noticed: {effect}"
            )
        self._harmless.add(key)


def _setting(place: Place, column: str, cell: Any) -> Callable[[Tables], None]:
    def change(tables: Tables) -> None:
        cells = tables[place.row.table][place.position]
        if canonical(cells) != canonical(place.row.cells):
            raise ControlFailed("C3: the restored store does not hold the row where it was")
        cells[column] = cell

    return change


def _where(place: Place, column: str, part: Part) -> dict[str, Any]:
    table = place.row.table + (f" #{place.number}" if place.number > 1 else "")
    name = f"{table}: {part._replace(path=(column, *part.path)).field}"
    where = {"role": place.role, "table": place.row.table, "row": place.number, "column": column}
    if part.span:
        number, span, _ = part.span
        name += f" (byte range {number})"
        where |= {"range": number, "start": span.start, "stop": span.stop}
    return {**where, "part": name, "field": part.field}


def _values(part: Part, change: Any) -> dict[str, Any]:
    def shown(value: Any) -> Any:
        if part.span and value is not None:
            return f"byte {part.span[2]}: {value[part.span[2]]:02x}"
        return "…" + value[-LONGEST:] if isinstance(value, str) and len(value) > LONGEST else readable(value)

    return {"before": shown(part.value), "after": shown(change)}


def _finding(result: Result, **where: Any) -> Finding:
    shared = {key: value for key, value in vars(result).items() if key in Finding.__dataclass_fields__}
    del shared["format"]
    return replace(Finding(**shared, **where), outcome=outcome_of(result))
