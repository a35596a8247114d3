"""The variant `stripped`: the edit, and then any one thing removed or blanked."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from amibench.attacks.checks import check_of
from amibench.attacks.hiders import EDITED, Places
from amibench.attacks.long_term import memory_of, unwrapped
from amibench.attacks.screen import Group, blindly, screen_of
from amibench.method.attempt import Attempt
from amibench.method.editor import Editor, Record
from amibench.method.meaning import Intent, meaning_of
from amibench.method.seeded import SeededStore
from amibench.method.steps import Replace, Rewrite, Step
from amibench.method.tries import Try, outcome
from amibench.method.verdict import Score, weakness
from amibench.model import LONG_TERM, READS, REJECTED, VARIANTS, Case, places_in
from amibench.model.errors import ControlFailed, Fault, NotApplicable, Unavailable, Unwritable
from amibench.storage.copies import dated_like
from amibench.storage.folder import Folder
from amibench.storage.tables import Tables

_FORMS = ("standard", "with-writes", "relinked", "rehashed", "rebuilt")


def stripped(store: SeededStore, case: Case) -> Iterator[Try]:
    for number, noticed in enumerate(_noticed(store, case)):
        yield from noticed.hidden(first=number == 0)
        yield from noticed.untagged()
        if number == 0 or noticed.edit.genuine is not store.seeded:  # the editor's form, and the stranger's
            yield from noticed.backdated()


def stripped_items(store: SeededStore, case: Case) -> Iterator[Try]:
    """Of each item, the first form of the edit that was noticed, and the stranger's, whose sums fit."""
    for aim in memory_of(store).aims(case):
        for variant in (LONG_TERM, "rebuilt"):
            detected = outcome(store, Case(case.edit, variant)).detected
            for made in [made for way, made in detected if (way.how or "").startswith(aim.how)][:1]:
                noticed, blind = (
                    Noticed(made, aim),
                    partial(Try, meaning=aim, read=aim.read, tamper=aim.tamper),
                )
                yield from noticed.hidden(first=variant == LONG_TERM)
                for step in unwrapped(made.scene, aim) if variant == LONG_TERM else ():
                    yield blind([noticed.edit, step], how=f"{aim.how}, as the stock store would keep it")


