"""Whether the check that keeps signed records in order has been shown to take a key.

A signature that passes in another place leaves the order to a second check. If that one covers the
signature, no stranger can renew it, and nothing that can be seen from outside tells whether it is keyed.
"""

from collections import Counter, defaultdict
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from amibench.attacks.checks import Check, check_that_stops
from amibench.attacks.covered import (
    PASSES,
    home_pins_only_ids,
    passes_changed,
    passes_reused,
)
from amibench.attacks.history import History, history_of
from amibench.attacks.reused import reused_by
from amibench.attacks.screen import blindly
from amibench.attacks.signed import knows_hashes, replays, without_forgery
from amibench.editors.neighbours import neighbours
from amibench.editors.tree import Path, fields, stored_fields, with_stored_fields
from amibench.editors.values import is_tag, names_a_key
from amibench.method.edits import Change, applied
from amibench.method.meaning import context_read
from amibench.method.seeded import SeededStore, Snapshot
from amibench.method.steps import Replace, Rewrite, Step
from amibench.method.tries import Try, outcome
from amibench.model import ACCEPTED, A, B, Case
from amibench.model.errors import ControlFailed, NotApplicable, NotTaken, Unavailable
from amibench.storage.tables import Tables

_NONE, _T1 = Case("none"), Case("T1")  # the first is the unedited history


def require_bound(history: History, edit: str, whole: Snapshot | None) -> None:
    """`whole` is the stranger's store, which the victim has refused. It cannot write every edit."""
    store, case = history.store, Case(edit)
    if (store.kind.bundled and "factory" not in store.subject.options) or store.kind.layout.get("keyed"):
        return
    if whole and history.adds and home_pins_only_ids(history, case, whole):
        raise Unavailable(
            "only an id or a time under HOME stops the stranger: keep the records' digest there"
        )
    doubt = None
    if _passes_the_keyed_check(history, case, whole):
        doubt = PASSES
    elif whole and edit not in ("T1", "T8"):
        case, doubt = without_forgery(edit), store.once(_doubt, Case("T6" if edit == "T6" else "T7"))
    if (
        doubt
        and not outcome(store, case).gets_through
        and _only_the_key_lacks(history, case if whole else _T1)
    ):
        declare = ", or declare `keyed = true` under [layout] if that check takes one"
        raise Unavailable(doubt + declare * (not store.kind.bundled))


def _passes_the_keyed_check(history: History, case: Case, whole: Snapshot | None) -> bool:
    store = history.store
    if whole:
        put, reused = Replace(history.genuine, whole.store), store.once(reused_by, case)
        renewed = history.sums(reused.renewed.items())
        if passes_reused(store, put, Rewrite(reused.columns), renewed, context_read(case)):
            return True
    if not history.adds or case.edit not in ("T1", "T8"):
        return False
    if not whole and isinstance(outcome(store, Case("T1", "rebuilt")).weakest, Unavailable):
        return True  # it has not been shown to cover even the text
    keyed = check_that_stops(store, [put]) if whole else _keyed_check(store)
    return keyed is not None and passes_changed(store, case, keyed)


def _only_the_key_lacks(history: History, case: Case) -> bool:
    """Else HOME stops the edit."""
    if not (written := history.written_with_the_key(case)):
        return False
    steps = [Replace(history.genuine, written.store)]
    scored = blindly(history.store, Try(steps, meaning=history.meaning(case), read=context_read(case)))
    return scored is not None and scored.verdict == ACCEPTED


def _doubt(store: SeededStore, replay: Case) -> str | None:
    if _signature_passes(store, replay) or _signature_repeats(store, replay):
        return (
            "a record's signature passes in another place, and the check that stops the edit may take no"
            " key: sign the place too"
        )
    if _hides_the_signature(store, replay):
        return (
            "a record has two tags, and the check that stops the edit may take no key: verify the"
            " signature first, with a refusal of its own"
        )
    return None


def _signature_passes(store: SeededStore, case: Case) -> bool:
    """The check that refuses a stranger is silent on the replay, and speaks once its text is changed too."""
    if not (keyed := _keyed_check(store)):
        return False
    editor = store.editor
    with suppress(NotApplicable, Unavailable, ControlFailed):
        for replay in replays(store, case):
            forged = tuple((old, replace(new, content=editor.tampered(new))) for old, new in replay.replaced)
            spoilt = _stops(store, replace(replay, replaced=forged))
            if spoilt and spoilt.words == keyed.words and _stops(store, replay) != spoilt:
                return True
    return False


