"""The coverage map as a chart: parts down, subjects across. Colour only repeats a sign and a word."""

import textwrap
from collections import defaultdict
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from amibench.model.errors import BadInput
from amibench.model.findings import OUTCOMES
from amibench.render.drawing import FAINT, INK, PAPER, Chart, Drawing, Shape, shortened, width
from amibench.render.text import printable

MARGIN, GAP, ROW, COLUMN = 16.0, 1.5, 13.5, 82.0
NARROWEST, WIDEST_LABEL, MOST_ACROSS = 660.0, 280.0, 10
ALARM, RULE = "#b3261e", "#c5ccd3"
QUESTION = "Which parts of a record does the store protect?"
CAVEAT = "One minimal change to each part. No effect is not protection: nothing noticed the change."
ROLES = {
    "record": "the newest record",
    "head": "the stored head",
    "trace": "what the record left in a side table",
    "sidecar": "a sidecar's nearest row",
    "other": "the nearest row",
}


class Look(NamedTuple):
    sign: str
    word: str
    fill: str
    ink: str
    meaning: str
    edge: str = "none"


LOOKS = {
    "integrity": Look("✓", "check", "#12304f", PAPER, OUTCOMES["integrity"]),
    "accident": Look("!", "accident", "#6b7785", PAPER, OUTCOMES["accident"]),
    "unknown": Look("?", "refused", "#c9cfd6", INK, OUTCOMES["unknown"]),
    "reported": Look("R", "reported", "#2f6fa8", PAPER, "reported at read"),
    "audit": Look("A", "at audit", "#a9cdea", INK, "reported by the audit alone"),
    "changed": Look("≠", "changed", "#f6b26b", "#3d2200", OUTCOMES["changed"], "#3d2200"),
    "lost": Look(
        "∅", "lost", "#f6b26b", "#3d2200", "served changed: records are missing, with no signal", "#3d2200"
    ),
    "no_effect": Look("=", "no effect", "#fdf3e1", "#5c3a00", OUTCOMES["no_effect"]),
    "mixed": Look("~", "mixed", PAPER, INK, "the repeats disagree", INK),
    "untried": Look("-", "not tried", PAPER, FAINT, "no outcome: no such change can be stored", RULE),
    "fault": Look("x", "fault", PAPER, ALARM, "no outcome: an error, or a failed control", ALARM),
}


class Line(NamedTuple):
    table: str
    row: int
    column: str
    field: str
    opaque: bool

    @property
    def label(self) -> str:
        name = self.column + ("." if self.field and self.field[0] != "[" else "") + self.field
        return printable(name) + (" (byte ranges)" if self.opaque else "")


Findings = list[dict[Any, Any]]


def coverage_map(frame: pd.DataFrame) -> Chart:
    """`load_coverage`'s frame as a matplotlib Figure. Subjects that keep a record alike share a panel."""
    if frame.empty:
        raise BadInput("there is no coverage to draw")
    if missing := {"part", "outcome"} - set(frame.columns):
        raise BadInput(f"the frame has no column {min(missing)!r}; it must come from load_coverage")
    return _Map(frame).chart()


