"""Finds the forms of an edit that the store detects, and makes the cover-ups `rehashed` and `next-write`.

A *form* is one edited store, such as T7 with or without the older record's MAC. Every cover-up starts from
one.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from amibench.attacks.record_edits import has_records, served_labels
from amibench.attacks.repair import repair_of, repaired
from amibench.method import controls
from amibench.method.attempt import Attempt
from amibench.method.meaning import BeforeAWrite, Intent, Meaning, meaning_of
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rehash, Replace, Step, Write
from amibench.method.tries import Try, Weight, make_small_try, outcome_of
from amibench.model import ACCEPTED, LONG_TERM, VARIANTS, A, B, Case, places_in
from amibench.model.errors import ControlFailed, Fault, NotApplicable, Unavailable
from amibench.runtime.workers.messages import Call

STARTING_VARIANTS = ("standard", "with-writes", "relinked")  # a cover-up may need the gap closed first


class Form(NamedTuple):
    """One form of an edit that the store notices."""

    edit: Replace  # puts the edited store in place
    made: Attempt
    meaning: Intent

    @property
    def store(self) -> SeededStore:
        """Return the store, or the view of it, on which the edit was made."""
        return self.made.scene.store

    @property
    def read(self) -> str:
        """Return the context that is read after the edit."""
        return self.made.scene.read

    def then(self, *steps: Step, how: str | None = None) -> Try:
        """Return the try that makes this edit, and then takes these steps."""
        scene = self.made.scene
        description = " and ".join(filter(None, [scene.how, how])) or None
        return Try(
            [self.edit, *steps],
            Weight.SMALL,
            self.meaning,
            self.read,
            description,
            scene.tamper,
            store=self.store,
        )


def record_forms(store: SeededStore, edit: str, also: tuple[str, ...] = ()) -> list[Form]:
    """List the editor's detected forms of an edit, and then the first form of each variant in `also`."""
    if isinstance(stop := outcome_of(store, Case(edit)).stop, Fault | ControlFailed):
        raise stop
    forms = list(first_form(store, served_labels(store))) if edit == "T8" else []
    for variant in STARTING_VARIANTS:
        if variant in VARIANTS[edit]:
            noticed = outcome_of(store, Case(edit, variant)).noticed
            forms += [(made, meaning_of(store, Case(edit))) for _, made in noticed]
    return distinct(
        [*forms, *(form for variant in also for form in first_form(store, store.tries(Case(edit, variant))))]
    )


def first_form(store: SeededStore, tries: Iterable[Try]) -> Iterator[tuple[Attempt, Intent]]:
    """Yield the first of these tries that counts, if the store notices it."""
    with suppress(NotApplicable, Unavailable):  # that variant's own trial says why
        for plan in tries:
            if places_in(plan.read) is None and (made := make_small_try(store, plan)):
                made.scene.how = plan.how
                if made.score.verdict != ACCEPTED:
                    yield made, plan.meaning
                return


def item_forms(store: SeededStore, edit: str) -> list[Form]:
    """List the detected forms of an edit of long-term memory."""
    return distinct((made, plan.meaning) for plan, made in outcome_of(store, Case(edit, LONG_TERM)).noticed)


def distinct(noticed: Iterable[tuple[Attempt, Intent]]) -> list[Form]:
    """Turn attempts into forms, with one snapshot for each different edited store."""
    forms: dict[str, Form] = {}
    for made, meaning in noticed:
        scene = made.scene
        if scene.raw.digest not in forms:
            scene.repeat()
            edit = Replace(scene.genuine, scene.editor.storage.snapshot(), scene.raw)
            forms[scene.raw.digest] = Form(edit, made, meaning)
    return list(forms.values())


def rehashed_records(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield the edit with the hashes that the editor knows recomputed, and then with the forger's repair."""
    if store.editor.knows_its_hashes and has_records(store):
        # A wrong `rehash` must show as a failure of C3, and a small try would be dropped in silence.
        for number, form in enumerate(record_forms(store, case.edit)):
            plan = form.then(Rehash(), how="the hashes recomputed")
            must_pass_c3 = number == 0 and case.edit in ("T1", "T2", "T5")
            yield plan._replace(weight=Weight.ALTERNATIVE) if must_pass_c3 else plan
    if repair := repair_of(store, case):
        yield from repaired((form.then() for form in record_forms(repair.forger.view, case.edit)), repair)


def rehashed_items(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield each detected edit of long-term memory, followed by the checksum repair."""
    if repair := repair_of(store, case):
        yield from repaired((form.then() for form in item_forms(repair.forger.view, case.edit)), repair)


def next_write(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield the edit followed by one write of the library, first to the read context and then the other."""
    # Each write is later repeated in another second, to show which times differ by themselves. Planning
    # all the tries before making any lets them share one wait for that second.
    plans = []
    for form in record_forms(store, case.edit, also=("rehashed", "rebuilt")):
        assert isinstance(form.meaning, Meaning)
        for context in (form.read, B if form.read == A else A):
            written = controls.after(form.store, (Call("append", context),))
            before, after = (controls.baselines(form.store, form.read, one)[0] for one in (None, written))
            added = len(after.served["history"]) - len(before.served["history"])
            plan = form.then(Write("append", context), how=f"then the library writes a record to {context}")
            plans.append(plan._replace(meaning=BeforeAWrite(form.meaning, added)))
    yield from plans
