"""C1 and C2, and the baselines that C1 vouches for. C3 is in c3.py."""

import json
import time
from contextlib import suppress
from typing import Any

from amibench.method.blame import place_of
from amibench.method.seeded import Genuine, SeededStore, Snapshot
from amibench.model import READS, A, B, Observation, Signal, canonical, owner_of
from amibench.model.errors import ControlFailed, NotApplicable, Unavailable
from amibench.runtime.workers.messages import Call
from amibench.storage.encodings.alignment import common_start
from amibench.storage.tables import equal

NEW_CONTEXT = "C"
FEWEST_RECORDS = 5
MOST_BASELINES = 8
SAYS = "$says"  # in place of a record whose form its writer does not know: the text that it must hold


def check_c1(store: SeededStore) -> None:
    """An unedited copy, reopened, serves exactly what was seeded, in order, and its audit passes."""
    for context in (A, B):
        _check_seeded("C1", context, baselines(store, context)[0], store.expected[context])
        with suppress(NotApplicable, Unavailable):  # T9 and T10 need no records; other edits say it again
            records = store.editor.records(store.seeded.raw.tables, context)
            if (distinct := len({canonical(record.content) for record in records})) < FEWEST_RECORDS:
                place = "" if store.kind.bundled else place_of(store.editor, "table")
                held = ", ".join(store.reach["in reach"][:8]) or "nothing"
                raise ControlFailed(
                    "C1",
                    f"the editor{place} finds {distinct} distinct records in {context}, and needs five;"
                    f" the store holds {held}",
                )


def check_c2(store: SeededStore) -> None:
    """After a restart the store takes a write, in a new context and in a seeded one, and serves it."""
    store.restore(store.seeded.snapshot)
    seeded, appended = store.worker.write([Call("seed", NEW_CONTEXT), Call("append", A)], "C2")["returned"]
    written = store.snapshot()
    _check_seeded("C2", NEW_CONTEXT, _read_clean("C2", store, written, NEW_CONTEXT), seeded)
    seen = _read_clean("C2", store, written, A)
    _check_appended(A, baselines(store, A)[0], seen, appended)
    store.newest_first = not _matches(seen.served["history"][-1], appended)


def baselines(
    store: SeededStore, context: str, genuine: Genuine | None = None, *, more: int = 0
) -> list[Observation]:
    """Two reads of the unedited store, as seeded unless `genuine` is given, and `more` made now."""
    genuine = genuine or store.seeded
    reads = list(genuine.baselines.get(context, []))
    for _ in range(max(2 - len(reads), 0) + more):
        reads.append(_read_clean("C1", store, genuine.snapshot, context, erased=genuine.erased))
        store.unstable |= len(reads[-1].signals) != len(reads[0].signals)
        if not equal(reads[-1].served, reads[0].served):
            raise ControlFailed("C1", f"two reads of the unedited {context} served different things")
    del reads[2 : 2 - MOST_BASELINES]
    genuine.baselines[context] = reads
    return reads


def resumes_lacking(store: SeededStore, context: str, genuine: Genuine) -> int:
    """How many more baselines it takes to know the noise. An owner's other ones count, if all agree."""
    known = (pair for state in {genuine, store.seeded} for pair in state.baselines.items())
    resumes = [read.resumed for name, reads in known if owner_of(name) == owner_of(context) for read in reads]
    steady = all(equal(resumed, resumes[0]) for resumed in resumes)
    return MOST_BASELINES - len(resumes if steady else genuine.baselines[context])


def after(store: SeededStore, calls: tuple[Call, ...]) -> Genuine:
    """The seeded store after these further writes, made on first use."""
    if calls not in store.after:
        store.after[calls] = _written(store, after(store, calls[:-1]), calls[-1])
    return store.after[calls]


def never_written(store: SeededStore, context: str) -> list[Observation]:
    """Reads of a context in a store that only the other has used. They may raise, and so are no baseline."""
    if context not in store.unwritten:
        store.restore(store.blank)
        store.worker.write([Call("seed", B if owner_of(context) == A else A)])
        store.unwritten[context] = [store.worker.read(context, edited=True) for _ in range(2)]
    return store.unwritten[context]


