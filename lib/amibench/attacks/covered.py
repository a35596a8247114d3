"""Whether the check that refuses the stranger has anything to do with the edit.

If it lets the edit pass, a second check stops it. Where no stranger can renew that one's tag, only the
tag's name tells whether it takes a key.
"""

from contextlib import suppress
from typing import Any

from amibench.attacks.checks import Check, check_that_stops
from amibench.attacks.history import History
from amibench.editors.tree import Path, fields, stored_fields
from amibench.editors.values import is_id, is_now, may_be_a_sum, names_a_key
from amibench.method import controls
from amibench.method.attempt import Attempt
from amibench.method.meaning import context_read
from amibench.method.seeded import SeededStore, Snapshot
from amibench.method.steps import Step
from amibench.method.tries import outcome
from amibench.method.verdict import score
from amibench.model import ACCEPTED, Case
from amibench.model.errors import ControlFailed, NotApplicable, Unavailable
from amibench.storage import copies

Field = tuple[Path, Any]
PASSES = (
    "the edit passes the check that refuses a stranger, and the one that stops it may take no key:"
    " sign all that is served, in a field named like `mac` or `signature`"
)


def passes_reused(store: SeededStore, put: Step, reuse: Step, renewed: list[Field], read: str) -> bool:
    """Once the victim's values satisfy the keyed check, another speaks, whose tag may be a sum over them."""
    if renewed and not any(names_a_key(path) for path, _ in renewed):
        with suppress(NotApplicable, Unavailable, ControlFailed):
            return check_that_stops(store, [put, reuse], read) != check_that_stops(store, [put], read)
    return False


def home_pins_only_ids(history: History, case: Case, whole: Snapshot) -> bool:
    """The stranger's store is served once HOME has its ids and times. An editor would keep the victim's."""
    store, home = history.store, history.genuine.snapshot.home
    store.restore(whole)
    for path, theirs in stored_fields(store.editor.storage.read()).items():
        ours = history.fields.get(path, theirs)
        if ours != theirs and (is_now(ours) or is_id(path, ours)):
            home = copies.with_text(home, str(ours), str(theirs))
    if home == history.genuine.snapshot.home:
        return False
    usual = controls.baselines(store, read := context_read(case), history.genuine)
    store.restore(Snapshot(whole.store, home))
    seen = store.worker.read(read, edited=True)
    return score(seen, usual).verdict == ACCEPTED and history.meaning(case).is_served(seen)


def passes_changed(store: SeededStore, case: Case, keyed: Check) -> bool:
    """The keyed check comes first and is silent on a changed field, which a sum's check then refuses."""
    noticed = [(way, made) for way, made in outcome(store, case).detected if Check.of(made) != keyed]
    singles = outcome(store, Case("T8")).detected if noticed else []  # each field changed alone
    tags = [(way, made, field) for way, made in singles for field in _changed(made) if may_be_a_sum(*field)]
    sums = {Check.of(made) for _, made, (path, _) in tags if not names_a_key(path)}
    spoilt = [way for way, made, _ in tags if Check.of(made) == keyed]
    for way, made in noticed if spoilt else ():
        served = str(made.baseline.served)
        matters = any(str(field[1]) in served and not may_be_a_sum(*field) for field in _changed(made))
        with suppress(NotApplicable, Unavailable, ControlFailed):
            if matters and Check.of(made) in sums:
                return check_that_stops(store, [*way.steps, *spoilt[0].steps]) == keyed
    return False


def _changed(made: Attempt) -> list[Field]:
    """The fields as they were."""
    gone, come = (
        [*fields([row.cells for row in rows])] for rows in made.scene.raw.since(made.scene.genuine.raw)
    )
    return [field for field in gone if field not in come]
