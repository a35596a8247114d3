"""The verdict matrix as a chart. Every fact in it is a word or a shape; colour only repeats it."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import groupby, product
from typing import NamedTuple

import pandas as pd

from amibench.analysis.claims import AGREES, ANOTHER_VERSION, DIFFERS, NO_CLAIM, NO_VERDICT, comparison
from amibench.analysis.grid import CAVEAT, EFFECTS, KINDS, ROLES, SHORT, Cell, Grid, Row, count
from amibench.model import EDITS, Case
from amibench.model.errors import BadInput, choose
from amibench.render.drawing import FAINT, INK, PAPER, Chart, Drawing, Shape, shortened, width

MARGIN, GAP, ROW, LINE = 16.0, 2.0, 27.0, 15.0
NARROWEST, WIDEST_LABEL, KEY_COLUMN = 740.0, 340.0, 245.0
ALARM, RULE = "#b3261e", "#c5ccd3"
QUESTION = "When its stored memory is edited, does the store notice?"


class Look(NamedTuple):
    fill: str
    ink: str
    short: str
    edge: str = "none"


# The more a store noticed, the darker its cell.
LOOKS = {
    "rejected": Look("#12304f", PAPER, "REJ"),
    "read": Look("#2f6fa8", PAPER, "REP"),
    "audit": Look("#a9cdea", INK, "AUD"),
    "accepted": Look("#fdeccf", "#5c3a00", "ACC"),
    "mixed": Look(PAPER, INK, "MIX", INK),
    "fault": Look(PAPER, ALARM, "", ALARM),
    "blank": Look(PAPER, FAINT, "", RULE),
}
VERBS = {AGREES: "agrees with", DIFFERS: "differs from"}
COUNTED = {
    AGREES: "agree",
    DIFFERS: "differ",
    NO_CLAIM: "new",
    ANOTHER_VERSION: "another version",
    NO_VERDICT: "no verdict",
}
Key = tuple[Callable[[float, float], object], str]


def matrix(frame: pd.DataFrame, variants: str = "standard") -> Chart:
    """The verdicts of `load`'s frame as a matplotlib Figure: subjects down, edits across.
    With `variants="all"`, a column for each edit and variant."""
    everything = choose("variants", variants, ("standard", "all")) == "all"
    if frame.empty:
        raise BadInput("there are no results to draw")
    return Matrix(Grid(frame, comparison(frame)), everything).chart()


class Matrix:
    def __init__(self, grid: Grid, everything: bool = False) -> None:
        self.grid, self.compact, self.page = grid, everything, Drawing()
        self.cases = [case for case in grid.cases if everything or case.variant == "standard"] or grid.cases
        self.shown = [row.cells[case] for row in grid.rows for case in self.cases if case in row.cells]
        self.column = 42.0 if everything else 70.0
        widest = max(max(width(name, 8.5, True), width(rest, 8)) for name, rest in map(_label, grid.rows))
        self.left = MARGIN + min(widest, WIDEST_LABEL) + 10
        self.places: dict[Case, float] = {}
        x = self.left
        for _, cases in groupby(self.cases, key=lambda case: case.edit):
            for case in cases:
                self.places[case], x = x, x + self.column
            x += 5 if everything else 0
        self.across = max(max(self.places.values()) + self.column - GAP + MARGIN, NARROWEST)

    def chart(self) -> Chart:
        self.page.text(QUESTION, MARGIN, MARGIN + 13, 15, bold=True)
        self.page.text(self._counts(), MARGIN, MARGIN + 30, 9, FAINT)
        y = self._heading(MARGIN + 44)
        for role, rows in self.grid.groups.items():
            self.page.stamp(Shape("box", self.across - 2 * MARGIN, 0.6, RULE), MARGIN, y + 4)
            self.page.word(ROLES[role].upper(), MARGIN, y + 16, 8, FAINT, bold=True)
            y += 22
            for row in rows:
                self._row(row, y)
                y += ROW
        y = self._legend(y + 14)
        caveat = f"{CAVEAT}: most stores claim no integrity, and the editor can already write to the storage."
        self.page.text(caveat, MARGIN, y + 12, 8, FAINT)
        title = f"Verdict matrix: {count(len(self.grid.rows), 'subject')}, "
        title += count(len(self.cases), "variant" if self.compact else "edit")
        return self.page.chart(title, self.across, y + 12 + MARGIN)

    def _counts(self) -> str:
        if self.compact:
            others = [cell for cell in self.shown if cell.scored and cell.case.variant != "standard"]
            departing = sum(cell.departs for cell in others)
            return (
                f"Every variant of each edit. Verdicts unlike the standard one: {departing} of {len(others)}."
            )
        found = Counter(cell.agreement for cell in self.shown)
        counts = [f"{words} {found[name]}" for name, words in COUNTED.items() if found[name] or name in VERBS]
        return f"Standard variants. Cells against published claims: {', '.join(counts)}."

    def _heading(self, y: float) -> float:
        word = self.page.word
        for edit, group in groupby(self.cases, key=lambda case: case.edit):
            cases = list(group)
            start, span = self.places[cases[0]], len(cases) * self.column - GAP
            word(edit, start + span / 2, y + 11, 11, INK, bold=True, mid=True)
            size = 7 if self.compact and len(cases) == 1 else 8.5
            words = EDITS.get(edit, "").split() if span < 100 else [EDITS.get(edit, "")]
            for line, text in enumerate(words):
                word(text, start + span / 2, y + 22 + 10 * line, size, INK, mid=True)
            for case in cases if self.compact else ():
                lines = textwrap.wrap(case.variant, 10)[:2]
                for line, text in enumerate(reversed(lines)):
                    middle = self.places[case] + (self.column - GAP) / 2
                    word(text, middle, y + 46 - 8 * line, 7.5, FAINT, mid=True)
        return y + (48 if self.compact else 35)

    def _row(self, row: Row, y: float) -> None:
        name, rest = _label(row)
        self.page.text(
            shortened(name, WIDEST_LABEL, 8.5, True), MARGIN, y + (11 if rest else 16), 8.5, bold=True
        )
        if rest:
            self.page.text(shortened(rest, WIDEST_LABEL, 8), MARGIN, y + 21.5, 8, FAINT)
        for case in self.cases:
            if case in row.cells:
                self._cell(row.cells[case], self.places[case], y)

    def _cell(self, cell: Cell, x: float, y: float) -> None:
        look, across, down = LOOKS[cell.kind], self.column - GAP, ROW - GAP
        self._box(cell.kind, x, y, across, down)
        verdict, detail = _words(cell, self.compact)
        self.page.word(verdict, x + 4, y + 11, 8.3, look.ink, bold=cell.kind not in ("blank", "fault"))
        self.page.word(detail, x + 4, y + 21, 7.2, look.ink)
        if cell.claim and cell.mark:
            self._claim(cell.agreement, cell.claim.by_draft, look, x + across - 7.5, y + 8)
            if cell.agreement == DIFFERS:
                self.page.stamp(Shape("box", across, down, edge=ALARM, line=2), x, y, layer=2)
        if cell.departs if self.compact else cell.departing:
            self.page.stamp(Shape("corner", 8, 8, look.ink), x + across - 1.5, y + down - 1.5, layer=2)

    def _box(self, kind: str, x: float, y: float, across: float, down: float) -> None:
        look = LOOKS[kind]
        dashed = kind in ("blank", "fault")
        line = 0 if look.edge == "none" else 0.7
        self.page.stamp(Shape("box", across, down, look.fill, look.edge, line, dashed=dashed), x, y)

    def _claim(self, agreement: str, by_draft: bool, look: Look, x: float, y: float) -> None:
        if by_draft:
            self.page.stamp(Shape("disc", 10, 10, look.ink), x, y, layer=2)
        sign, ink = "✓" if agreement == AGREES else "≠", look.fill if by_draft else look.ink
        self.page.word(sign, x, y + 3, 9, ink, bold=True, mid=True)

    def _legend(self, top: float) -> float:
        """It explains only what the chart holds."""
        self.page.stamp(Shape("box", self.across - 2 * MARGIN, 0.6, RULE), MARGIN, top - 6)
        effects = {cell.effect for cell in self.shown}
        columns: dict[str, list[Key]] = {
            "VERDICT": [
                (self._swatch(kind), meaning)
                for kind, meaning in KINDS.items()
                if any(cell.kind == kind for cell in self.shown)
            ],
            "EFFECT ON THE AGENT": [
                (lambda x, y: None, f"{effect}: {meaning}")
                for effect, meaning in EFFECTS.items()
                if effect in effects
            ],
            "MARKS": self._marks(),
        }
        x = MARGIN
        for heading, keys in columns.items():
            indent = {"VERDICT": 29, "MARKS": 16}.get(heading, 0)
            for line, (sample, meaning) in enumerate(keys, 1):
                sample(x, top + 8 + LINE * line)
                self.page.text(meaning, x + indent, top + 8 + LINE * line, 8)
            if keys:
                self.page.word(heading, x, top + 8, 8, FAINT, bold=True)
                x += KEY_COLUMN
        return top + 16 + LINE * max(map(len, columns.values()))

    def _swatch(self, kind: str) -> Callable[[float, float], None]:
        def draw(x: float, y: float) -> None:
            self._box(kind, x, y - 9, 24, 12)
            if self.compact:
                self.page.word(LOOKS[kind].short, x + 12, y - 0.3, 7.2, LOOKS[kind].ink, bold=True, mid=True)

        return draw

    def _marks(self) -> list[Key]:
        def claim(agreement: str, by_draft: bool) -> Callable[[float, float], None]:
            return lambda x, y: self._claim(agreement, by_draft, LOOKS["mixed"], x + 5, y - 3)

        def corner(x: float, y: float) -> None:
            self.page.stamp(Shape("corner", 8, 8, INK), x + 9, y + 1)

        sources = defaultdict(set)
        for cell in self.shown:
            if cell.claim and cell.mark:
                sources[cell.agreement, cell.claim.by_draft].add(cell.claim.short)
        keys: list[Key] = []
        for agreement, by_draft in product(VERBS, (True, False)):
            if names := sources[agreement, by_draft]:
                whose = "draft's own claim" if by_draft else " or ".join(sorted(names))
                keys.append((claim(agreement, by_draft), f"{VERBS[agreement]} the {whose}"))
        if any(cell.departs if self.compact else cell.departing for cell in self.shown):
            other = (
                "not the standard variant's verdict"
                if self.compact
                else "another variant gets another verdict"
            )
            keys.append((corner, other))
        return keys


def _label(row: Row) -> tuple[str, str]:
    """Two lines: the store, and what tells its subjects apart."""
    name, _, rest = row.subject.partition(" ")
    if name.rstrip(",:") == row.store:
        return name.rstrip(",:"), rest
    if width(row.subject, 8.5, True) <= WIDEST_LABEL / 2:
        return row.subject, ""
    name = textwrap.wrap(row.subject, 28, drop_whitespace=False, replace_whitespace=False, expand_tabs=False)[
        0
    ]
    return name.rstrip(), row.subject[len(name) :].lstrip()


def _words(cell: Cell, compact: bool) -> tuple[str, str]:
    if cell.kind == "mixed":
        both = "/".join(outcome[:3] for outcome in cell.outcomes[:2])
        return "MIX" if compact else "MIXED", both + "…" * (len(cell.outcomes) > 2)
    if not cell.scored:
        return SHORT.get(cell.outcome, cell.outcome[:8]), "failed" * (cell.outcome == "control_failed")
    if compact:
        return LOOKS[cell.kind].short, cell.detail.rpartition(" ")[2]
    return cell.outcome, cell.detail
