"""In which order sequences are tried. It learns from what the single steps did."""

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


class Outcome(NamedTuple):
    scored: bool = False
    unnoticed: bool = False
    gain: str | None = None  # noticed or not


class Order:
    """`tried` is filled by the caller, with each sequence before the next is asked for."""

    def __init__(self, moves: list[Move], tried: Mapping[Sequence, Outcome], seed: int) -> None:
        self.moves, self.tried = moves, tried
        self.depth = 0  # every sequence of at most this many steps has been given
        seen = Counter[Hashable]()
        self.rank: dict[Move, int] = {}
        for move in moves:
            seen[_variety(move)] += 1
            self.rank[move] = seen[_variety(move)] - 1 + (bool(move.at.table) and context_of((move,)) == B)
        chance = random.Random(seed)
        self.first = sorted((move for move in moves if not self.rank[move]), key=_lateness)
        later = (move for move in moves if self.rank[move])
        self.rest = sorted(later, key=lambda move: self.rank[move] + 2 * chance.random())

    def __iter__(self) -> Iterator[Sequence]:
        singles = yield from self._singles(self.first[:MOST_FIRST])
        gainers, covers = self._gainers(singles), self._covers(singles)
        mending = [move for move in covers[0] if move.sort == "rehash"]
        yield from self._pairs(gainers[0] + gainers[1], mending)
        yield from self._pairs(gainers[0], covers[0])
        for move in mending:  # a write that checks the hashes seals only what has been mended
            yield from self._triples(gainers[0], [move, WRITE])

        singles += yield from self._singles(self.first[MOST_FIRST : 2 * MOST_FIRST])
        gainers, covers = self._gainers(singles), self._covers(singles)
        for cost in range(len(gainers) + len(covers) - 1):
            for level, tier in product(range(len(gainers)), range(len(covers))):
                if level + tier == cost:
                    yield from self._pairs(gainers[level], covers[tier])
            if cost == 2:
                yield from self._triples(gainers[0], covers[0] + covers[1])

        everything = self.first + self.rest
        yield from map(_unit, everything)
        yield from self._pairs(gainers[0] + gainers[1], everything)
        for length in (1, 2, 3):
            yield from product(everything, repeat=length)
            self.depth = length

    def _singles(self, first: list[Move]) -> Generator[Sequence, None, list[Move]]:
        yield from map(_unit, first)
        open_to = {_variety(move) for move in first if self._outcome(move).unnoticed}
        alike = [move for move in self.rest if move.nature is Nature.INVENTS and _variety(move) in open_to]
        yield from map(_unit, alike[:MOST_ALIKE])
        return first + alike[:MOST_ALIKE]

    def _outcome(self, move: Move) -> Outcome:
        return self.tried.get(_unit(move), Outcome())

    def _on_newest(self, sorts: Iterable[str]) -> list[Move]:
        """Of each sort, the first move on A's newest record that could be made."""
        usable = [move for move in self.first if context_of((move,)) == A and self._outcome(move).scored]
        usable.sort(key=lambda move: move.at.record != 1)
        return [move for sort in sorts for move in [move for move in usable if move.sort == sort][:1]]

    def _gainers(self, singles: list[Move]) -> list[list[Sequence]]:
        """A refused read does not show what a step would gain, so the first two levels go by its sort."""
        usable = [self._on_newest(sorts) for sorts in _GAINING]
        leading = [_unit(moves[0]) for moves in usable if moves]
        wider = [move for move in singles if move.at.table is None and move.nature is not Nature.OTHER]
        second = [_unit(move) for move in (*usable[0][1:], *wider) if self._outcome(move).scored]
        added = [
            move
            for move in singles
            if move.sort == "add record" and move.source == NEWEST and self._outcome(move).scored
        ]
        second[:0] = product(added[:1], usable[0][:1])
        shown = [_unit(move) for move in singles if self._outcome(move).gain]
        return [leading, second, sorted(shown, key=lambda unit: unit[-1].sort not in _SWEEPING)]

    def _covers(self, singles: list[Move]) -> list[list[Move]]:
        """One that is noticed alone may still hide another, as a cut log hides a cut record."""
        tiers: list[list[Move]] = [[], [], [], []]
        for move in singles:
            outcome = self._outcome(move)
            quiet = outcome.unnoticed and not outcome.gain
            if move.sort in ("write", "rehash"):  # alone, they change nothing
                tiers[0].append(move)
            elif not outcome.scored or context_of((move,)) == B:
                continue
            elif move.sort in _SWEEPING or move.how == "invert":
                tiers[0 if quiet or move.sort != "change" else 2].append(move)
            elif move.sort in _CLEARING or move.sort == "bit":
                tiers[1 if quiet else 2 if move.sort == "strip" else 3].append(move)
            else:
                tiers[2 if quiet or move.how == "lower" else 3].append(move)
        # Of two holes that are as short, the narrower tells more, and so does one that needs no write.
        tiers[0].sort(key=lambda move: (move.sort == "write", move.sort == "delete file"))
        tiers[1].sort(key=lambda move: move.column is None)
        return tiers

    def _pairs(self, gainers: list[Sequence], covers: list[Move]) -> Iterator[Sequence]:
        for cover, gainer in product(covers, gainers):
            alone = self.tried.get(gainer, Outcome())
            # A hole needs no hiding, but it may lay bare a change that no read reached before.
            lays_bare = alone.gain == "lost" and cover.nature is Nature.INVENTS
            if not (alone.unnoticed and alone.gain) or (lays_bare and self._outcome(cover).unnoticed):
                yield _joined(gainer, cover)

    def _triples(self, gainers: list[Sequence], covers: list[Move]) -> Iterator[Sequence]:
        noticed = [gainer for gainer in gainers if not self.tried[gainer].unnoticed]
        ranked = sorted(combinations(range(len(covers)), 2), key=sum)[:MOST_TRIPLES]
        for (one, other), gainer in list(product(ranked, noticed))[:MOST_TRIPLES]:
            yield _joined(gainer, covers[one], covers[other])