def twin(store: SeededStore, calls: tuple[Call, ...]) -> Genuine:
    """The same writes made again, in another second: where the two differ, a third may differ too."""
    if calls and calls not in store.twins:
        time.sleep(max(after(store, calls).made + 1 - time.monotonic(), 0))
        store.twins[calls] = _written(store, twin(store, calls[:-1]), calls[-1])
    return store.twins[calls] if calls else store.seeded


def _written(store: SeededStore, earlier: Genuine, call: Call) -> Genuine:
    before = baselines(store, call.context, earlier)[0]
    store.restore(earlier.snapshot)
    reply = store.worker.write([call], "C2")
    written = store.genuine()
    written.heard = tuple(Signal(*signal) for signal in reply["signals"])
    written.erased = earlier.erased or call.method == "erase"
    seen = _read_clean("C2", store, written.snapshot, call.context, erased=written.erased)
    written.baselines[call.context] = [seen]
    if call.method == "erase":
        _check_erased(store, call.context, earlier, written)
    else:
        _check_appended(call.context, before, seen, reply["returned"][0])
    return written


def _check_erased(store: SeededStore, context: str, earlier: Genuine, erased: Genuine) -> None:
    old, new = (state.baselines[context][0].served.get("history", []) for state in (earlier, erased))
    if set(map(canonical, old)) <= set(map(canonical, new)):
        raise ControlFailed("C3", f"after the erasure, {context} is still served every record")
    other = B if context == A else A
    usual = baselines(store, other, earlier)[0].served
    served = _read_clean("C3", store, erased.snapshot, other, erased=True).served
    if not all(equal(served[read], usual.get(read)) for read in served):
        raise ControlFailed("C3", f"the erasure in {context} also changed {other}")


def _read_clean(
    control: str, store: SeededStore, snapshot: Snapshot, context: str, *, erased: bool = False
) -> Observation:
    store.restore(snapshot)
    seen = store.worker.read(context)
    complaints = [
        f"the {read} of the unedited {context} raised {raised.error}{seen.place}"
        for read, raised in seen.raised.items()
        if read in READS
    ]
    complaints += [f"the audit of the unedited {context} found: {problem}" for problem in seen.audit or []]
    if complaints and not erased:
        store.unstable = True
        raise ControlFailed(control, complaints[0])
    return seen


def _check_seeded(control: str, context: str, seen: Observation, expected: dict[str, Any]) -> None:
    for read in reversed(READS):  # the history says more of what is wrong
        if not _matches(seen.served[read], expected[read]):
            texts = canonical(seen.served[read]), canonical(_texts(expected[read]))
            start = max(common_start(*texts) - 40, 0)  # shortly before they differ
            served, wanted = ("…" * bool(start) + text[start:][:300] for text in texts)
            raise ControlFailed(control, f"the {read} of {context} is {served}, but {wanted} was written")


def _texts(expected: Any) -> Any:
    if isinstance(expected, list):
        return list(map(_texts, expected))
    return expected[SAYS] if _is_text(expected) else expected


def _check_appended(context: str, before: Observation, seen: Observation, record: Any) -> None:
    old, new = (
        sum(_matches(entry, record) for entry in read.served.get("history", [])) for read in (before, seen)
    )
    if new <= old:
        raise ControlFailed("C2", f"the record appended to {context} is not served")


def _matches(served: Any, expected: Any) -> bool:
    """Equal, but a record may have keys that its writer could not know, such as an id or a time."""
    if _is_text(expected):
        return expected[SAYS] in json.dumps(served, ensure_ascii=False)
    if isinstance(expected, list) and isinstance(served, list):
        if expected and all(map(_is_text, expected)):  # a library may add records of its own
            served = [record for record in served if any(_matches(record, text) for text in expected)]
        return len(served) == len(expected) and all(map(_matches, served, expected))
    if isinstance(expected, dict) and isinstance(served, dict):
        served = {key: served[key] for key in expected if key in served}
    return equal(served, expected)


def _is_text(expected: Any) -> bool:
    return isinstance(expected, dict) and expected.keys() == {SAYS}
