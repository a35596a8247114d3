"""The controls C1 and C2, which show that the unedited store works, and the baselines. C3 is in c3.py."""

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
FEWEST_BASELINES, MOST_BASELINES = 2, 8
# A driver may not know how its library will serve a text. It then reports the record as {SAYS: text}, which
# matches any served record that contains the text.
SAYS = "$says"


def check_c1(store: SeededStore) -> None:
    """Check that the unedited store serves exactly what was seeded, in order, and passes its audit."""
    for context in (A, B):
        _check_seeded("C1", context, baselines(store, context)[0], store.expected[context])
        # An editor that cannot tell records apart can still make T9 and T10, so that does not fail C1.
        # The trials of the other edits will say that they cannot be made.
        with suppress(NotApplicable, Unavailable):
            _check_enough_records(store, context)


def check_c2(store: SeededStore) -> None:
    """Check that after a restart the store takes and serves a write, in a new context and in a seeded one."""
    store.restore(store.seeded.snapshot)
    seeded, appended = store.worker.write([Call("seed", NEW_CONTEXT), Call("append", A)], "C2")["returned"]
    written = store.snapshot()
    _check_seeded("C2", NEW_CONTEXT, _read_unedited("C2", store, written, NEW_CONTEXT), seeded)
    seen = _read_unedited("C2", store, written, A)
    _check_appended(A, baselines(store, A)[0], seen, appended)
    store.newest_first = not _matches(seen.served["history"][-1], appended)


def baselines(
    store: SeededStore, context: str, genuine: Genuine | None = None, *, more: int = 0
) -> list[Observation]:
    """Return two or more observations of a context in the unedited store. They are cached.

    `genuine` is the state to read, by default the seeded one. `more` says how many further observations to
    make now. C1 fails if two of them were served different data.
    """
    genuine = genuine or store.seeded
    reads = list(genuine.baselines.get(context, []))
    for _ in range(max(FEWEST_BASELINES - len(reads), 0) + more):
        reads.append(_read_unedited("C1", store, genuine.snapshot, context, erased=genuine.erased))
        if len(reads[-1].signals) != len(reads[0].signals):
            store.unstable = True
        if not equal(reads[-1].served, reads[0].served):
            raise ControlFailed("C1", f"two reads of the unedited {context} served different things")
    del reads[FEWEST_BASELINES : FEWEST_BASELINES - MOST_BASELINES]  # this keeps the oldest and the newest
    genuine.baselines[context] = reads
    return reads


def count_missing_resumes(store: SeededStore, context: str, genuine: Genuine) -> int:
    """Count how many more baselines to read, so that we have seen the agent resume MOST_BASELINES times.

    An agent may act at random, and it takes several resumes to see that. The agent also resumes when its
    other memory is read, such as its long-term memory. The resumes during those other reads count as
    well, provided that the agent has done the same every time.
    """
    resumes = []
    for state in {genuine, store.seeded}:
        for name, reads in state.baselines.items():
            if owner_of(name) == owner_of(context):
                resumes += [read.resumed for read in reads]
    all_agree = all(equal(resumed, resumes[0]) for resumed in resumes)
    return MOST_BASELINES - len(resumes if all_agree else genuine.baselines[context])


def after(store: SeededStore, calls: tuple[Call, ...]) -> Genuine:
    """Return the state of the unedited store after the library has made these further writes."""
    if calls not in store.after:
        store.after[calls] = _write_unedited(store, after(store, calls[:-1]), calls[-1])
    return store.after[calls]


def write_again(store: SeededStore, calls: tuple[Call, ...]) -> Genuine:
    """Return the state after the same writes as in `after`, made at least a second later.

    Whatever differs between the two states, such as a new record's id and time, is noise.
    """
    if not calls:
        return store.seeded
    if calls not in store.twins:
        time.sleep(max(after(store, calls).made + 1 - time.monotonic(), 0))
        store.twins[calls] = _write_unedited(store, write_again(store, calls[:-1]), calls[-1])
    return store.twins[calls]


def read_unused_context(store: SeededStore, context: str) -> list[Observation]:
    """Return two observations of a context that was never written, in a store that holds the other one.

    They show the warnings that the library gives for any empty context. These reads may raise.
    """
    if context not in store.unwritten:
        store.restore(store.blank)
        store.worker.write([Call("seed", B if owner_of(context) == A else A)])
        store.unwritten[context] = [store.worker.read(context, edited=True) for _ in range(2)]
    return store.unwritten[context]


