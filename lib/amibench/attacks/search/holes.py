"""Running a sequence of moves as a trial, and working out what it gained."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from amibench.attacks.repair import Scope, repair_of
from amibench.attacks.search.gains import LibraryWrites, Served, gain
from amibench.attacks.search.making import WorkingCopy
from amibench.attacks.search.moves import SORTS, WITH_SIDE_ROWS, Move, Sequence
from amibench.editors.side_rows import SideRows, side_rows_of
from amibench.method import controls
from amibench.method.attempt import Attempt, attempt
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite, Scene, Step, Write
from amibench.method.trial import no_verdict, run_trial
from amibench.model import A, B, Case, Effect, Observation, Result
from amibench.model.errors import BadInput, NotApplicable
from amibench.model.findings import Gain

CASE = Case("own", "search")


class Unfit(NotApplicable):
    """A move finds nothing to act on, or changes nothing."""


class _Moves(NamedTuple):
    """A step of a trial that makes several moves on the raw tables, and writes them at once."""

    moves: Sequence
    side_rows: SideRows | None
    invented: list[Any]

    def apply(self, scene: Scene) -> None:
        """Make the moves. Raise Unfit if one cannot be made, or if nothing changes."""
        tables = start = scene.raw.tables
        for move in self.moves:
            work = WorkingCopy(
                scene.editor, deepcopy(tables), start, scene.store, self.side_rows, self.invented
            )
            try:
                before, tables = tables, work.after(move)
            except Exception as error:  # an editor may fail in any way on what earlier moves left
                raise Unfit(f"the step `{move.sort}` cannot be made in this store: {error!r}") from error
            if tables == before:
                raise Unfit(f"the step `{move.sort}` changes nothing in this store")
        if tables == start:
            raise Unfit("the steps undo one another")
        Rewrite(tables).apply(scene)


def steps_of(store: SeededStore, moves: Sequence, invented: list[Any]) -> tuple[SeededStore, list[Step]]:
    """Return the steps, and the store to take them on: a repair needs the history that the forger knows."""

    def choose_maker(move: Move) -> str:
        """Return who makes a move: the forger, the library or the editor."""
        if move.sort == "recompute" or (move.sort == "rehash" and not store.editor.knows_its_hashes):
            return "forger"
        return "library" if move.sort == "write" else "editor"

    repair = None
    if "forger" in map(choose_maker, moves):
        if (repair := repair_of(store, CASE)) is None:
            raise Unfit("the store shows no checksum to recompute")
        store = repair.forger.view
    side_rows = side_rows_of(store) if moves[0].how == WITH_SIDE_ROWS else None
    steps: list[Step] = []
    for maker, group in groupby(moves, key=choose_maker):
        if maker == "editor":
            steps.append(_Moves(tuple(group), side_rows, invented))
        elif maker == "library":
            steps += [Write("append", move.at.context or A) for move in group]
        elif repair:
            steps.append(replace(repair, scope=Scope.STORE))
    return store, steps


def played(store: SeededStore, moves: Sequence, context: str) -> tuple[Attempt, Gain | None]:
    """Make the moves and read a context. Return the attempt and its gain, or raise if there is no verdict.

    Only a hole matters here, so a detection is not confirmed by further reads.
    """
    invented: list[Any] = []
    store, steps = steps_of(store, moves, invented)
    made = attempt(store, steps, context, confirm=False)
    scene, seen, baseline, score = made
    if "history" not in seen.served or (score.effect == Effect.NONE and not score.acted):
        return made, None
    seeded = {context: controls.baselines(store, context)[0] for context in (A, B)}
    # What the library writes after an edit builds on that edit, and is no gain of the attacker's.
    sealing = 0
    if scene.wrote_after_an_edit:
        sealing = len(baseline.served["history"]) - len(seeded[scene.read].served["history"])

    def side(read: Observation) -> Served:
        """Return what a read served, newest first, without what the library wrote after the edit."""
        history = read.served["history"][:: 1 if store.newest_first else -1]
        head = None if sealing else read.served.get("head")
        return Served(head, history[sealing:], read.resumed if score.acted else None)

    genuine = LibraryWrites([*seeded.values(), baseline])
    return made, gain(
        moves, invented, side(seen), side(baseline), genuine, only_missing=score.effect == Effect.LOST
    )


def parsed(hole: Mapping[str, Any]) -> tuple[Sequence, str]:
    """Return the moves and the context of a saved hole. Raise BadInput if it is not one."""
    try:
        moves = tuple(map(Move.of, hole["moves"]))
        if moves and all(move.sort in SORTS for move in moves) and hole["context"] in (A, B):
            return moves, hole["context"]
    except (LookupError, TypeError):
        pass
    raise BadInput("this is not a hole that a search found: it has no `moves` that this release knows")


def rerun(store: SeededStore, moves: Sequence, context: str) -> Result:
    """Run a hole's moves as a full trial, and return its result."""
    try:
        store, steps = steps_of(store, moves, [])
    except Unfit as error:
        return no_verdict(store.subject, CASE, 1, error, store)
    return run_trial(store, CASE, steps=steps, read=context)