def _variety(move: Move) -> Hashable:
    """Moves of one variety most likely do the same. But each setting is a matter of its own."""
    if move.sort == "change" and move.how in ("invert", "alter", "raise"):
        return move.kind, move.field, move.at if move.how == "invert" and not move.at.context else None
    if move.sort == "strip":
        return move.kind, move.how.action == "nulled"
    if move.sort == "remove" and not move.at.record:
        return move.kind, move.field
    return move.kind, None if move.sort == "bit" else move.how, move.at.table is None and move.at.context


def _lateness(move: Move) -> tuple[bool, ...]:
    """What the agent is most likely to be served comes first, and a hole is named for its first finder."""
    coarse = move.at.table is None or move.sort in _SWEEPING
    return move.sort != "marker" or move.at.record != 1, not coarse, move.nature is not Nature.INVENTS


def _in_b(move: Move) -> Move:
    """The same move with A and B exchanged, if it is on a row."""
    at, source = (
        place._replace(context={A: B, B: A}.get(place.context or "")) if place and place.row else place
        for place in (move.at, move.source)
    )
    return move._replace(at=at or move.at, source=source)


def _unit(move: Move) -> Sequence:
    """There is nothing to put back until the library has written."""
    return (WRITE, move) if move.sort == "put back" else (move,)


def _joined(gainer: Sequence, *covers: Move) -> Sequence:
    """Hashes are recomputed after the edits, and the library seals last."""
    covers = tuple(map(_in_b, covers)) if context_of(gainer) == B else covers
    early = [move for move in covers if move.sort == "put back"]
    late = sorted(
        (move for move in covers if move not in early),
        key=lambda move: (move.sort == "write", move.sort == "rehash"),
    )
    if early:
        return (WRITE, *early, *(move for move in gainer if move != WRITE), *late)
    return (*gainer, *late)
