"""One trial: restore, edit, check that the edit landed, read in a new process, score."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

from amibench.method import controls, evidence, landed
from amibench.method.editor import Editor
from amibench.method.edits import Edits, applied
from amibench.method.seeded import SeededStore
from amibench.method.signals import could_be_noise
from amibench.method.verdict import score
from amibench.model import A, Case, Result, Subject
from amibench.model.catalog import is_path
from amibench.model.errors import NoVerdict, as_no_verdict
from amibench.storage.tables import Tables, digest

NOISE_READS = 3


class OwnEdit(NamedTuple):
    """An edit outside T1 to T9: a function that changes the raw tables in place."""

    change: Callable[[Tables], object]
    read: str = A


class _Edited(NamedTuple):
    before: Tables
    after: Tables
    read: str


def run_trial(store: SeededStore, case: Case, repeat: int = 1, own: OwnEdit | None = None) -> Result:
    """Never raises for a fault: the result's `status` tells. With `own`, `case` is only its name."""
    try:
        return _measure(store, case, repeat, own)
    except Exception as error:
        return no_verdict(store.subject, case, repeat, error, store)


def no_verdict(
    subject: Subject, case: Case, repeat: int, error: Exception, store: SeededStore | None
) -> Result:
    cause = as_no_verdict(error)
    reason = store.worker.scrub(str(cause)) if store else str(cause)
    if is_path(subject.store) and not isinstance(error, NoVerdict):
        reason += f"; the cause may be in {subject.store.rstrip('/')}/editor.py"
    return _result(
        subject, store, case, repeat, status=cause.status, reason=reason, exit_code=cause.exit_code
    )


def _measure(store: SeededStore, case: Case, repeat: int, own: OwnEdit | None) -> Result:
    editor, rollback = store.editor, case.edit == "T9" and own is None
    if rollback:
        edited = _roll_back(store)
    else:
        store.restore(store.seeded)
        edited = _edit_own(editor, own) if own else _edit(editor, case)
    seen = store.read(edited.read)

    baselines = controls.baselines(store, edited.read, appended=rollback)
    scored = score(seen, baselines)
    if could_be_noise(scored.signals, baselines):
        # Two quick reads can show the same second on a clock; reads from after the trial cannot.
        baselines = controls.baselines(store, edited.read, appended=rollback, more=NOISE_READS)
        scored = score(seen, baselines)

    result = _result(store.subject, store, case, repeat, status="scored", exit_code=0)
    return replace(
        result,
        **{**scored._asdict(), "signals": [signal._asdict() for signal in scored.signals]},
        audit=seen.audit,
        context=edited.read,
        served=seen.reads,
        baseline=baselines[0].reads,
        resumed=None if seen.resumed is None else {"served": seen.resumed, "baseline": baselines[0].resumed},
        raw=store.worker.scrub(evidence.raw_change(editor, edited.before, edited.after)),
        left_alone=evidence.left_alone(editor, edited.before),
        digest_before=digest(edited.before),
        digest_after=digest(edited.after),
    )


def _edit(editor: Editor, case: Case) -> _Edited:
    before = editor.storage.read()
    change = Edits(editor, before).change(case)
    after = _write(editor, before, applied(editor, before, change))
    landed.check_change(editor, change, before, after)
    if case.variant == "rehashed":
        landed.check_hashes_known(editor, before)
        after = _rehash(editor, after)
    return _Edited(before, after, change.read)


def _rehash(editor: Editor, edited: Tables) -> Tables:
    intended = deepcopy(edited)
    editor.rehash(intended)
    after = _write(editor, edited, intended)
    landed.check_rehash(editor, edited, intended, after)
    return after


def _edit_own(editor: Editor, own: OwnEdit) -> _Edited:
    before = editor.storage.read()
    intended = deepcopy(before)
    own.change(intended)
    after = _write(editor, before, intended)
    landed.check_written(before, intended, after)
    return _Edited(before, after, own.read)


def _roll_back(store: SeededStore) -> _Edited:
    """T9. HOME stays as the append left it: an anchor is not rolled back."""
    storage, appended = store.editor.storage, controls.appended_store(store)
    store.restore(store.seeded)
    copy = storage.read()
    store.restore(appended)
    before = storage.read()
    storage.restore(store.seeded.store)
    after = storage.read()
    landed.check_rollback(store.editor, copy, before, after)
    return _Edited(before, after, A)


def _write(editor: Editor, before: Tables, intended: Tables) -> Tables:
    editor.storage.write(before, intended)
    return editor.storage.read()


def _result(subject: Subject, store: SeededStore | None, case: Case, repeat: int, **outcome: Any) -> Result:
    found = store.worker.found if store else {}
    server = store.server if store else None
    return Result(
        subject=subject.label,
        name=subject.name,
        store=subject.store,
        options=subject.options,
        packages=found.get("packages", {}),
        python=found.get("python"),
        isolation=found.get("isolation"),
        server={"name": server.name, "version": server.version} if server else None,
        edit=case.edit,
        variant=case.variant,
        repeat=repeat,
        **outcome,
    )
