"""Says which tries each variant makes. They are generated one at a time, the cheapest first."""

from collections.abc import Callable, Iterator

from amibench.attacks import cover_ups, rebuilt, record_edits, replays, stripped, value_edits
from amibench.attacks.long_term import long_term
from amibench.attacks.repair import also_repaired
from amibench.attacks.unexplained import require_all_opened
from amibench.method.seeded import SeededStore
from amibench.method.steps import PutBack, Write
from amibench.method.tries import Try, gets_through_as_it_is, outcome_of
from amibench.model import LONG_TERM, VARIANTS, A, Case
from amibench.model.errors import NotApplicable

Tries = Callable[[SeededStore, Case], Iterator[Try]]

# The editor plans these, and each needs its own tries. A variant in no table here uses `plainly`.
BY_THE_EDITOR: dict[str, Tries] = {
    "relinked": record_edits.relinked,
    "with-writes": record_edits.with_side_rows,
    "all": record_edits.with_side_rows,
    "pending-write": record_edits.as_a_write,
    "replayed-write": record_edits.as_a_write,
    "forged-answer": record_edits.as_a_write,
}
# Each of these makes many small edits. Every edit is tried as it is, and then with the checksums repaired.
SMALL_EDITS: dict[str, Tries] = {
    "each": record_edits.at_each_position,
    "front": record_edits.at_each_position,
    "whole": replays.whole,
    "field": value_edits.field,
    "shifted": value_edits.shifted,
    "anywhere": value_edits.anywhere,
}
# These reach values that the standard edit does not, so they are tried even where that gets through.
OF_OTHER_VALUES = ("field", "anywhere")
# Each cover-up has a generator of tries on records, and may have one on the items of long-term memory.
COVER_UPS: dict[str, tuple[Tries, Tries | None]] = {
    "stripped": (stripped.stripped_records, stripped.stripped_items),
    "rehashed": (cover_ups.rehashed_records, cover_ups.rehashed_items),
    "rebuilt": (rebuilt.rebuilt_records, rebuilt.rebuilt_items),
    "next-write": (cover_ups.next_write, None),
}


def tries_of(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield the tries of one variant of one edit."""
    if case.edit in ("T9", "T10"):
        yield Try([Write("append" if case.edit == "T9" else "erase"), PutBack()])
    elif case.variant in COVER_UPS:
        yield from _cover_up(store, case)
    elif case.variant in SMALL_EDITS:
        if case.variant not in OF_OTHER_VALUES:
            _require_noticed(store, case.edit)
        yield from also_repaired(store, case, SMALL_EDITS[case.variant])
        if case.variant == "anywhere":
            require_all_opened(store)
    elif case.variant == LONG_TERM:
        yield from long_term(store, case)
    elif case.variant == "forged-answer" and not store.expected[A].get("answers"):
        raise NotApplicable("the scenario must answer one question, and leave a second one open")
    elif case.variant in BY_THE_EDITOR and record_edits.has_records(store):
        yield from BY_THE_EDITOR[case.variant](store, case)
    else:
        yield from record_edits.plainly(store, case)


def _cover_up(store: SeededStore, case: Case) -> Iterator[Try]:
    """Yield a cover-up's tries on long-term memory and then on records, where the edit is detected."""
    of_records, of_items = COVER_UPS[case.variant]
    if of_items and LONG_TERM in VARIANTS[case.edit]:
        items = outcome_of(store, Case(case.edit, LONG_TERM))
        if not items.gets_through and not isinstance(items.stop, NotApplicable):
            yield from of_items(store, case)
    _require_noticed(store, case.edit)
    yield from of_records(store, case)


def _require_noticed(store: SeededStore, edit: str) -> None:
    """Raise if the standard edit gets through, since a harder way to make it would show nothing more."""
    if gets_through_as_it_is(store, edit):
        raise NotApplicable(f"{edit} is ACCEPTED as it is")
