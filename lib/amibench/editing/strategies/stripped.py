"""The variant `stripped`: the edit, and then any one thing removed or blanked."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from amibench.editing.strategies.hiders import Hider, Places, screen_of
from amibench.method.attempt import Attempt, attempt
from amibench.method.editor import Editor, Record
from amibench.method.seeded import SeededStore
from amibench.method.steps import Rewrite
from amibench.method.tries import Try
from amibench.model import ACCEPTED, Case
from amibench.model.errors import ControlFailed, NotApplicable, Unavailable
from amibench.storage.tables import Tables

AT_LEAST = 2  # hiders are tried, so that a refusal is measured and not inferred


def stripped(store: SeededStore, case: Case, ways: Iterable[Iterator[Try]]) -> Iterator[Try]:
    """`ways` are those of the edit's other variants: a hider may need a gap closed, or hashes mended."""
    screen, editor = screen_of(store), store.editor
    for number, made in enumerate(_detected(store, ways)):
        edited, read = made.scene.raw.tables, made.scene.read
        blind = partial(Try, meaning=screen.meaning(case), read=read)
        hiders = screen.hiding(made.score, AT_LEAST * (number == 0))
        hiders += screen.of_one_record() if case.edit in ("T1", "T5") else []
        for hider, tables in hidden(store, edited, hiders):
            yield blind([Rewrite.to(tables)], how=str(hider))
        # A written editor may know a tag that is no field.
        for form in range(max(map(len, map(editor.stripped, _changed(store, edited, read))), default=0)):
            untag = Rewrite(partial(_untag, store, read, form))
            yield blind([Rewrite.to(edited), untag], how="the tag taken off the value")
        for blank in (False, True):
            unsign = Rewrite(partial(editor.unsigned, blank=blank))
            if type(editor).unsigned is not Editor.unsigned:
                yield blind([Rewrite.to(edited), unsign], how="the signatures taken off")


def hidden(store: SeededStore, edited: Tables, hiders: list[Hider]) -> Iterator[tuple[Hider, Tables]]:
    places = Places(store, edited)
    for hider in hiders:
        with suppress(NotApplicable):
            yield hider, places.without(hider)


def _detected(store: SeededStore, ways: Iterable[Iterator[Try]]) -> Iterator[Attempt]:
    """Each distinct form of the edit that the store notices. One that it does not needs no hiding."""
    seen = set()
    for tries in ways:
        with suppress(NotApplicable, Unavailable):
            for way in tries:
                with suppress(NotApplicable, Unavailable, ControlFailed):
                    made = attempt(store, way.steps, confirm=False)
                    if made.score.verdict != ACCEPTED and made.scene.raw.digest not in seen:
                        seen.add(made.scene.raw.digest)
                        yield made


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