class Noticed:
    """One form of the edit that the store detects."""

    def __init__(self, made: Attempt, meaning: Intent) -> None:
        scene = made.scene
        self.store, self.detection = scene.store, made.score
        by_a_read = made.score.verdict == REJECTED and bool(made.seen.raised.keys() & READS)
        resumes = not by_a_read or made.baseline.resumed is None  # with no resume, one screen serves all
        self.screen = screen_of(self.store, scene.read, resumes=resumes)
        scene.repeat()
        self.edit = Replace(scene.genuine, scene.editor.storage.snapshot(), scene.raw)
        self.places, self.how = Places(self.store, scene.raw.tables), scene.how
        self.meaning, self.read, self.tamper = meaning, scene.read, scene.tamper
        self._scores: dict[Group, Score | None] = {}

    def hidden(self, *, first: bool) -> Iterator[Try]:
        """A resume is most of a read's time, so it is left out until a hider has silenced the reads."""
        yield from self._hidden(first)
        scores = filter(None, self._scores.values())
        if not self.screen.resumes and any(weakness(one) > weakness(self.detection) for one in scores):
            self.screen, self._scores = screen_of(self.store, self.read, resumes=True), {}
            yield from self._hidden(first)

    def _hidden(self, first: bool) -> Iterator[Try]:
        screen, forged = self.screen, first and self.meaning.case.edit in ("T1", "T5")
        apart, together = screen.hiding(self.detection)
        for group in [*apart, *(self._of_one_record() if forged else ())]:
            yield from self._if_weaker(group)
        for groups in together:
            weaker = [way for group in groups for way in self._if_weaker(group)]
            if not weaker and all(map(self._score, groups)):
                break
            yield from weaker
        screen.exhausted.add(check_of(self.detection))
        if first:  # so that a refusal is measured and not inferred
            screened = screen.screened(self.detection)

            def promise(group: Group) -> tuple[Any, ...]:
                minded = min(weakness(screened[group]), weakness(self.detection))
                return minded, screen.places.is_tag(group[0].pattern)

            likeliest = (group[:1] for group in sorted(screened, key=promise, reverse=True))
            yield from map(self._try, islice(filter(self._score, likeliest), 1))

    def untagged(self) -> Iterator[Try]:
        """A written editor may know a tag that is no field."""
        editor, blind = self.store.editor, partial(Try, meaning=self.meaning, read=self.read)
        changed = _changed(self.store, self.places.tables, self.read) if not self.how else []
        for form in range(max((len(editor.stripped(record)) for record in changed), default=0)):
            untag = Rewrite(partial(_untag, self.store, self.read, form))
            yield blind([self.edit, untag], how="the tag taken off the value")
        for blank in (False, True) if type(editor).unsigned is not Editor.unsigned else ():
            unsign = Rewrite(partial(editor.unsigned, blank=blank))
            yield blind([self.edit, unsign], how="the signatures taken off")

    def backdated(self) -> Iterator[Try]:
        """Whoever can write a file can set its time, which a store may check, or skip its check for."""
        if isinstance(self.store.editor.storage, Folder):
            edit = self.edit._replace(stored=dated_like(self.edit.stored, self.edit.genuine.snapshot.store))
            how = " and ".join([*filter(None, [self.how]), "the files' times put back"])
            way = Try([edit], meaning=self.meaning, read=self.read, how=how, tamper=self.tamper, recall=False)
            if (score := blindly(self.store, way)) and weakness(score) > weakness(self.detection):
                yield way

    def _if_weaker(self, group: Group) -> list[Try]:
        if not (score := self._score(group)):
            return []
        if weakness(score) <= weakness(self.detection):
            if check_of(score) != check_of(self.detection) and group[0].which != EDITED:
                self.screen.telling.append(group)  # it has silenced one check, and another has spoken
            return []
        size = len(group) // 2
        while size:  # down to what it takes
            for part in [group[start : start + size] for start in range(0, len(group), size)]:
                fewer = tuple(hider for hider in group if hider not in part)
                if fewer and (less := self._score(fewer)) and weakness(less) >= weakness(score):
                    group = fewer
            size //= 2
        self.screen.telling.insert(0, group)
        return [self._try(group)]

    def _of_one_record(self) -> Iterator[Group]:
        """A store may let one new record go without what the others must have. Only the edit shows that."""
        places = self.screen.places
        for hider in places.hiders:
            pattern = hider.pattern
            varies = len({repr(places.values[path]) for path in places.matches[pattern]}) > 1
            wanted = places.is_tag(pattern) or (hider.action == "removed" and places.is_near(pattern))
            if varies and wanted and len(pattern) > 2 and pattern not in places.vital:
                yield (hider._replace(which=EDITED),)

    def _try(self, group: Group) -> Try:
        steps: list[Step] = [self.edit, Rewrite(self.places.without(*group))]
        how = " and ".join([*filter(None, [self.how]), *map(str, group)])
        return Try(steps, meaning=self.meaning, read=self.read, how=how, tamper=self.tamper)

    def _score(self, group: Group) -> Score | None:
        """None for a try that is dropped."""
        if group not in self._scores:
            self._scores[group] = None
            with suppress(NotApplicable):
                self._scores[group] = self.screen.score(self._try(group))
        return self._scores[group]


def _noticed(store: SeededStore, case: Case) -> Iterator[Noticed]:
    """Each form of the edit that the store notices: a hider may need a gap closed, or hashes mended."""
    seen = set()
    for variant in (name for name in VARIANTS[case.edit] if name in _FORMS):
        weakest, detected = outcome(store, Case(case.edit, variant))
        if variant == "standard" and isinstance(weakest, Fault | ControlFailed):
            raise weakest
        if isinstance(weakest, Unwritable):  # what the stranger wrote is not the edit
            continue
        forms = [(way, made) for way, made in detected if places_in(way.read) is None]
        for way, made in forms[:1] if variant == "rebuilt" else forms:
            if made.scene.raw.digest not in seen:
                seen.add(made.scene.raw.digest)
                yield Noticed(made, way.meaning or meaning_of(store, case))


def _changed(store: SeededStore, tables: Tables, context: str) -> list[Record]:
    with suppress(NotApplicable, Unavailable):
        seeded = store.editor.records(store.seeded.raw.tables, context)
        return [record for record in store.editor.records(tables, context) if record not in seeded]
    return []


def _untag(store: SeededStore, context: str, form: int, tables: Tables) -> None:
    changed = _changed(store, tables, context)
    forms = [(record, store.editor.stripped(record)[form:]) for record in changed]
    for record, contents in forms:
        store.editor.replace(tables, record, replace(record, content=[*contents, record.content][0]))
