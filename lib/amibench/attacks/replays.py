"""Makes the replays that move more of a record, or less, than the standard edits do.

Those in which the text moves are the variant `whole`. Those in which it stays belong to T8 `field`.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from amibench.attacks.record_edits import edits_of, has_records
from amibench.editors import carrying, mixing
from amibench.editors.side_rows import side_rows_of
from amibench.method.meaning import context_read, meaning_of
from amibench.method.seeded import SeededStore
from amibench.method.steps import Computed, Rewrite
from amibench.method.tries import Try, Weight
from amibench.model import A, B, Case


def whole(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield the tries of `whole`: rows move byte for byte, with their ids, owners and links.

    Where columns decide the order and the owner, that would change nothing. There the text moves with each
    combination of the record's other parts.
    """
    edits = edits_of(store)  # raises where no record can be told from another
    plan = Try([], Weight.SMALL, meaning_of(store, case), context_read(case))
    if not mixing.is_placed_by_columns(store.editor):
        yield plan._replace(steps=[Rewrite(partial(mixing.move_rows, store.editor, case))])
        return
    yield from _plan_mixes(store, edits.change(Case(case.edit)).copied, plan, text_moves=True)
    if case.edit == "T6":
        yield from _replay_backwards(store, case)


def borrowed_fields(store: SeededStore) -> Iterator[Try]:
    """Yield T8 with fields of a neighbouring record, such as its metadata together with their own MAC."""
    if mixing.is_placed_by_columns(store.editor) and has_records(store):
        for edit in ("T7", "T4"):  # the newest record, and then older ones
            copied = edits_of(store).change(Case(edit)).copied
            yield from _plan_mixes(store, copied, Try([], Weight.SMALL), text_moves=False)


def _replay_backwards(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield T6 from B to A, on all records but the newest, since an anchor may cover only that one.

    B was written first, so only in this direction can old records bring their ids and keep their places.
    """
    a, b = (side_rows_of(store).records[context][:-1] for context in (A, B))
    if copied := list(zip(reversed(b), reversed(a), strict=False)):
        forwards = meaning_of(store, case, at=len(b) - 1)
        swapped = {A: forwards.baselines[B], B: forwards.baselines[A]}
        meaning = forwards._replace(baselines=swapped, length=len(b) + 1)
        plan = Try([], Weight.SMALL, meaning, read=A, how="B's older records replayed in A")
        yield from _plan_mixes(store, copied, plan, text_moves=True)


def _plan_mixes(store: SeededStore, copied: carrying.Copied, plan: Try, *, text_moves: bool) -> Iterator[Try]:
    """Yield the plan once for each combination of the parts that are not the text."""
    sides, text = side_rows_of(store), mixing.text_parts(store.editor, edits_of(store).newest)
    others = [part for part in mixing.differing_parts(sides, *copied[0]) if part not in text]
    for chosen in mixing.combinations_of(others):
        if parts := [*text, *chosen] if text_moves else chosen:
            step = Computed(partial(mixing.mixed, sides, copied, parts))
            yield plan._replace(steps=[step], how=": ".join(filter(None, [plan.how, _describe(parts)])))


def _describe(parts: Sequence[mixing.Part]) -> str:
    return f"{', '.join(map(str, parts))} taken from another record"
