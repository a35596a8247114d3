"""Makes the variant `rebuilt`, in which the forger writes the edited history through the library.

A refusal counts only if the forger could have succeeded. So there is a *control*: the owner must serve the
forger's copy of the unedited history.
"""

from collections.abc import Callable, Generator, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from amibench.attacks.forger import Forger, ScriptedStore, Timing, forger_of
from amibench.attacks.history import HistoryWrite, history_of
from amibench.attacks.long_term import memory_of
from amibench.attacks.record_edits import has_records
from amibench.attacks.unexplained import require_known_checksums
from amibench.method import controls
from amibench.method.meaning import Intent, context_read, meaning_of, positions
from amibench.method.seeded import SeededStore, Snapshot
from amibench.method.steps import Replace
from amibench.method.tries import Try, Weight, make_small_try, outcome_of
from amibench.model import ACCEPTED, LONG_TERM, REJECTED, VARIANTS, A, Case
from amibench.model.errors import ControlFailed, NotApplicable, Undecided
from amibench.runtime.workers.messages import Call

OTHER_HISTORIES = ("each", "front", "all", "copy", "owner")  # the variants that the forger writes too
HANDED = "written anew, with what the store makes public"
DECLARE = "if its checks take a key, declare `keyed: true`"


class Forgery(NamedTuple):
    """One edited history, and what is needed to recognize it in a read."""

    writes: list[HistoryWrite]
    meaning: Intent
    read: str
    what: str | None = None
    timings: list[Timing] | None = None  # the timings to try, if not all of the forger's


