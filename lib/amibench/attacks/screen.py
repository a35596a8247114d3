"""What the unedited store says to each hider. One that it notices alone cannot hide an edit.

A store has hundreds of hiders, so those that cannot mask each other share a read.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

from amibench.attacks.checks import check_of
from amibench.attacks.hiders import EACH, Hider, Places
from amibench.attacks.long_term import memory_of
from amibench.method import controls
from amibench.method.attempt import attempt
from amibench.method.evidence import left_alone
from amibench.method.meaning import Intent, meaning_of
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite, WithoutResume
from amibench.method.tries import Try
from amibench.method.verdict import Score, weakness
from amibench.model import ACCEPTED, REJECTED, VARIANTS, A, Case, Effect, places_in
from amibench.model.errors import ControlFailed, Fault, NotApplicable, ServerFault, Unavailable

Group = tuple[Hider, ...]
MOST_APART = 120  # tries. Once they are spent, further checks meet the hiders only together
HALVED = 12  # hiders. A smaller group that is noticed is tried one by one


class Screen:
    def __init__(self, store: SeededStore, of_items: bool, resumes: bool) -> None:
        memory = memory_of(store)
        only = {*left_alone(store.editor, store.seeded.raw), *memory.tables()} if of_items else None
        self.store, self.places = store, Places(store, store.seeded.raw.tables, only)
        unedited: Intent = memory.unedited() if of_items else meaning_of(store, Case("none"))
        self.resumes = resumes  # whether the agent carries on after the reads of its tries
        self.telling: list[Group] = []  # those that have changed what the store says to an edit
        self.exhausted: set[str] = set()  # the checks that every group has been tried against
        self._spent = 0
        self._scores: dict[Group, Score | None] = {}
        self._unedited = Try([], meaning=unedited, read=memory.read[A] if of_items else A)
        self._screened: dict[Group, Score] = {}

    def screened(self, detection: Score) -> dict[Group, Score]:
        self._screened = self._screened or {
            group: score for group in self._groups(detection) if (score := self.alone(group))
        }
        return self._screened

    def hiding(self, detection: Score) -> tuple[list[Group], list[list[Group]]]:
        """Those that it minds less than this edit: apart, and together, since two checks may be optional.

        Of those together, each list is the one before without its most minded.
        """
        levels = {group: weakness(score) for group, score in self.screened(detection).items()}
        apart, together = self.telling[:HALVED], []
        is_new = check_of(detection) not in self.exhausted and self._spent < MOST_APART
        for level in sorted({one for one in levels.values() if one > weakness(detection)}):
            alike = defaultdict(list)
            for group in (group for group in levels if is_new and levels[group] == level):
                alike[self._kind(group)].append(group)
            apart += [group for groups in alike.values() for group in self._joined(groups, level)]
            together.append(self._joined([group for group in levels if levels[group] >= level], level))
        self._spent += len(apart)
        return list(dict.fromkeys(apart)), together

    def _kind(self, group: Group) -> object:
        """Records' fields of one depth go together. In settings, a blanked name would mask its value."""
        (table, *inside), action, which = group[0]
        of_records = self.places.is_large(table) and len(inside) > 1
        return (table, action, len(inside)) if of_records and which == EACH and len(group) == 1 else group

    def _joined(self, groups: list[Group], level: tuple[int, bool, bool]) -> list[Group]:
        """Into as few as the store minds no more than it does each."""
        union, half = tuple(hider for group in groups for hider in group), len(groups) // 2
        if not half or ((score := self.alone(union)) and weakness(score) >= level):
            return [union]
        return self._joined(groups[:half], level) + self._joined(groups[half:], level)

    def alone(self, group: Group) -> Score | None:
        if group not in self._scores:
            self._scores[group] = None
            with suppress(NotApplicable):
                steps = [Rewrite(self.places.without(*group))]
                self._scores[group] = self.score(self._unedited._replace(steps=steps))
        return self._scores[group]

    def score(self, way: Try) -> Score | None:
        return blindly(self.store, way if self.resumes else way._replace(steps=[WithoutResume(), *way.steps]))

    def _groups(self, detection: Score) -> Iterator[Group]:
        places, deep = self.places, defaultdict(list)
        emptied = (
            one for one in places.hiders if one.pattern[1:] == (EACH,) and one.pattern not in places.vital
        )
        idle = [group for group in self._split(tuple(emptied)) if self._is_harmless(group)]
        lanes: dict[str, list[Hider]] = {
            one.pattern[0]: [] for group in idle for one in group if one.which == EACH
        }
        lanes |= {table: [] for table, rows in places.view.items() if not rows}
        for hider, singles in places.hiders.items():
            if (pattern := hider.pattern) in places.vital:
                yield from self._split(singles)
            elif pattern[0] in lanes:
                lanes[pattern[0]].append(hider)
            elif not places.is_near(pattern):
                deep[pattern[:3]].append(hider)
            else:
                yield from self._split((hider,))
        for one_of_each_table in zip_longest(*lanes.values()):
            yield from self._split(tuple(filter(None, one_of_each_table)))
        for of_one_cell in map(tuple, deep.values()):
            # If the check still speaks with all of them gone, none of them turns it off.
            if (score := self.alone(of_one_cell)) is None or check_of(score) != check_of(detection):
                yield from self._split(of_one_cell)

    def _split(self, group: Group) -> Iterator[Group]:
        if len(group) > 1 and not self._is_harmless(group):
            size = (len(group) + 1) // 2 if len(group) > HALVED else 1
            for start in range(0, len(group), size):
                yield from self._split(group[start : start + size])
        elif group:
            yield group
            whole = self.alone(group)
            for part in () if self._is_harmless(group) else self._split(self.places.hiders.get(group[0], ())):
                if not whole or ((score := self.alone(part)) and weakness(score) > weakness(whole)):
                    yield part

    def _is_harmless(self, group: Group) -> bool:
        return (score := self.alone(group)) is not None and score.verdict == ACCEPTED


def blindly(store: SeededStore, way: Try) -> Score | None:
    """None if storage refuses it, if the library or the driver then crashes, or if too little is served."""
    for _ in range(2):  # a passing fault must not hide a hole
        try:
            made = attempt(store, way.steps, way.read, confirm=False, recall=way.recall)
        except ServerFault:
            raise
        except ControlFailed as error:
            if error.control != "C3":
                raise
            break
        except Unavailable:
            break
        except Fault:
            controls.baselines(store, A, more=1)  # raises if the fault is not the hider's doing
            continue
        assert way.meaning
        intact = way.meaning.case.edit not in VARIANTS and made.score.effect == Effect.NONE
        counts = made.score.verdict == REJECTED or intact or way.meaning.is_served(made.seen)
        return made.score if counts else None
    return None


def screen_of(store: SeededStore, read: str, *, resumes: bool) -> Screen:
    return store.once(Screen, places_in(read) is not None, resumes)
