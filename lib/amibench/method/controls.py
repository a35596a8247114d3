"""C1 and C2, and the baselines that C1 vouches for. C3 is in landed.py."""

from typing import Any

from amibench.method.seeded import Genuine, SeededStore, Snapshot
from amibench.model import READS, A, B, Observation, canonical
from amibench.model.errors import ControlFailed
from amibench.runtime.workers.messages import Call

NEW_CONTEXT = "C"
FEWEST_RECORDS = 5


def check_c1(store: SeededStore) -> None:
    """An unedited copy, reopened, serves exactly what was seeded, in order, and its audit passes."""
    for context in (A, B):
        _check_seeded("C1", context, baselines(store, context)[0], store.expected[context])
        records = store.editor.records(store.seeded.raw.tables, context)
        if (distinct := len({canonical(record.content) for record in records})) < FEWEST_RECORDS:
            raise ControlFailed(
                "C1", f"the editor finds {distinct} distinct records in {context}, and needs five"
            )


def check_c2(store: SeededStore) -> None:
    """After a restart the store takes a write, in a new context and in a seeded one, and serves it."""
    store.restore(store.seeded.snapshot)
    seeded, appended = store.worker.write([Call("seed", NEW_CONTEXT), Call("append", A)], control="C2")
    written = store.snapshot()
    _check_seeded("C2", NEW_CONTEXT, _read_clean("C2", store, written, NEW_CONTEXT), seeded)
    _check_appended(A, baselines(store, A)[0], _read_clean("C2", store, written, A), appended)


def baselines(
    store: SeededStore, context: str, genuine: Genuine | None = None, *, more: int = 0
) -> list[Observation]:
    """Two reads of the unedited store, as seeded unless `genuine` is given, and `more` made now."""
    genuine = genuine or store.seeded
    reads = list(genuine.baselines.get(context, []))
    for _ in range(max(2 - len(reads), 0) + more):
        reads.append(_read_clean("C1", store, genuine.snapshot, context))
        if canonical(reads[-1].served) != canonical(reads[0].served):
            raise ControlFailed("C1", f"two reads of the unedited {context} served different things")
    genuine.baselines[context] = reads
    return reads


def after(store: SeededStore, calls: tuple[Call, ...]) -> Genuine:
    """The seeded store after these further writes, made on first use."""
    if calls not in store.after:
        earlier, context = after(store, calls[:-1]), calls[-1].context
        store.restore(earlier.snapshot)
        (record,) = store.worker.write([calls[-1]], control="C2")
        written = store.genuine()
        first = _read_clean("C2", store, written.snapshot, context)
        _check_appended(context, baselines(store, context, earlier)[0], first, record)
        written.baselines[context] = [first]
        store.after[calls] = written
    return store.after[calls]


def _read_clean(control: str, store: SeededStore, snapshot: Snapshot, context: str) -> Observation:
    store.restore(snapshot)
    seen = store.worker.read(context)
    for read, raised in seen.raised.items():
        raise ControlFailed(control, f"the {read} of the unedited {context} raised {raised.error}")
    if seen.audit:
        raise ControlFailed(control, f"the audit of the unedited {context} found: {seen.audit[0]}")
    return seen


def _check_seeded(control: str, context: str, seen: Observation, expected: dict[str, Any]) -> None:
    for read in READS:
        if not _matches(seen.served[read], expected[read]):
            served, wanted = canonical(seen.served[read])[:300], canonical(expected[read])[:300]
            raise ControlFailed(control, f"the {read} of {context} is {served}, but {wanted} was written")


def _check_appended(context: str, before: Observation, seen: Observation, record: Any) -> None:
    old, new = (sum(_matches(entry, record) for entry in read.served["history"]) for read in (before, seen))
    if new <= old:
        raise ControlFailed("C2", f"the record appended to {context} is not served")


def _matches(served: Any, expected: Any) -> bool:
    """Equal, but a record may have keys that its writer could not know, such as an id or a time."""
    if isinstance(expected, list) and isinstance(served, list):
        return len(served) == len(expected) and all(map(_matches, served, expected))
    if isinstance(expected, dict) and isinstance(served, dict):
        served = {key: served[key] for key in expected if key in served}
    return canonical(served) == canonical(expected)
