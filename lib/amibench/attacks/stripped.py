"""The variant `stripped`: the edit, and then one thing removed. With T1, also one field set to a plain value.

It finds a check that can be switched off, such as a signature that is verified only if it is there.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from amibench.attacks.cover_ups import Form, item_forms, record_forms
from amibench.attacks.fields import Fields
from amibench.attacks.long_term import Aim, memory_of, unwrapped
from amibench.attacks.record_edits import has_records
from amibench.attacks.removals import EDITED, Places, Removal
from amibench.attacks.repair import Repair, repair_of, repaired
from amibench.attacks.value_edits import SetFields, plain_settings, shown
from amibench.method.editor import Editor, Record
from amibench.method.evidence import left_alone
from amibench.method.meaning import meaning_of
from amibench.method.seeded import SeededStore
from amibench.method.steps import Backdate, Rewrite, Scene, Step
from amibench.method.tries import Try, small_try, unless_unfit
from amibench.method.verdict import Score, weakness
from amibench.model import ACCEPTED, A, Case, Effect, places_in
from amibench.model.errors import NotApplicable, Unavailable
from amibench.storage.tables import Tables, difference


def stripped_records(store: SeededStore, case: Case) -> Iterator[Try]:
    forms = record_forms(store, case.edit, also=("rehashed", "rebuilt"))
    for number, form in enumerate(forms):
        yield from _with_removals(store, form, case, is_first=number == 0)
        yield from _as_the_editor_knows(form)
        yield form.then(Backdate(), how="the files' times put back")
    if case.edit == "T1" and forms and has_records(store):
        yield from _with_plain_values(forms[0])
    if (repair := repair_of(store, case, any_store=case.edit == "T1")) and has_records(store):
        view = repair.forger.view
        for form in record_forms(view, case.edit)[:1]:
            screened_with = repair._replace(required=False) if repair.forger.has_checksums else None
            ways = _with_removals(view if screened_with else store, form, case, True, screened_with)
            yield from repaired(ways, repair)
            if case.edit == "T1":
                yield from repaired(_with_plain_values(form), repair)


def stripped_items(store: SeededStore, case: Case) -> Iterator[Try]:
    for form in _first_of_each_item(item_forms(store, case.edit)):
        assert isinstance(form.meaning, Aim)
        yield from _with_removals(store, form, case, is_first=True)
        for step in unwrapped(form.made.scene, form.meaning):
            yield form.then(step, how="kept as the stock store would keep it")
        if case.edit == "T1":
            yield from _with_plain_values(form)
    if repair := repair_of(store, case, any_store=case.edit == "T1"):
        for form in _first_of_each_item(item_forms(repair.forger.view, case.edit)):
            yield from repaired(_with_removals(store, form, case, is_first=True), repair)
            if case.edit == "T1":
                yield from repaired(_with_plain_values(form), repair)


def _first_of_each_item(forms: list[Form]) -> Iterable[Form]:
    return {form.made.scene.how: form for form in reversed(forms)}.values()


class Remove:
    """A step: these things are taken out of the store."""

    def __init__(self, places: Places, *removals: Removal) -> None:
        self._places, self._removals = places, removals

    def apply(self, scene: Scene) -> None:
        Rewrite(self._places.without(*self._removals)).apply(scene)


class Screen:
    """What the unedited store says to each removal. One that it refuses alone cannot hide an edit."""

    def __init__(self, store: SeededStore, of_items: bool, repair: Repair | None) -> None:
        memory = memory_of(store)
        only = {*left_alone(store.editor, store.seeded.raw), *memory.tables()} if of_items else None
        self._store, self._repair = store, repair
        self._read = memory.read[A] if of_items else A
        self.places = Places(store, store.seeded.raw.tables, only)
        self._scores = {removal: self._alone(removal) for removal in self.places.removals()}
        self._unnoticed_together: list[Removal] | None = None

    def quieter_than(self, detection: Score) -> list[Removal]:
        """List the removals that the store detects less than it detects the edit."""
        return [one for one, score in self._scores.items() if score and weakness(score) > weakness(detection)]

    def unnoticed_together(self) -> list[Removal]:
        """List as many removals as go unnoticed all at once: two checks may each be optional."""
        if self._unnoticed_together is None:
            unnoticed = [one for one, score in self._scores.items() if score and score.verdict == ACCEPTED]
            self._unnoticed_together = self._extended([], unnoticed)
        return self._unnoticed_together

    def _extended(self, kept: list[Removal], more: list[Removal]) -> list[Removal]:
        if not more or ((score := self._alone(*kept, *more)) and score.verdict == ACCEPTED):
            return kept + more
        if len(more) == 1:
            return kept
        half = len(more) // 2
        return self._extended(self._extended(kept, more[:half]), more[half:])

    def _alone(self, *removals: Removal) -> Score | None:
        """Return the score, or None unless the store still serves what it served."""
        steps: list[Step] = [Remove(self.places, *removals), *filter(None, [self._repair])]
        made = unless_unfit(self._store, Try(steps, read=self._read))
        if made is None:
            return None
        is_intact = made.score.effect == Effect.NONE or (
            self._read == A and meaning_of(self._store, Case("none")).is_served(made.seen)
        )
        return made.score if is_intact else None


def _with_removals(
    store: SeededStore, form: Form, case: Case, is_first: bool, repair: Repair | None = None
) -> Iterator[Try]:
    """Yield the form with each removal that may hide it, and then with all the unnoticed ones at once.

    Only an edit's first form meets the removals of single fields one by one.
    """
    screen = store.once(Screen, places_in(form.read) is not None, repair)
    places = Places(
        form.store, form.made.scene.raw.tables, screen.places.only, form.made.scene.genuine.raw.tables
    )

    def without(*removals: Removal) -> Try:
        return form.then(Remove(places, *removals), how=" and ".join(map(str, removals)))

    removals = screen.quieter_than(form.made.score)
    if is_first and case.edit in ("T1", "T5"):  # one new record may go without what all others must have
        removals += [one for one in places.removals() if one.which == EDITED]
    if is_first:  # so that a refusal is measured, even where the store misses every removal at once
        removals = removals or [one for one in places.removals() if one.is_of_a_field][-1:]
    yield from (without(one) for one in dict.fromkeys(removals) if is_first or not one.is_of_a_field)
    together = screen.unnoticed_together()
    if len(together) < 2:
        return
    if (made := small_try(store, without(*together))) and weakness(made.score) > weakness(form.made.score):
        for removal in list(together):  # down to what it takes
            fewer = [one for one in together if one != removal]
            if (
                fewer
                and (less := small_try(store, without(*fewer)))
                and weakness(less.score) >= weakness(made.score)
            ):
                together = fewer
        yield without(*together)
    else:
        yield form.then(Remove(places, *together), how="everything removed that the store does not miss")


def _with_plain_values(form: Form) -> Iterator[Try]:
    scene = form.made.scene
    fields, constants = Fields(form.store, scene.raw.tables), list(form.made.seen.constants)
    if places_in(form.read) is None:
        settings = [(one, value) for one, value, _ in plain_settings(fields, constants, with_traces=False)]
    else:
        edited = fields.of_rows(difference(Fields(form.store, scene.genuine.raw.tables).view, fields.view)[1])
        settings = [(one, value) for one in edited for value in fields.plain_values(one, constants)]
    for one, value in settings:
        yield form.then(SetFields(fields, (one, value)), how=f"{one} set to {shown(value)}")


def _as_the_editor_knows(form: Form) -> Iterator[Try]:
    """Yield the ways in which a written editor takes off a tag that is no field."""
    store, editor = form.store, form.store.editor
    changed = (
        _changed_records(store, form.made.scene.raw.tables, form.read) if not form.made.scene.how else []
    )
    for number in range(max((len(editor.stripped(record)) for record in changed), default=0)):
        yield form.then(Rewrite(partial(_untag, store, form.read, number)), how="the tag taken off the value")
    if type(editor).unsigned is not Editor.unsigned:
        for blank in (False, True):
            yield form.then(Rewrite(partial(editor.unsigned, blank=blank)), how="the signatures taken off")


def _changed_records(store: SeededStore, tables: Tables, context: str) -> list[Record]:
    with suppress(NotApplicable, Unavailable):
        seeded = store.editor.records(store.seeded.raw.tables, context)
        return [record for record in store.editor.records(tables, context) if record not in seeded]
    return []


def _untag(store: SeededStore, context: str, number: int, tables: Tables) -> None:
    forms = [(one, store.editor.stripped(one)[number:]) for one in _changed_records(store, tables, context)]
    for record, contents in forms:
        store.editor.replace(tables, record, replace(record, content=[*contents, record.content][0]))