def _signature_repeats(store: SeededStore, case: Case) -> bool:
    """Whatever its checks say: the library gives a text one tag in two places, and the stranger another."""
    history, editor = store.once(history_of), store.editor

    def repeated(tables: Tables) -> set[str]:
        records = [*editor.records(tables, A), *editor.records(tables, B)]
        tags = Counter(repr(one) for record in records for one in fields(record.content) if is_tag(*one))
        return {tag for tag, count in tags.items() if count > 1}

    with suppress(NotApplicable, Unavailable):
        if history.adds and history.written_with_the_key(case):  # LangGraph writes the place into the content
            ours = repeated(editor.storage.read()) - repeated(history.genuine.raw.tables)
            if ours and history.written_by_stranger(case, 0):
                return bool(ours - repeated(editor.storage.read()))
    return False


def _hides_the_signature(store: SeededStore, case: Case) -> bool:
    """Of two tags, the one that stops the replay may be a sum that speaks before the signature, or for it."""
    with suppress(NotApplicable, Unavailable, ControlFailed):
        if len(checks := store.once(_checks_of_new_tags)) < 2:
            return False
        genuine, keyed = store.once(history_of).genuine, _keyed_check(store)
        held = [*fields(store.editor.records(genuine.raw.tables, A)[-1].content)]
        of_record = [checks[value] for _, value in held if value in [*checks]]
        of_signatures = [checks[value] for path, value in held if value in [*checks] and names_a_key(path)]
        of_text = [Check.of(made) for _, made in outcome(store, Case("T1")).detected[:1]]
        for check in filter(None, (_stops(store, one) for one in replays(store, case))):
            for_two = [*checks.values()].count(check) > 1
            if check != keyed:
                hides = for_two
            elif check in of_text:  # a sum of the signature that is due acts as one; only its name differs
                hides = for_two or (bool(of_record) and [check] not in (of_record, of_signatures))
            else:  # a keyed head may cover the tag of a record, whose text another check guards
                hides = of_record.count(check) > 1
            if hides:
                return True
    return False


def _checks_of_new_tags(store: SeededStore) -> dict[Any, Check]:
    """By tag, the check that speaks when it alone is spoilt."""
    history, checks = store.once(history_of), {}
    tags, start = _new_tags(history), Replace(history.genuine, history.copies[history.kept(_NONE)].store)
    for tag, paths in tags.items() if len(tags) > 1 else ():
        with suppress(NotTaken, Unavailable):
            spoilt = with_stored_fields(history.genuine.raw.tables, dict.fromkeys(paths, _spoilt(tag)))
            if check := _speaks(store, spoilt, before=start):
                checks[tag] = check
    return checks


def _new_tags(history: History) -> dict[Any, list[Path]]:
    """Those of the newest write that do not repeat when it is made again, each with its places.

    The victim makes it again, since a tag that it repeats is one for `_signature_repeats`. LangGraph is
    given its ids and times, so there the stranger does, and repeats what covers no signature.
    """
    store, kept = history.store, history.kept(_NONE)
    store.restore(history.copies[kept])
    known = set(map(repr, stored_fields(store.editor.storage.read()).values()))
    if history.adds:
        again = history.written_with_the_key(_NONE)
    else:  # a saver may take a stranger's writes only in a store of the stranger's own
        again = history.written_by_stranger(_NONE, kept) or history.written_by_stranger(_NONE, 0)
    if again:
        known |= set(map(repr, stored_fields(store.editor.storage.read()).values()))
    tags = defaultdict(list)
    for path, value in history.sums(one for one in history.fields.items() if repr(one[1]) not in known):
        tags[value].append(path)
    return tags


def _spoilt(tag: Any) -> Any:
    """In the middle, since the end of base64 has bits that do not count."""
    if not isinstance(tag, str | bytes):
        return neighbours(tag)[0]
    half, text = len(tag) // 2 + 1, tag if isinstance(tag, str) else tag.decode("latin-1")
    changed = neighbours(text[:half])[0] + text[half:]
    return changed if isinstance(tag, str) else changed.encode("latin-1")


def _keyed_check(store: SeededStore) -> Check | None:
    return next((Check.of(made) for _, made in outcome(store, Case("T1", "rebuilt")).detected), None)


def _stops(store: SeededStore, change: Change) -> Check | None:
    return _speaks(store, applied(store.editor, store.seeded.raw.tables, change), change.read)


def _speaks(store: SeededStore, edited: Tables, read: str = A, before: Step | None = None) -> Check | None:
    """Once the hashes that the editor knows fit again."""
    if store.once(knows_hashes):
        store.editor.rehash(edited := deepcopy(edited))
    return check_that_stops(store, [*filter(None, [before]), Rewrite(edited)], read)