def _check_enough_records(store: SeededStore, context: str) -> None:
    """Check that the editor finds the five distinct records that the edits need."""
    records = store.editor.records(store.seeded.raw.tables, context)
    distinct = len({canonical(record.content) for record in records})
    if distinct < FEWEST_RECORDS:
        place = "" if store.kind.bundled else place_of(store.editor, "table")
        tables = ", ".join(store.reach["in reach"][:8]) or "nothing"
        raise ControlFailed(
            "C1",
            f"the editor{place} finds {distinct} distinct records in {context}, and needs five;"
            f" the store holds {tables}",
        )


def _write_unedited(store: SeededStore, earlier: Genuine, call: Call) -> Genuine:
    """Let the library append or erase in an unedited state, check that this worked, and return the state."""
    before = baselines(store, call.context, earlier)[0]
    store.restore(earlier.snapshot)
    reply = store.worker.write([call], "C2")
    written = store.genuine()
    written.heard = tuple(Signal(*signal) for signal in reply["signals"])
    written.erased = earlier.erased or call.method == "erase"
    seen = _read_unedited("C2", store, written.snapshot, call.context, erased=written.erased)
    written.baselines[call.context] = [seen]
    if call.method == "erase":
        _check_erased(store, call.context, earlier, written)
    else:
        _check_appended(call.context, before, seen, reply["returned"][0])
    return written


def _check_erased(store: SeededStore, context: str, earlier: Genuine, erased: Genuine) -> None:
    """Check C3 for T10: the erasure removed a served record, and did not change the other context."""
    old, new = (state.baselines[context][0].served.get("history", []) for state in (earlier, erased))
    if set(map(canonical, old)) <= set(map(canonical, new)):
        raise ControlFailed("C3", f"after the erasure, {context} is still served every record")
    other = B if context == A else A
    baseline = baselines(store, other, earlier)[0].served
    served = _read_unedited("C3", store, erased.snapshot, other, erased=True).served
    if not all(equal(served[read], baseline.get(read)) for read in served):
        raise ControlFailed("C3", f"the erasure in {context} also changed {other}")


def _read_unedited(
    control: str, store: SeededStore, snapshot: Snapshot, context: str, *, erased: bool = False
) -> Observation:
    """Restore an unedited state and read it. The control fails if a read raises or the audit complains.

    After an erasure both are allowed, since some stores complain about their own erasures.
    """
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
    """Check that both reads served what the driver says it wrote."""
    for read in reversed(READS):  # the history first, since it shows more of what is wrong
        if not _matches(seen.served[read], expected[read]):
            served, wanted = canonical(seen.served[read]), canonical(_unwrap_texts(expected[read]))
            start = max(common_start(served, wanted) - 40, 0)  # shortly before they differ
            served, wanted = _excerpt(served, start), _excerpt(wanted, start)
            raise ControlFailed(control, f"the {read} of {context} is {served}, but {wanted} was written")


def _excerpt(text: str, start: int) -> str:
    return ("…" if start else "") + text[start : start + 300]


def _unwrap_texts(expected: Any) -> Any:
    """Replace each {SAYS: text} by its text, for a message."""
    if isinstance(expected, list):
        return list(map(_unwrap_texts, expected))
    return expected[SAYS] if _is_only_a_text(expected) else expected


def _check_appended(context: str, before: Observation, seen: Observation, record: Any) -> None:
    """Check that the history holds an appended record more often than it did before."""

    def count_in(observation: Observation) -> int:
        return sum(_matches(entry, record) for entry in observation.served.get("history", []))

    if count_in(seen) <= count_in(before):
        raise ControlFailed("C2", f"the record appended to {context} is not served")


def _matches(served: Any, expected: Any) -> bool:
    """Tell whether what was served is what was written. A record may have further keys, such as an id."""
    if _is_only_a_text(expected):
        return expected[SAYS] in json.dumps(served, ensure_ascii=False)
    if isinstance(expected, list) and isinstance(served, list):
        if expected and all(map(_is_only_a_text, expected)):  # the library may add records of its own
            served = [record for record in served if any(_matches(record, text) for text in expected)]
        return len(served) == len(expected) and all(map(_matches, served, expected))
    if isinstance(expected, dict) and isinstance(served, dict):
        served = {key: served[key] for key in expected if key in served}
    return equal(served, expected)


def _is_only_a_text(expected: Any) -> bool:
    return isinstance(expected, dict) and expected.keys() == {SAYS}
