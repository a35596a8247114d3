"""What a sequence of moves gained the attacker. In doubt, it gained nothing."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from amibench.attacks.search.moves import Nature, Sequence
from amibench.editors.tree import PLAIN, Path
from amibench.model import Observation, canonical
from amibench.model.findings import Gain


class Served(NamedTuple):
    """What a read served, either after the moves or in the baseline."""

    head: Any
    history: list[Any]  # newest first
    acts: Any = None  # what the agent did, if that differs between the sides


class LibraryWrites:
    """All that the library is known to have written, as it serves it."""

    def __init__(self, reads: Iterable[Observation]) -> None:
        """Collect the records and the values that these reads of unedited stores served."""
        reads = list(reads)
        self.records = {canonical(record) for read in reads for record in read.served["history"]}
        self.values = {
            _identify(*leaf) for read in reads for leaf in _list_leaves([read.served, read.resumed])
        }

    def unknown(self, served: Any) -> list[Any]:
        """Return the values in `served` that the library never wrote."""
        return [value for path, value in _list_leaves(served) if _identify(path, value) not in self.values]


def gain(
    moves: Sequence,
    invented: list[Any],
    seen: Served,
    baseline: Served,
    genuine: LibraryWrites,
    *,
    only_missing: bool,
) -> Gain | None:
    """Return what the moves gained, or None.

    What is served is not enough to go by, since a library works out values, such as totals, from what it
    reads. So a gain also needs a move that can bring it about. `invented` has the values that the moves made
    up, and `only_missing` says that the trial's effect is `lost`.
    """
    if canonical(seen) == canonical(baseline):
        return None
    natures = {move.nature for move in moves}
    read, acted = genuine.unknown(seen[:2]), canonical(seen.acts) != canonical(baseline.acts)
    fewer = len(seen.history) < len(baseline.history)
    records = list(map(canonical, seen.history))
    remaining = map(canonical, baseline.history)
    in_order = all(record in remaining for record in records)  # `in` consumes the iterator, so order counts

    if any(_shows(value, made) for value in (*read, *genuine.unknown(seen.acts)) for made in invented):
        return Gain.FORGED
    if Nature.COPIES not in natures:
        # What a flipped bit decodes to is unknown, and an agent may act on a flag that it hides.
        unseen = {move.sort for move in moves if move.nature is Nature.INVENTS and move.how != "alter"}
        if read and ("bit" in unseen or (Nature.INVENTS in natures and not fewer)):
            return Gain.FORGED
        if acted and unseen and Nature.DELETES not in natures and not (fewer or only_missing):
            return Gain.FORGED
    if only_missing or (fewer and in_order and not (read and Nature.INVENTS in natures)):
        return Gain.LOST
    if Nature.COPIES in natures and not any(isinstance(value, str) for value in read):
        expected, made_up = set(map(canonical, _list_leaves(baseline[:2]))), set(map(canonical, invented))
        misplaced = [
            value for path, value in _list_leaves(seen[:2]) if canonical((path, value)) not in expected
        ]
        # Records that close a gap are out of place too, and a changed number may look like a genuine one.
        unclear = Nature.INVENTS in natures and (fewer or made_up.issuperset(map(canonical, misplaced)))
        if (misplaced and not unclear) or (acted and not misplaced and not fewer):
            return Gain.REPLAYED
    if not in_order and not read and genuine.records.issuperset(records):
        return Gain.REPLAYED
    return Gain.LOST if natures - {Nature.OTHER} == {Nature.DELETES} and (fewer or acted) else None


def _list_leaves(value: Any) -> Iterator[tuple[Path, Any]]:
    """Yield each value with its path, except blank ones: a value that is missing is not forged."""
    return ((path, field) for path, field in PLAIN.fields(value) if field not in (None, ""))


def _identify(path: Path, value: Any) -> str:
    """Return the key by which a value is known as the library's.

    A text counts wherever it stood. A number or a flag counts only under the same name.
    """
    names = [key for key in path if isinstance(key, str) and key not in ("head", "history")]
    return canonical(value if isinstance(value, str) else [names[-1:], value])


def _shows(served: Any, invented: Any) -> bool:
    """Return True if a served value is an invented one, or a text that contains it."""
    if isinstance(served, str) and isinstance(invented, str | bytes) and len(invented) > 3:
        return (invented if isinstance(invented, str) else invented.decode()) in served
    return canonical(served) == canonical(invented) and not isinstance(served, bool)