def rebuilt_records(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield the edited history as the forger writes it: with its own keys, then with public results too."""
    if not history_of(store).count:
        raise Undecided("the forger cannot write to this store: give its driver `add(context, text)`")
    is_writable = yield from _forge_unaided(store, Case(case.edit))
    forger = forger_of(store)
    forgeries = list(_plan_forgeries(store, forger, case.edit))
    if is_writable or case.edit == "T8":
        yield from _forge_and_check(store, forger, forgeries)
    if not is_writable or case.edit == "T8":  # the verdict then relies on the checksum repair
        if has_records(store):
            require_known_checksums(store, forger)
        if not is_writable and not (case.edit == "T8" and forgeries):
            raise NotApplicable("the library will not write this history")


def rebuilt_items(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield edited items as the forger writes them: into the owner's store, and then into a new one."""
    aims = list(memory_of(store).aims(Case(case.edit, LONG_TERM)))
    for aim in aims:
        if stored := _write_as_forger(store, store.seeded.snapshot.store, [Call("remember", A, aim.writes)]):
            put, how = Replace(store.seeded, stored.store), f"{aim.how}, written by the forger"
            yield Try([put], Weight.SMALL, aim, aim.read, how, aim.tamper)
    forger = forger_of(store)
    forgeries = [Forgery(forger.history.with_item_edited(aim), aim, aim.read, aim.how) for aim in aims]
    yield from _forge_and_check(store, forger, forgeries)


def forged_anew(store: SeededStore, edit: str) -> Iterator[Try]:
    """Yield the standard edit as the forger writes it, for another variant to start from."""
    forger = forger_of(store)
    if forger.history.count:
        yield from _write_forgeries(
            forger, list(islice(_plan_forgeries(store, forger, edit), 1)), forger.forge, HANDED
        )


def _plan_forgeries(store: SeededStore, forger: Forger, edit: str) -> Iterator[Forgery]:
    """Yield the history of the standard edit, and of each other variant that is not already ACCEPTED."""
    history = forger.history
    for variant in ("standard", *(name for name in OTHER_HISTORIES if name in VARIANTS[edit])):
        case = Case(edit, variant)
        if variant != "standard" and outcome_of(store, case).gets_through:
            continue
        for at in positions(case, history.count, history.count_of_b):
            meaning = meaning_of(forger.view, case, at)._replace(length=history.count)
            what = _describe_variant(variant, at)
            if writes := history.edited(case, at):
                yield Forgery(writes, meaning, context_read(case), what)
            elif Timing(time_moves=True) in forger.timings:  # T8 can still change the record's time
                *earlier, last = history.unedited()
                # The newest record gets a new time, and then its predecessor's, which may have been signed.
                for number in (history.count, history.count - 2):
                    yield Forgery(
                        [*earlier, last._replace(source=f"{A}{number}")],
                        meaning,
                        A,
                        "the time changed",
                        [timing for timing in forger.timings if timing.time_moves],
                    )


def _describe_variant(variant: str, at: int | None) -> str | None:
    """Name the variant and the position of a forgery. The standard edit needs no name."""
    if variant == "standard":
        return None
    return f"`{variant}`" if at is None else f"`{variant}` at record {at + 1}"


def _forge_and_check(store: SeededStore, forger: Forger, forgeries: list[Forgery]) -> Iterator[Try]:
    """Yield the forger's stores. If all are detected, raise Undecided unless the store has earned that.

    Where the control fails, the edits are written again with the owner's key. Only an anchor can detect
    those, and such a detection counts.
    """
    passed_the_control = forger.passes_the_control
    yield from _write_forgeries(
        forger, forgeries if passed_the_control else forgeries[:1], forger.forge, HANDED
    )
    # The control is made again, since a clock that no script stops may have moved on meanwhile.
    if passed_the_control and forger.is_served_as_genuine(forger.forge(forger.history.unedited())):
        return
    cause = "the store refuses even the forger's copy of the unedited history, so its refusals show nothing"
    if not forger.is_served_as_genuine(forger.write_with_the_key(forger.history.unedited())):
        raise Undecided(f"{cause}; {DECLARE}")
    detected = []
    for plan in _write_forgeries(
        forger, forgeries, forger.write_with_the_key, "written with the owner's key"
    ):
        if made := make_small_try(store, plan):
            # Where a key is declared, trusting it gives a better verdict than an anchor's mere warning.
            if made.score.verdict == ACCEPTED or (store.declares_a_key and made.score.verdict != REJECTED):
                break
            detected.append(plan)
    else:
        if detected or not forgeries:
            yield from detected  # an anchor detects these, whatever the key does
            return
    raise Undecided(f"{cause}, and no anchor stops this edit; {DECLARE}")


def _write_forgeries(
    forger: Forger,
    forgeries: list[Forgery],
    write: Callable[[list[HistoryWrite], Timing], ScriptedStore | None],
    how: str,
) -> Iterator[Try]:
    """Write each forgery with each timing that matters, and yield a try that puts it in the store's place."""
    for forgery in forgeries:
        anything_moves = any(one.place != one.source for one in forgery.writes)
        for timing in forgery.timings or (forger.timings if anything_moves else [Timing()]):
            if written := write(forgery.writes, timing):
                put = Replace(forger.view.seeded, written.snapshot.store, written.raw)
                description = ", ".join(filter(None, [forgery.what, how]))
                yield Try([put], Weight.SMALL, forgery.meaning, forgery.read, description, store=forger.view)


class Stages(NamedTuple):
    """The unedited history as the owner writes it once more, with a copy wherever an edit begins."""

    view: SeededStore
    copies: dict[int, Snapshot]  # by the number of writes in each


def _forge_unaided(store: SeededStore, case: Case) -> Generator[Try, None, bool]:
    """Yield what the forger writes with its own keys alone. Return whether the library writes the edit."""
    history = history_of(store)
    if (writes := history.edited(case)) is None:
        return False
    view, copies = store.once(_write_stages)
    meaning, read = meaning_of(view, case)._replace(length=history.count), context_read(case)
    calls, kept = [write.call for write in writes], _count_kept_writes(store, case)
    is_writable = False
    if whole := _write_as_forger(store, store.blank.store, calls):
        own = store.forger.worker.read(read, edited=True, resume=False)
        is_writable = not own.raised and meaning.is_served(own)  # a library may drop a repeated text
        if is_writable:
            put = Replace(view.seeded, whole.store)
            yield Try([put], Weight.SMALL, meaning, read, "the whole store written anew", store=view)
    if is_writable and (appended := _write_as_forger(store, copies[kept].store, calls[kept:])):
        put = Replace(view.seeded, appended.store)
        yield Try([put], Weight.SMALL, meaning, read, "the rest appended by the forger", store=view)
    return is_writable


def _count_kept_writes(store: SeededStore, case: Case) -> int:
    """Count the writes before the edit begins. The forger makes at least one, or the edit would be T9."""
    history = history_of(store)
    edited = history.edited(case) or []
    pairs = enumerate(zip(edited, history.unedited(), strict=False))
    return next((number for number, (new, old) in pairs if new.call != old.call), max(len(edited) - 1, 0))


def _write_stages(store: SeededStore) -> Stages:
    """Let the owner write the unedited history again, and take a snapshot wherever an edit begins."""
    calls = [write.call for write in history_of(store).unedited()]
    cuts = {_count_kept_writes(store, Case(edit)) for edit in VARIANTS if "rebuilt" in VARIANTS[edit]}
    copies = {0: store.blank}
    store.restore(store.blank)
    try:
        for start, end in pairwise(sorted({0, *cuts, len(calls)})):
            store.worker.write(calls[start:end], "C1")
            copies[end] = store.snapshot()
        view = store.seeded_as(store.genuine())
        controls.baselines(view, A)
    except ControlFailed as error:
        raise Undecided(f"the unedited history cannot be written again: {error.why}") from None
    return Stages(view, copies)


def _write_as_forger(store: SeededStore, stored: object, calls: list[Call]) -> Snapshot | None:
    """Let the forger make these calls on top of a store. Return None if the library refuses."""
    store.restore(Snapshot(stored, store.forger.home))
    try:
        return None if "raised" in store.forger.worker.try_to_write(calls) else store.snapshot()
    except NotApplicable:
        return None
