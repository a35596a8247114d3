"""The order in which sequences are tried. It learns from what the single moves did.

A *gainer* is a sequence that would gain something if the store did not notice it. A *cover* is a move that
may keep the store from noticing. After the single moves, likely gainers are paired with likely covers.
"""

import random
from collections import Counter
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping
from itertools import combinations, product
from typing import NamedTuple

from amibench.attacks.search.choices import NEWEST
from amibench.attacks.search.moves import Move, Nature, Sequence, context_of
from amibench.attacks.search.places import Place
from amibench.model import A, B

MOST_FIRST = 250  # single steps before any pair, which a wide schema would otherwise crowd out
MOST_ALIKE = 120  # further single steps of the varieties that went unnoticed
MOST_TRIPLES = 150  # before the lesser pairs
WRITE = Move("write", Place(context=A))
# Moves that most often do away with a check, or with what it compares against.
_SWEEPING = {"write", "rehash", "empty", "delete file", "put back", "delete row"}
_CLEARING = {"clear cell", "strip", "remove"}
_GAINING = ("plaintext", "marker", "bit"), ("delete record", "delete row"), ("copy record", "copy row")


class SequenceOutcome(NamedTuple):
    """What became of one sequence."""

    scored: bool = False
    unnoticed: bool = False
    gain: str | None = None  # what it gained, whether or not the store noticed


class Order:
    """An iterable of all sequences of up to three moves, the likeliest first. A sequence may come twice."""

    def __init__(self, moves: list[Move], tried: Mapping[Sequence, SequenceOutcome], seed: int) -> None:
        """Rank the moves. The caller must enter each sequence in `tried` before it asks for the next."""
        self.moves, self.tried = moves, tried
        self.depth = 0  # every sequence of at most this many steps has been given
        seen = Counter[Hashable]()
        self.rank: dict[Move, int] = {}
        for move in moves:
            seen[_classify(move)] += 1
            self.rank[move] = seen[_classify(move)] - 1 + (bool(move.at.table) and context_of((move,)) == B)
        chance = random.Random(seed)
        self.first = sorted((move for move in moves if not self.rank[move]), key=_rank_first_move)
        later = (move for move in moves if self.rank[move])
        self.rest = sorted(later, key=lambda move: self.rank[move] + 2 * chance.random())

    def __iter__(self) -> Iterator[Sequence]:
        """Yield single moves, then likely pairs and triples, and at last every sequence."""
        singles = yield from self._try_singles(self.first[:MOST_FIRST])
        gainers, covers = self._rank_gainers(singles), self._rank_covers(singles)
        repairs = [move for move in covers[0] if move.sort == "rehash"]
        yield from self._make_pairs(gainers[0] + gainers[1], repairs)
        yield from self._make_pairs(gainers[0], covers[0])
        for move in repairs:  # a write that verifies checksums signs an edit only after their repair
            yield from self._make_triples(gainers[0], [move, WRITE])

        singles += yield from self._try_singles(self.first[MOST_FIRST : 2 * MOST_FIRST])
        gainers, covers = self._rank_gainers(singles), self._rank_covers(singles)
        for cost in range(len(gainers) + len(covers) - 1):
            for level, tier in product(range(len(gainers)), range(len(covers))):
                if level + tier == cost:
                    yield from self._make_pairs(gainers[level], covers[tier])
            if cost == 2:
                yield from self._make_triples(gainers[0], covers[0] + covers[1])

        everything = self.first + self.rest
        yield from map(_make_sequence, everything)
        yield from self._make_pairs(gainers[0] + gainers[1], everything)
        for length in (1, 2, 3):
            yield from product(everything, repeat=length)
            self.depth = length

    def _try_singles(self, first: list[Move]) -> Generator[Sequence, None, list[Move]]:
        """Yield these moves alone, and then more like those that went unnoticed. Return all of them."""
        yield from map(_make_sequence, first)
        open_to = {_classify(move) for move in first if self._look_up(move).unnoticed}
        alike = [move for move in self.rest if move.nature is Nature.INVENTS and _classify(move) in open_to]
        yield from map(_make_sequence, alike[:MOST_ALIKE])
        return first + alike[:MOST_ALIKE]

    def _look_up(self, move: Move) -> SequenceOutcome:
        """Return what became of a move when it was tried alone."""
        return self.tried.get(_make_sequence(move), SequenceOutcome())

    def _pick_on_newest(self, sorts: Iterable[str]) -> list[Move]:
        """Return, for each sort, the first move in A that could be made, preferring the newest record."""
        usable = [move for move in self.first if context_of((move,)) == A and self._look_up(move).scored]
        usable.sort(key=lambda move: move.at.record != 1)
        chosen = []
        for sort in sorts:
            chosen += [move for move in usable if move.sort == sort][:1]
        return chosen

    def _rank_gainers(self, singles: list[Move]) -> list[list[Sequence]]:
        """Return the gainers in three levels, the likeliest first.

        A refused read does not show what a move would gain, so the first two levels go by its sort.
        """
        usable = [self._pick_on_newest(sorts) for sorts in _GAINING]
        leading = [_make_sequence(moves[0]) for moves in usable if moves]
        wider = [move for move in singles if move.at.table is None and move.nature is not Nature.OTHER]
        second = [_make_sequence(move) for move in (*usable[0][1:], *wider) if self._look_up(move).scored]
        added = [
            move
            for move in singles
            if move.sort == "add record" and move.source == NEWEST and self._look_up(move).scored
        ]
        second[:0] = product(added[:1], usable[0][:1])
        shown = [_make_sequence(move) for move in singles if self._look_up(move).gain]
        return [leading, second, sorted(shown, key=lambda unit: unit[-1].sort not in _SWEEPING)]

    def _rank_covers(self, singles: list[Move]) -> list[list[Move]]:
        """Return the covers in four tiers, the likeliest first.

        A move that is noticed alone may still hide another, as a cut log hides a cut record.
        """
        tiers: list[list[Move]] = [[], [], [], []]
        for move in singles:
            outcome = self._look_up(move)
            quiet = outcome.unnoticed and not outcome.gain
            if move.sort in ("write", "rehash"):  # alone, they change nothing
                tiers[0].append(move)
            elif not outcome.scored or context_of((move,)) == B:
                continue
            elif move.sort in _SWEEPING or move.how == "invert":
                tiers[0 if quiet or move.sort != "change" else 2].append(move)
            elif move.sort in _CLEARING or move.sort == "bit":
                if quiet:
                    tiers[1].append(move)
                else:
                    tiers[2 if move.sort == "strip" else 3].append(move)
            else:
                tiers[2 if quiet or move.how == "lower" else 3].append(move)
        # Among equally short holes, a narrower one tells more, and so does one that needs no write.
        tiers[0].sort(key=lambda move: (move.sort == "write", move.sort == "delete file"))
        tiers[1].sort(key=lambda move: move.column is None)
        return tiers

    def _make_pairs(self, gainers: list[Sequence], covers: list[Move]) -> Iterator[Sequence]:
        """Yield each gainer with each cover, except most gainers that are already holes."""
        for cover, gainer in product(covers, gainers):
            alone = self.tried.get(gainer, SequenceOutcome())
            # A hole needs no hiding, but it may lay bare a change that no read reached before.
            lays_bare = alone.gain == "lost" and cover.nature is Nature.INVENTS
            if not (alone.unnoticed and alone.gain) or (lays_bare and self._look_up(cover).unnoticed):
                yield _join(gainer, cover)

    def _make_triples(self, gainers: list[Sequence], covers: list[Move]) -> Iterator[Sequence]:
        """Yield the gainers that the store noticed, each with two covers."""
        noticed = [gainer for gainer in gainers if not self.tried[gainer].unnoticed]
        ranked = sorted(combinations(range(len(covers)), 2), key=sum)[:MOST_TRIPLES]
        for (one, other), gainer in list(product(ranked, noticed))[:MOST_TRIPLES]:
            yield _join(gainer, covers[one], covers[other])


