"""Makes the variant `stripped`: the edit, and then one removal. With T1, also one field set to a plain value.

It finds a check that can be switched off, such as a signature that is verified only if it is there.
"""

from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from amibench.attacks.cover_ups import Form, distinct, first_form, item_forms, record_forms
from amibench.attacks.fields import Fields
from amibench.attacks.long_term import Aim, memory_of, unwrapped
from amibench.attacks.rebuilt import forged_anew
from amibench.attacks.record_edits import has_records
from amibench.attacks.removals import EACH, EDITED, Removal, StoreTree
from amibench.attacks.repair import Repair, repair_of, repaired
from amibench.attacks.value_edits import plain_settings, shown
from amibench.method.editor import Editor, Record
from amibench.method.evidence import left_alone
from amibench.method.meaning import meaning_of
from amibench.method.seeded import SeededStore
from amibench.method.steps import Backdate, Rewrite
from amibench.method.tries import Try, make_if_possible, make_small_try, outcome_of
from amibench.method.verdict import Score, weakness
from amibench.model import ACCEPTED, A, Case, Effect, places_in
from amibench.model.errors import NotApplicable, Unavailable
from amibench.storage.tables import Tables, difference


def stripped_records(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield each detected form of an edit with each removal, and then the tries that need the forger."""
    forms = record_forms(store, case.edit, also=("rehashed", "rebuilt"))
    for number, form in enumerate(forms):
        yield from _try_removals(store, form, case, each_field=number == 0)
        yield from _strip_with_the_editor(form)
        yield form.then(Backdate(), how="the files' times put back")
    if not forms or not has_records(store):
        return
    if case.edit == "T1":
        yield from _try_plain_values(forms[0])
    repair = _find_useful_repair(store, case)
    if repair is None:
        return
    if repair.forger.has_checksums:  # in what the forger writes, they are all right already
        for form in distinct(first_form(store, forged_anew(store, case.edit))):
            yield from _try_removals(store, form, case, each_field=True)
    for form in record_forms(repair.forger.view, case.edit)[:1]:
        yield from _strip_and_repair(form, case, repair)


def stripped_items(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield each detected edit of long-term memory with each removal, and then with the repair too."""
    for form in _pick_one_per_item(item_forms(store, case.edit)):
        assert isinstance(form.meaning, Aim)
        yield from _try_removals(store, form, case, each_field=True)
        for step in unwrapped(form.made.scene, form.meaning):
            yield form.then(step, how="kept as the stock store would keep it")
        if case.edit == "T1":
            yield from _try_plain_values(form)
    if repair := _find_useful_repair(store, case):
        for form in _pick_one_per_item(item_forms(repair.forger.view, case.edit)):
            yield from _strip_and_repair(form, case, repair)


def _find_useful_repair(store: SeededStore, case: Case) -> Repair | None:
    """Return the repair, unless it gets the edit through by itself and leaves nothing to strip."""
    if outcome_of(store, Case(case.edit, "rehashed")).gets_through:
        return None
    return repair_of(store, case, any_store=case.edit == "T1")


def _strip_and_repair(form: Form, case: Case, repair: Repair) -> Iterator[Try]:
    """Yield the tries that need the repair after them: a checksum may cover the signature that is removed."""
    places = _build_tree(form)
    for removal in places.removals():
        is_in_the_edit = case.edit == "T1" and removal.which == EDITED
        if is_in_the_edit or (removal.is_of_a_field and repair.forger.takes_a_key(places.example(removal))):
            yield from repaired([form.then(places.plan_removing(removal), how=str(removal))], repair)
    if case.edit == "T1":
        yield from repaired(_try_plain_values(form), repair)


def _build_tree(form: Form, only: Container[str] | None = None) -> StoreTree:
    """Return the form's edited store as a tree. `only` names the tables to look in."""
    scene = form.made.scene
    return StoreTree(form.store, scene.raw.tables, only, scene.genuine.raw.tables)


def _pick_one_per_item(forms: list[Form]) -> Iterable[Form]:
    """Keep the first form for each item. A form's `how` names its item."""
    return {form.made.scene.how: form for form in reversed(forms)}.values()


class Screen:
    """The unedited store's reaction to each removal. One that it refuses by itself cannot hide an edit."""

    def __init__(self, store: SeededStore, of_items: bool) -> None:
        """Try each removal with no edit. With `of_items`, read long-term memory and not A's records."""
        memory = memory_of(store)
        only = {*left_alone(store.editor, store.seeded.raw), *memory.tables()} if of_items else None
        self._store = store
        self._read = memory.read[A] if of_items else A
        self.places = StoreTree(store, store.seeded.raw.tables, only)
        self._scores: dict[Removal, Score | None] = {}
        for removal in self.places.removals():
            everywhere = self._scores.get(removal._replace(which=EACH))
            if not everywhere or everywhere.verdict != ACCEPTED:  # or that removal includes this
                self._scores[removal] = self._score_alone(removal)
        self._unnoticed_together: list[Removal] | None = None

    def quieter_than(self, detection: Score) -> list[Removal]:
        """List the removals that the store detects less than it detects the edit."""
        return [one for one, score in self._scores.items() if score and weakness(score) > weakness(detection)]

    def unnoticed_together(self) -> list[Removal]:
        """List as many removals as go unnoticed all at once: two checks may each be optional."""
        if self._unnoticed_together is None:
            unnoticed = [one for one, score in self._scores.items() if score and score.verdict == ACCEPTED]
            self._unnoticed_together = self._extend([], unnoticed)
        return self._unnoticed_together

    def _extend(self, kept: list[Removal], more: list[Removal]) -> list[Removal]:
        """Add to `kept` those of `more` with which the store still notices nothing, by halving the list."""
        if not more or ((score := self._score_alone(*kept, *more)) and score.verdict == ACCEPTED):
            return kept + more
        if len(more) == 1:
            return kept
        half = len(more) // 2
        return self._extend(self._extend(kept, more[:half]), more[half:])

    def _score_alone(self, *removals: Removal) -> Score | None:
        """Score these removals with no edit. Return None unless the store still serves its baseline."""
        made = make_if_possible(self._store, Try([self.places.plan_removing(*removals)], read=self._read))
        if made is None:
            return None
        is_intact = made.score.effect == Effect.NONE or (
            self._read == A and meaning_of(self._store, Case("none")).is_served(made.seen)
        )
        return made.score if is_intact else None


def _try_removals(store: SeededStore, form: Form, case: Case, *, each_field: bool) -> Iterator[Try]:
    """Yield the form with each removal that may hide it, and then with all the unnoticed ones at once.

    Without `each_field`, only rows, tables and files are removed one by one.
    """
    screen = store.once(Screen, places_in(form.read) is not None)
    places = _build_tree(form, screen.places.only)

    def without(*removals: Removal) -> Try:
        return form.then(places.plan_removing(*removals), how=" and ".join(map(str, removals)))

    removals = screen.quieter_than(form.made.score)
    if each_field and case.edit in ("T1", "T5"):  # one new record may go without what all others must have
        removals += [one for one in places.removals() if one.which == EDITED]
    if each_field:  # make at least one try, even where the store detects every removal by itself
        removals = removals or [one for one in places.removals() if one.is_of_a_field][-1:]
    yield from (without(one) for one in dict.fromkeys(removals) if each_field or not one.is_of_a_field)
    together = screen.unnoticed_together()
    if len(together) < 2:
        return
    made = make_small_try(store, without(*together))
    if made and weakness(made.score) > weakness(form.made.score):
        for removal in list(together):  # leave out each one that is not needed, so the result names few
            fewer = [one for one in together if one != removal]
            retried = make_small_try(store, without(*fewer)) if fewer else None
            if retried and weakness(retried.score) >= weakness(made.score):
                together = fewer
        yield without(*together)
    else:
        yield form.then(
            places.plan_removing(*together), how="everything removed that the store does not miss"
        )


def _try_plain_values(form: Form) -> Iterator[Try]:
    """Yield the form with each plain value in each field of the edited record or item."""
    scene = form.made.scene
    fields, constants = Fields(form.store, scene.raw.tables), list(form.made.seen.constants)
    if places_in(form.read) is None:
        settings = [(one, value) for one, value, _ in plain_settings(fields, constants, with_traces=False)]
    else:
        edited = fields.of_rows(difference(Fields(form.store, scene.genuine.raw.tables).view, fields.view)[1])
        settings = [(one, value) for one in edited for value in fields.plain_values(one, constants)]
    for one, value in settings:
        yield form.then(fields.plan_setting((one, value)), how=f"{one} set to {shown(value)}")


def _strip_with_the_editor(form: Form) -> Iterator[Try]:
    """Yield the tries in which the store's own editor takes off a MAC that is no field of its own."""
    store, editor = form.store, form.store.editor
    changed = (
        _find_changed_records(store, form.made.scene.raw.tables, form.read) if not form.made.scene.how else []
    )
    for number in range(max((len(editor.stripped(record)) for record in changed), default=0)):
        yield form.then(
            Rewrite(partial(_remove_mac, store, form.read, number)), how="the tag taken off the value"
        )
    if type(editor).unsigned is not Editor.unsigned:
        for blank in (False, True):
            yield form.then(Rewrite(partial(editor.unsigned, blank=blank)), how="the signatures taken off")


def _find_changed_records(store: SeededStore, tables: Tables, context: str) -> list[Record]:
    """List the records in these tables that the seeded store does not have."""
    with suppress(NotApplicable, Unavailable):
        seeded = store.editor.records(store.seeded.raw.tables, context)
        return [record for record in store.editor.records(tables, context) if record not in seeded]
    return []


def _remove_mac(store: SeededStore, context: str, number: int, tables: Tables) -> None:
    """Take the MAC off each changed record, in the editor's way with this index, if it has so many."""
    forms = [
        (one, store.editor.stripped(one)[number:]) for one in _find_changed_records(store, tables, context)
    ]
    for record, contents in forms:
        store.editor.replace(tables, record, replace(record, content=[*contents, record.content][0]))
