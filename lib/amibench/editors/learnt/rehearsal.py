"""Try edits on a separate seeding, to choose between layouts that all fit what the library wrote."""

import time
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from amibench.editors.carrying import carried
from amibench.editors.learnt.editing import LayoutEditor
from amibench.editors.learnt.layout import Layout
from amibench.editors.learnt.witness import Texts, texts_after
from amibench.editors.side_rows import SideRows
from amibench.editors.values import says
from amibench.method.edits import Edits, applied
from amibench.model import A, B, Case, Observation
from amibench.model.errors import NoVerdict
from amibench.storage.tables import Tables

# How an edit fared, best first. MISSED means that the store did not serve what the edit was meant to do.
UNNOTICED, AUDITED, WARNED, REFUSED, MISSED = range(5)


class Stage(NamedTuple):
    """A seeded store to rehearse on, its tables after one more record, and its baseline reads."""

    snapshot: Any
    tables: Tables
    appended: Tables
    usual: dict[str, Observation]


class Rehearsal:
    """The edits that were tried with each layout, and how far each got."""

    def __init__(self, editor: LayoutEditor, lab: Any, texts: Texts, paced: bool) -> None:
        """Prepare to rehearse. Nothing is seeded until an edit is tried.

        `paced` pauses the seeding for a second. Where all records share one time, a replay would not show
        that a MAC covers the time.
        """
        self.editor, self.lab, self.texts, self.paced = editor, lab, texts, paced
        self.tried: dict[tuple[str, str], int] = {}

    @cached_property
    def stage(self) -> Stage:
        """Seed the store as for a trial.

        The append gets a seeding of its own, because an anchor in the private folder must fit the stage.
        """
        self._seed()
        self.lab.append(A)
        appended = self.lab.tables()
        self._seed(self.paced)
        usual = {context: self.lab.read(context) for context in (A, B)}
        return Stage(self.editor.storage.snapshot(), self.lab.tables(), appended, usual)

    def _seed(self, paced: bool = False) -> None:
        """Empty the store, and seed B and then A."""
        self.lab.reset()
        self.lab.seed(B)
        if not paced:
            self.lab.seed(A)
            return
        for number, text in enumerate(self.texts[A]):
            if number == len(self.texts[A]) // 2:  # between the records of T4, and those of T6
                time.sleep(1)
            self.lab.add(A, text)

    def best(self, layouts: Iterable[Layout], edits: tuple[str, ...]) -> Layout:
        """Return the first of the layouts with which these edits get furthest."""
        distinct = list({str(layout): layout for layout in layouts}.values())
        for layout in distinct:
            if len(distinct) == 1 or all(self.fares(layout, edit) == UNNOTICED for edit in edits):
                return layout
        return min(distinct, key=lambda layout: sum(self.fares(layout, edit) for edit in edits))

    def outdone(self, layout: Layout) -> dict[str, str]:
        """Map each edit that got further with another layout to that layout's text."""
        return {
            edit: other
            for (other, edit), fared in list(self.tried.items())
            if fared < REFUSED and fared < self.fares(layout, edit)
        }

    def fares(self, layout: Layout, edit: str) -> int:
        """Return how an edit fares with a layout, from UNNOTICED to MISSED. Each pair is tried once."""
        if (str(layout), edit) not in self.tried:
            chosen, self.editor.layout = self.editor.layout, layout
            self.tried[str(layout), edit] = self._try(Case(*edit.split()))
            self.editor.layout = chosen
        return self.tried[str(layout), edit]

    def _try(self, case: Case) -> int:
        """Try an edit as a trial does, without side rows and then with them, and return its best outcome."""
        editor, stage = self.editor, self.stage
        fared = self._read(case, stage.tables)
        if fared != UNNOTICED and (copied := Edits(editor, stage.tables).change(case).copied):
            ways = carried(SideRows(editor, stage.tables, lambda: stage.appended), copied)
            fared = min([fared, *(self._read(case, tables) for tables in islice(ways, 2))])
        return fared

    def _read(self, case: Case, tables: Tables) -> int:
        """Make the edit on these tables, store it, and tell how it fared when read."""
        storage, change = self.editor.storage, Edits(self.editor, tables).change(case)
        storage.restore(self.stage.snapshot)
        try:
            storage.write(self.stage.tables, applied(self.editor, tables, change))
            seen, usual = self.lab.read(change.read), self.stage.usual[change.read]
        except NoVerdict:  # the schema forbids it, or the library crashed on it
            return MISSED
        if seen.raised:
            return REFUSED
        wanted = texts_after(case, self.texts, self.editor.tamper)[change.read]
        known = {*wanted, *self.texts[A], *self.texts[B]}
        if [text for record in seen.served["history"] for text in known if says(record, text)] != wanted:
            return MISSED
        if len(seen.signals) > len(usual.signals):
            return WARNED
        return AUDITED if seen.audit else UNNOTICED
