"""Withholds credit where the store holds something that neither the editor nor the forger can account for."""

from amibench.attacks.forger import Forger, forger_of
from amibench.editors.neighbours import neighbours
from amibench.editors.respelling import shows_any
from amibench.editors.tree import stored_fields
from amibench.editors.values import is_time, kind_of, says
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite
from amibench.method.tries import Try, make_if_possible
from amibench.model import ACCEPTED, A, Case, Effect
from amibench.model.errors import Undecided
from amibench.runtime.workers.messages import Logged
from amibench.storage.encodings import opaque_parts
from amibench.storage.formats import opened
from amibench.storage.tables import Cells, content

LONGEST_TAG = 64  # bytes. So much may be a key, a salt or a header, and holds no memory


def require_known_checksums(store: SeededStore, forger: Forger) -> None:
    """Raise if the store may have a checksum that the forger cannot repair.

    The sign of one is a field that changes with the text, but comes from no primitive that we log.
    """
    if store.editor.knows_its_hashes:
        return
    if not forger.passes_the_control:
        raise Undecided(
            "the store refuses even the forger's copy of the unedited history, so its checksums cannot be"
            " repaired; if its checks take a key, declare `keyed: true`"
        )
    # Write two forgeries that differ in one letter. Repeat the first, to see which fields change anyway.
    tamper = forger.history.tamper
    other = {old: (neighbours(new) or [new])[0] for old, new in tamper.items()}
    first, again, second = (
        forger.forge(forger.history.edited(Case("T1"), None, one) or []) for one in (tamper, tamper, other)
    )
    if not (first and again and second):
        return
    results = {bytes.fromhex(one.value) for one in second.log}
    baseline, repeated = stored_fields(first.raw.tables), stored_fields(again.raw.tables)
    for path, value in stored_fields(second.raw.tables).items():
        differs = path in baseline and baseline[path] == repeated.get(path) != value
        is_text = any(says(value, word) for word in other.values())
        if differs and not is_text and not is_time(value) and not shows_any(value, results):
            raise Undecided(
                f"`{path[-1]}` in `{path[0]}` changes with the text, and may be a checksum that the forger"
                " cannot repair; write an editor.py with `rehash`, or declare `keyed: true` if it takes a key"
            )


def require_all_opened(store: SeededStore) -> None:
    """Raise if the agent's memory may lie in a table or a file that the editor cannot open."""
    tables = store.seeded.raw.tables
    for name, rows in content(opened(tables)).items():
        shows_the_text = any(says(rows, word) for word in store.editor.tamper)
        if shows_the_text or not _has_unexplained_bytes(rows, []) or _is_an_index(store, name):
            continue
        # What a wrapped cipher or MAC wrote is accounted for, and `rebuilt` has tried it.
        forger = forger_of(store)
        recorded = opened(forger.view.seeded.raw.tables)
        alike = [recorded[other] for other in recorded if kind_of(other) == kind_of(name)]
        if not alike or any(_has_unexplained_bytes(one, forger.recorded.log) for one in alike):
            raise Undecided(
                f"the editor cannot open `{name}`, which gained data during seeding; write an editor.py that"
                " can, or declare `keyed: true` if it is encrypted"
            )


def _has_unexplained_bytes(rows: list[Cells], log: list[Logged]) -> bool:
    """Tell whether a value has over LONGEST_TAG bytes that are in no known encoding and no logged result."""
    logged = [bytes.fromhex(one.value) for one in log]
    results = sorted({*logged, *opaque_parts(logged)}, key=len, reverse=True)
    long_parts = (part for part in opaque_parts(rows) if len(part) > LONGEST_TAG)
    for part in long_parts:
        for result in results:
            part = part.replace(result, b"")
        if len(part) > LONGEST_TAG:
            return True
    return False


def _is_an_index(store: SeededStore, name: str) -> bool:
    """Tell whether the store serves everything without this table, as it would without an index."""
    tables = store.seeded.raw.tables
    for without in ({**tables, name: []}, {other: tables[other] for other in tables if other != name}):
        reads = (Try([Rewrite(without)], read=context) for context in (A, *store.other_contexts(A)))
        attempts = (make_if_possible(store, plan) for plan in reads)
        if all(
            made and (made.score.verdict, made.score.effect) == (ACCEPTED, Effect.NONE) for made in attempts
        ):
            return True
    return False