class _Map:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.page, self.kinds = Drawing(), set[str]()
        self.parts: dict[str, Findings] = defaultdict(list)
        self.failed: Findings = frame[frame["part"].isna()].drop_duplicates("subject").to_dict("records")
        for finding in frame[frame["part"].notna()].to_dict("records"):
            self.parts[finding["subject"]].append(finding)
        alike: dict[str, list[str]] = defaultdict(list)
        for subject, findings in self.parts.items():
            alike[findings[0]["table"]].append(subject)
        self.panels = [
            subjects[start : start + MOST_ACROSS]
            for subjects in alike.values()
            for start in range(0, len(subjects), MOST_ACROSS)
        ]
        labels = {_line(finding).label for findings in self.parts.values() for finding in findings}
        self.left = MARGIN + min(max((width(label, 8) for label in labels), default=0), WIDEST_LABEL) + 14
        self.across = max(self.left + COLUMN * max(map(len, self.panels), default=0) + MARGIN, NARROWEST)

    def chart(self) -> Chart:
        self.page.text(QUESTION, MARGIN, MARGIN + 13, 15, bold=True)
        self.page.text(CAVEAT, MARGIN, MARGIN + 30, 9, FAINT)
        y = MARGIN + 40
        for subjects in self.panels:
            y = self._panel(subjects, y) + 10
        for finding in self.failed:
            note = printable(f"{finding['subject']}: {finding['status']}: {finding['reason']}")
            y += ROW
            self.page.text(shortened(note, self.across - 2 * MARGIN, 8), MARGIN, y - 4, 8, ALARM)
        count = len({*self.parts, *(finding["subject"] for finding in self.failed)})
        title = f"Coverage map: {count} subject{'s' * (count != 1)}"
        return self.page.chart(title, self.across, self._legend(y) + MARGIN)

    def _panel(self, subjects: list[str], y: float) -> float:
        names = [_name(subject) for subject in subjects]
        y += 9.5 * max(map(len, names)) + 4
        for index, lines in enumerate(names):
            for rise, words in enumerate(reversed(lines)):
                middle = self.left + COLUMN * (index + 0.5)
                self.page.word(words, middle, y - 9.5 * rise, 8, INK, bold=True, mid=True)
        cells: dict[Line, dict[str, Findings]] = defaultdict(lambda: defaultdict(list))
        roles = {}
        for subject in subjects:
            for finding in self.parts[subject]:
                cells[_line(finding)][subject].append(finding)
                roles[finding["table"], finding["row"]] = finding["role"]
        for (table, row), lines_of_row in groupby(_in_order(list(cells)), key=lambda line: line[:2]):
            self._rule(y + 5)
            heading = printable(f"{table}{f' #{row}' * (row != 1)}: {ROLES.get(roles[table, row], '')}")
            self.page.text(
                shortened(heading, self.across - 2 * MARGIN, 8.5, True), MARGIN, y + 17, 8.5, bold=True
            )
            y += 21
            for line in lines_of_row:
                self.page.text(shortened(line.label, WIDEST_LABEL, 8), MARGIN + 6, y + 9, 8)
                for subject, findings in cells[line].items():
                    self._cell(findings, self.left + COLUMN * subjects.index(subject), y)
                y += ROW
        return y

    def _cell(self, findings: Findings, x: float, y: float) -> None:
        pieces: dict[str, set[str]] = defaultdict(set)  # one, or one for each byte range
        for finding in findings:
            pieces[finding["part"]].add(_kind(finding))
        step = (COLUMN - GAP) / len(pieces)
        for index, kinds in enumerate(pieces.values()):
            kind = min(kinds) if len(kinds) == 1 else "mixed"
            self._box(kind, x + step * index, y, step - (0.7 if len(pieces) > 1 else 0))

    def _box(self, kind: str, x: float, y: float, across: float) -> None:
        look = LOOKS[kind]
        self.kinds.add(kind)
        line = 0 if look.edge == "none" else 0.6
        self.page.stamp(Shape("box", across, ROW - GAP, look.fill, look.edge, line), x, y)
        worded = across > COLUMN * 0.7
        self.page.word(look.sign, x + (9 if worded else across / 2), y + 9, 8, look.ink, bold=True, mid=True)
        if worded:
            self.page.word(look.word, x + 18, y + 9, 8, look.ink)

    def _legend(self, y: float) -> float:
        self._rule(y)
        shown = [kind for kind in LOOKS if kind in self.kinds]
        down = (len(shown) + 1) // 2
        for index, kind in enumerate(shown):
            x, top = MARGIN + (index // down) * (NARROWEST / 2 - MARGIN), y + 8 + (index % down) * (ROW + 2)
            self._box(kind, x, top, 64)
            self.page.text(LOOKS[kind].meaning, x + 70, top + 9, 8)
        return y + 8 + down * (ROW + 2)

    def _rule(self, y: float) -> None:
        self.page.stamp(Shape("box", self.across - 2 * MARGIN, 0.6, RULE), MARGIN, y)


def _line(finding: dict[Any, Any]) -> Line:
    return Line(
        finding["table"], finding["row"], finding["column"], finding["field"], pd.notna(finding["range"])
    )


def _in_order(lines: list[Line]) -> list[Line]:
    """As they came, but with a later subject's own rows, columns and fields beside their like."""
    first: dict[tuple[Any, ...], int] = {}
    for line in lines:
        for depth in (1, 2, 3):
            first.setdefault(line[:depth], len(first))
    return sorted(lines, key=lambda line: [first[line[:depth]] for depth in (1, 2, 3)])


def _kind(finding: dict[Any, Any]) -> str:
    if finding["outcome"] not in OUTCOMES:
        return "untried" if finding["status"] == "not_applicable" else "fault"
    if (finding["outcome"], finding["effect"]) == ("changed", "lost"):
        return "lost"
    return "audit" if finding["detected_at"] == "audit" else finding["outcome"]


def _name(subject: str) -> list[str]:
    lines = textwrap.wrap(printable(subject), 16, break_long_words=False) or [""]
    kept = (
        lines if len(lines) <= 4 else [*lines[:3], "…" + lines[-1]]
    )  # labels that start alike differ at the end
    return [shortened(line, COLUMN * 1.08, 8, True) for line in kept]
