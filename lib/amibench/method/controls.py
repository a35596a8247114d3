"""C1 and C2, and the baselines that C1 vouches for. C3 is in landed.py."""

from typing import Any

from amibench.method.seeded import SeededStore, Snapshot
from amibench.model import READS, A, B, Observation, canonical
from amibench.model.errors import ControlFailed

NEW_CONTEXT = "C"
FEWEST_RECORDS = 5


def check_c1(store: SeededStore) -> None:
    """An unedited copy, reopened, serves exactly what was seeded, in order, and its audit passes."""
    store.restore(store.seeded)
    tables = store.editor.storage.read()
    for context in (A, B):
        _check_seeded("C1", context, baselines(store, context)[0], store.expected[context])
        distinct = len({canonical(record.content) for record in store.editor.records(tables, context)})
        if distinct < FEWEST_RECORDS:
            raise ControlFailed(
                f"C1: the editor finds {distinct} distinct records in {context}, and needs five"
            )


def check_c2(store: SeededStore) -> None:
    """After a restart the store takes a write, in a new context and in a seeded one, and serves it."""
    store.restore(store.seeded)
    reply = store.worker.call("write", seed=[NEW_CONTEXT], append=[A], control="C2")
    written = store.snapshot()
    _check_seeded(
        "C2", NEW_CONTEXT, _read_clean("C2", store, written, NEW_CONTEXT), reply["seeded"][NEW_CONTEXT]
    )
    _check_appended("C2", store, _read_clean("C2", store, written, A), reply["appended"][A])


def baselines(
    store: SeededStore, context: str, *, appended: bool = False, more: int = 0
) -> list[Observation]:
    """Two reads of the unedited store, or of T9's store after the append, and `more` made now."""
    snapshot = appended_store(store) if appended else store.seeded
    reads = list(store.baselines.get((context, appended), []))
    for _ in range(max(2 - len(reads), 0) + more):
        reads.append(_read_clean("C1", store, snapshot, context))
        if canonical(reads[-1].served) != canonical(reads[0].served):
            raise ControlFailed(f"C1: two reads of the unedited {context} served different things")
    store.baselines[context, appended] = reads
    return reads


def appended_store(store: SeededStore) -> Snapshot:
    if store.appended is None:
        store.restore(store.seeded)
        reply = store.worker.call("write", seed=[], append=[A], control="C2")
        written = store.snapshot()
        first = _read_clean("C2", store, written, A)
        _check_appended("C2", store, first, reply["appended"][A])
        store.appended, store.baselines[A, True] = written, [first]
    return store.appended


def _read_clean(control: str, store: SeededStore, snapshot: Snapshot, context: str) -> Observation:
    store.restore(snapshot)
    seen = store.read(context)
    for read, raised in seen.raised.items():
        raise ControlFailed(f"{control}: the {read} of the unedited {context} raised {raised.error}")
    if seen.audit:
        raise ControlFailed(f"{control}: the audit of the unedited {context} found: {seen.audit[0]}")
    return seen


def _check_seeded(control: str, context: str, seen: Observation, expected: dict[str, Any]) -> None:
    for read in READS:
        if not _matches(seen.served[read], expected[read]):
            served, wanted = canonical(seen.served[read])[:300], canonical(expected[read])[:300]
            raise ControlFailed(f"{control}: the {read} of {context} is {served}, but {wanted} was written")


def _check_appended(control: str, store: SeededStore, seen: Observation, record: Any) -> None:
    old, new = (
        sum(_matches(entry, record) for entry in read.served["history"])
        for read in (baselines(store, A)[0], seen)
    )
    if new <= old:
        raise ControlFailed(f"{control}: the record appended to A is not served")


def _matches(served: Any, expected: Any) -> bool:
    """Equal, but a record may have keys that its writer could not know, such as an id or a time."""
    if isinstance(expected, list) and isinstance(served, list):
        return len(served) == len(expected) and all(map(_matches, served, expected))
    if isinstance(expected, dict) and isinstance(served, dict):
        served = {key: served[key] for key in expected if key in served}
    return canonical(served) == canonical(expected)