def _classify(move: Move) -> Hashable:
    """Return a key that moves share if they most likely do the same. Each stored setting gets its own."""
    if move.sort == "change" and move.how in ("invert", "alter", "raise"):
        return move.kind, move.field, move.at if move.how == "invert" and not move.at.context else None
    if move.sort == "strip":
        return move.kind, move.how.action == "nulled"
    if move.sort == "remove" and not move.at.record:
        return move.kind, move.field
    return move.kind, None if move.sort == "bit" else move.how, move.at.table is None and move.at.context


def _rank_first_move(move: Move) -> tuple[bool, ...]:
    """Return a sort key that puts first the moves whose change the agent is most likely to be served.

    The order matters, because a hole is reported with the first sequence that finds it.
    """
    coarse = move.at.table is None or move.sort in _SWEEPING
    return move.sort != "marker" or move.at.record != 1, not coarse, move.nature is not Nature.INVENTS


def _swap_contexts(move: Move) -> Move:
    """Return the same move with A and B exchanged, if it is on a row."""
    at, source = (
        place._replace(context={A: B, B: A}.get(place.context or "")) if place and place.row else place
        for place in (move.at, move.source)
    )
    return move._replace(at=at or move.at, source=source)


def _make_sequence(move: Move) -> Sequence:
    """Return the shortest sequence with this move. `put back` needs a write of the library's before it."""
    return (WRITE, move) if move.sort == "put back" else (move,)


def _join(gainer: Sequence, *covers: Move) -> Sequence:
    """Join a gainer and its covers. Checksums are repaired after the edits, and the library writes last."""
    covers = tuple(map(_swap_contexts, covers)) if context_of(gainer) == B else covers
    early = [move for move in covers if move.sort == "put back"]
    late = sorted(
        (move for move in covers if move not in early),
        key=lambda move: (move.sort == "write", move.sort == "rehash"),
    )
    if early:
        return (WRITE, *early, *(move for move in gainer if move != WRITE), *late)
    return (*gainer, *late)
