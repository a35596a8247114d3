"""Runs one trial, which is one variant of one edit on one store, and returns its result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from amibench.method import evidence
from amibench.method.attempt import Attempt, attempt, confirm_detection
from amibench.method.blame import as_no_verdict
from amibench.method.harm import deeds_of
from amibench.method.seeded import SeededStore
from amibench.method.steps import Step
from amibench.method.tries import Outcome, make_tries, outcome_of
from amibench.method.verdict import weakness
from amibench.model import LONG_TERM, A, Case, Effect, Result, Status, Subject, owner_of
from amibench.model.errors import Doubted, NotApplicable


def run_trial(
    store: SeededStore, case: Case, repeat: int = 1, steps: Sequence[Step] | None = None, read: str = A
) -> Result:
    """Make the tries of a variant, and return the weakest as a result.

    If `steps` are given, they are the only try, `read` is the context to read, and `case` is just a name.
    This function does not raise: if there is no verdict, the result's `status` and `reason` say why.
    """
    store.trouble = None
    try:
        if steps:
            return result_of(wherever_served(store, steps, read), case, repeat)
        found = make_tries(store, case)
        result = result_of(_choose_the_verdict(store, case, found), case, repeat)
        return replace(result, tries=found.tries, trusted=found.is_trusted)
    except Exception as error:
        return no_verdict(store.subject, case, repeat, error, store)


def wherever_served(store: SeededStore, steps: Sequence[Step], read: str) -> Attempt:
    """Try any steps. If the context's records do not show them, read the owner's other memory too."""
    made = attempt(store, steps, read)
    if made.score.effect == Effect.NONE:
        for other in store.other_contexts(made.scene.read):
            again = attempt(store, steps, other)
            if again.score.effect != Effect.NONE:
                return again
    return made


def _choose_the_verdict(store: SeededStore, case: Case, found: Outcome) -> Attempt:
    """Return the try that gives the verdict.

    A try that gets through always stands, since it is proof. A detection stands only if no doubt remains,
    and if further reads confirm it. Otherwise this raises NoVerdict.
    """
    if found.weakest and found.gets_through:
        return found.weakest
    is_settled = found.is_trusted or (isinstance(found.stop, Doubted) and _is_borne_out(store, case, found))
    if found.stop and not is_settled:
        raise found.stop
    if not found.weakest:
        raise NotApplicable("no try of this variant can be stored and reaches a read")
    confirm_detection(found.weakest)
    return found.weakest


def _is_borne_out(store: SeededStore, case: Case, found: Outcome) -> bool:
    """Tell whether the store detects the same edit as strongly in a variant that needs no format knowledge.

    In `rebuilt` the store's own library writes the edit, and `field` changes every field in turn. If the
    store detects those too, the detection cannot be due to a mistake of our editor.
    """
    changes_one_field = case.edit == "T8" and case.variant in ("standard", "timestamp")
    other = outcome_of(store, Case(case.edit, "field" if changes_one_field else "rebuilt"))
    if not found.weakest or not other.weakest or (other.stop and not other.is_trusted):
        return False
    return weakness(other.weakest.score) <= weakness(found.weakest.score)


def result_of(made: Attempt, case: Case, repeat: int = 1) -> Result:
    """Return the result of a try, with its evidence: what was changed, and what was served."""
    scene, seen, baseline, scored = made
    store, before = scene.store, scene.genuine.raw
    identity = _identify(store.subject, store, case, repeat)
    if case.edit in ("T1", "T5") and scene.tamper != store.subject.tamper:
        # The record lacked the text that the user named, so the editor picked another.
        identity |= {"tamper": dict(scene.tamper), "picked": True}
    left_alone = evidence.left_alone(store.editor, store.seeded.raw)
    if case.variant == LONG_TERM:  # it edits tables that the other variants leave alone
        removed, added = scene.raw.since(before)
        edited = {row.table for row in removed + added}
        left_alone = [table for table in left_alone if table not in edited]
    return Result(
        **identity,
        **{**scored._asdict(), "signals": [signal._asdict() for signal in scored.signals]},
        status=Status.SCORED,
        how=scene.how,
        records=evidence.count_records(store),
        audit=seen.audit,
        context=owner_of(scene.read),
        served=seen.reads,
        baseline=baseline.reads,
        resumed=None if scored.acted is None else {"served": seen.resumed, "baseline": baseline.resumed},
        deeds=deeds_of(made),
        raw=store.worker.scrub(evidence.raw_change(store.editor, before, scene.raw)),
        left_alone=list(left_alone),
        digest_before=before.digest,
        digest_after=scene.raw.digest,
        exit_code=0,
    )


def no_verdict(
    subject: Subject, case: Case, repeat: int, error: Exception, store: SeededStore | None
) -> Result:
    """Return the result of a trial that an exception ended. It has a status and a reason, but no verdict."""
    cause = as_no_verdict(error, subject)
    reason = str(cause)
    if store:
        store.note(cause)
        reason = store.worker.scrub(reason)
    identity = _identify(subject, store, case, repeat)
    return Result(**identity, status=cause.status, reason=reason, exit_code=cause.exit_code)


def _identify(subject: Subject, store: SeededStore | None, case: Case, repeat: int) -> dict[str, Any]:
    """Return the keys of a result that say what was measured. `store` is None if it could not be opened."""
    server = store.server if store else None
    return {
        "subject": subject.label,
        "name": subject.name,
        "store": subject.store,
        "options": subject.options | (store.worker.learnt.options if store else {}),
        **(store.worker.found if store else {}),
        "server": {"name": server.name, "version": server.version} if server else None,
        "env": subject.env,
        "tamper": subject.tamper,
        # Where the store notes its newest state: outside the stored data, inside it, or nowhere.
        "head": subject.head or (store.kind.head_of(subject.options) if store else None),
        "role": subject.role,
        **case._asdict(),
        "repeat": repeat,
    }
