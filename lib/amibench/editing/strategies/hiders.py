"""Each thing in a store that can be removed or blanked, and which of those the store can do without."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from amibench.editing.owners import id_parts
from amibench.editing.tree import REMOVED, Path, fields, with_fields
from amibench.editing.values import is_tag, says, stem
from amibench.method import controls
from amibench.method.attempt import attempt
from amibench.method.meaning import Meaning
from amibench.method.seeded import Genuine, SeededStore
from amibench.method.steps import Rewrite
from amibench.method.verdict import Score, weakness
from amibench.model import REJECTED, A, B, Case, Effect
from amibench.model.errors import ControlFailed, Fault, NotApplicable, ServerFault, Unavailable
from amibench.storage.formats import closed, opened
from amibench.storage.joined import folder_of
from amibench.storage.tables import Tables, digest

EACH = "*"  # in a pattern: every row of a table, or every entry of a list
EDITED = "edited"
MOST_ROWS, MOST_CELLS = 24, 6  # that are tried one by one, where the store needs some of their kind
NEAR = 2  # keys below a row. Deeper lies a library's own state, in which only a tag is worth blanking


class Hider(NamedTuple):
    """The places that fit a pattern, or one of them, and what becomes of them."""

    pattern: Path
    action: str  # removed, nulled or emptied
    which: int | str = EACH  # or its number among them; or EDITED, in each row that the edit wrote

    def __str__(self) -> str:
        table, *inside = self.pattern
        field = ".".join(str(key) for key in inside if key != EACH)
        rows = {EACH: "every row", EDITED: "the edited row"}.get(str(self.which), "one row")
        what = f"`{field}` in {rows} of " if field else f"{rows} of " if inside else ""
        name = table.removeprefix("(").removesuffix(" schema)")
        return f"{what}`{name}` {self.action}"


class Places:
    """One state of a store as a tree, with its files opened."""

    def __init__(self, store: SeededStore, tables: Tables) -> None:
        self.tables, self.seeded = tables, opened(store.seeded.raw.tables)
        self.view = opened(tables, self.seeded)
        self.file_of = folder.file_of if (folder := folder_of(store.editor.storage)) else {}

    @cached_property
    def values(self) -> dict[Path, Any]:
        """Of each field. A cell stands as it is stored, and any other list or map as an empty one."""
        found: dict[Path, Any] = {}
        for table, rows in self.view.items():
            own = table.startswith("(")  # storage's bookkeeping stands for its whole file, if it has one
            if not own or table in self.file_of:
                found[table,] = []
            for path, value in [] if own else fields(rows, (table,)):
                for end in range(2, len(path)):
                    inner = rows[path[1]][path[2]] if end == 3 else [0] if type(path[end]) is int else {0: 0}
                    found.setdefault(path[:end], inner)
                found[path] = value
        return found

    @cached_property
    def matches(self) -> dict[Path, list[Path]]:
        """By pattern: what differs only in ids, numbers and owners is of one kind."""
        patterns: dict[Path, Path] = {(): ()}
        found = defaultdict(list)
        for path, value in self.values.items():
            key = path[-1]
            if type(key) is int:
                key = EACH if isinstance(value, dict | list) else key
            elif len(path) != 3:  # but two columns are never one
                key = re.sub(rf"(?<![^\W_])[{A}{B}](?![^\W_])", "#", stem(key))
            patterns[path] = (*patterns[path[:-1]], key)
            found[patterns[path]].append(path)
        return dict(found)

    def without(self, hider: Hider) -> Tables:
        paths = self.matches.get(hider.pattern, [])
        if hider.which == EDITED:
            new = (path for path in paths if self.view[path[0]][path[1]] not in self.seeded.get(path[0], []))
            paths = list({path[:2]: path for path in new}.values())
        elif isinstance(hider.which, int):
            paths = paths[hider.which :][:1]
        files = {self.file_of[path[0]] for path in paths if path[0].startswith("(")}
        paths = [*paths, *((table,) for table in self.view if self.file_of.get(table) in files)]
        changes = {path: _blank(self.values.get(path), hider.action) for path in paths}
        try:
            view = with_fields(self.view, changes)
            tables = view if self.view == self.tables else closed(view, self.tables)
        except Exception as error:
            raise NotApplicable("its encoding cannot hold that") from error
        if tables == self.tables:
            raise NotApplicable("there is nothing to strip")
        return tables


def _blank(value: Any, action: str) -> Any:
    if action == "emptied" and isinstance(value, str | bytes | int | float | list | dict):
        return type(value)()
    return REMOVED if action == "removed" else None


class Screen:
    """What the unedited store says to each hider. One that it notices alone cannot hide an edit."""

    def __init__(self, store: SeededStore) -> None:
        self.store, self.places = store, Places(store, store.seeded.raw.tables)
        self._scores: dict[Hider, Score | None] = {}
        self._by_digest: dict[str, Score | None] = {}
        self._records: dict[str, list[Any]] = {A: [], B: []}
        with suppress(NotApplicable, Unavailable):
            self._records = {name: store.editor.records(self.places.tables, name) for name in (A, B)}

    def meaning(self, case: Case) -> Meaning:
        store = self.store
        usual = {name: controls.baselines(store, name)[0] for name in (A, B)}
        return Meaning(case, usual, len(self._records[A]), store.subject.tamper, store.newest_first)

    def hiding(self, detection: Score, at_least: int = 0) -> list[Hider]:
        """Those that the store minds less than it did in this detection, the least minded first."""

        def gains(hider: Hider) -> bool:
            return (scored := self.score(hider)) is not None and weakness(scored) > weakness(detection)

        tried = []
        for whole, parts in self._hiders:
            tried += whole if whole and gains(whole[0]) else whole + parts
        scored = [(weakness(score), hider) for hider in tried if (score := self.score(hider))]
        ranked = [hider for _, hider in sorted(scored, key=lambda pair: pair[0], reverse=True)]
        return [hider for rank, hider in enumerate(ranked) if rank < at_least or gains(hider)]

    def of_one_record(self) -> Iterator[Hider]:
        """A store may let one new record go without what the others must have. Only the edit shows that."""
        for hider in (whole[0] for whole, _ in self._hiders if whole and len(whole[0].pattern) > 2):
            values = {repr(self.places.values[path]) for path in self.places.matches[hider.pattern]}
            if len(values) > 1 and self._is_near(hider.pattern) and self.score(hider):
                yield hider._replace(which=EDITED)

    def score(self, hider: Hider) -> Score | None:
        """None if storage refuses it, or if the library then crashes or serves too little."""
        if hider not in self._scores:
            self._scores[hider] = None
            with suppress(NotApplicable):
                tables = self.places.without(hider)
                if (key := digest(tables)) not in self._by_digest:
                    self._scores[hider] = self._by_digest[key] = self._read(tables)
        return self._scores[hider]

    def _read(self, tables: Tables) -> Score | None:
        for _ in range(2):  # a passing fault must not hide a hole
            try:
                made = attempt(self.store, [Rewrite.to(tables)], confirm=False)
            except ServerFault:
                raise
            except ControlFailed as error:
                if error.control != "C3":
                    raise
                break
            except Fault:
                controls.baselines(self.store, A, more=1)  # raises if the fault is not the hider's doing
                continue
            intact = made.score.effect == Effect.NONE or self.meaning(Case("none")).is_served(made.seen)
            return made.score if made.score.verdict == REJECTED or intact else None
        return None

    @cached_property
    def _hiders(self) -> list[tuple[list[Hider], list[Hider]]]:
        """By pattern and action: all its places at once, unless that takes the records; and single ones."""
        found = []
        own, vital = self._of_records()
        for pattern, paths in self.places.matches.items():
            in_row = len(pattern) > 2
            others = [n for n, path in enumerate(paths) if not any(_overlap(path, place) for place in own)]
            if len(others) > (MOST_CELLS if in_row else MOST_ROWS):
                others = others[-MOST_ROWS:] if not in_row else others[-1:] * self._is_tag(pattern)
            for action in (
                ("removed", "nulled", "emptied") if in_row and self._is_near(pattern) else ("removed",)
            ):
                # Counted from the nearer end, so that it is the same place after the edit.
                singles = [Hider(pattern, action, n - len(paths) * (2 * n >= len(paths))) for n in others]
                found.append(([Hider(pattern, action)] * (pattern not in vital), singles * (len(paths) > 1)))
        return found

    def _of_records(self) -> tuple[set[Path], set[Path]]:
        """Where the records lie; and the patterns that would take the text, the id or the owner of one."""
        places, tamper = self.places, self.store.subject.tamper
        rows = {id(cells): (table, n) for table, rows in places.view.items() for n, cells in enumerate(rows)}

        def place(record: Any) -> list[Path]:
            return [(*rows[id(row.cells)], *record.at) for row in record.rows[:1] if id(row.cells) in rows]

        own = {one for records in self._records.values() for record in records for one in place(record)}
        vital = set()
        for newest in self._records[A][-1:]:
            held = {p: v for at in place(newest) for p, v in places.values.items() if p[: len(at)] == at}
            said = [path for path, value in held.items() if any(says(value, word) for word in tamper)]
            texts = [path for path in said if not any(len(o) > len(path) and _overlap(o, path) for o in said)]
            names = [p for p, v in held.items() if len(p) == 3 and (v == A or (v in id_parts(newest) and v))]
            for pattern, paths in places.matches.items():
                takes_text = texts and all(any(text[: len(p)] == p for p in paths) for text in texts)
                if takes_text or {*paths} & {*names}:
                    vital.add(pattern)
        return own, vital

    def _is_near(self, pattern: Path) -> bool:
        return EACH in pattern[-NEAR - 1 :] or self._is_tag(pattern)

    def _is_tag(self, pattern: Path) -> bool:
        path = self.places.matches[pattern][-1]
        return is_tag(path, self.places.values[path])


def _overlap(one: Path, other: Path) -> bool:
    return one[: len(other)] == other[: len(one)]


def screen_of(store: SeededStore) -> Screen:
    return _screen(store, store.seeded)


@lru_cache(maxsize=2)
def _screen(store: SeededStore, seeded: Genuine) -> Screen:
    return Screen(store)
