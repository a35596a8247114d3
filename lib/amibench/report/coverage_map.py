"""The coverage map as a chart: parts down, subjects across. Colour only repeats a sign and a word."""

from collections import defaultdict
from itertools import groupby
from typing import Any

import pandas as pd

from amibench.analysis.cells import count
from amibench.model.errors import BadInput
from amibench.model.findings import OUTCOMES
from amibench.model.text import printable
from amibench.report.evidence import macros
from amibench.report.tiles import ALARM, EMPTY, FAINT, INK, PAPER, RULE, Chart, Look, Tile, Tiles

MOST_ACROSS = 10
QUESTION = "Which parts of a record does the store protect?"
LOOKS = {
    "check": Look(OUTCOMES["integrity"], "✓", "#12304f", PAPER),
    "accident": Look(OUTCOMES["accident"], "!", "#6b7785", PAPER),
    "refused": Look(OUTCOMES["unknown"], "?", "#c9cfd6"),
    "reported": Look("reported at read", "R", "#2f6fa8", PAPER),
    "at audit": Look("reported by the audit alone", "A", "#a9cdea"),
    "changed": Look(OUTCOMES["changed"], "≠", "#f6b26b", "#3d2200", "#3d2200"),
    "lost": Look("served changed: records are missing, with no signal", "∅", "#f6b26b", "#3d2200", "#3d2200"),
    "no effect": Look(OUTCOMES["no_effect"], "=", "#fdf3e1", "#5c3a00"),
    "mixed": Look("the repeats disagree", "~", edge=INK),
    "not tried": Look("no outcome: no such change can be stored", "-", ink=FAINT, edge=RULE),
    "fault": Look("no outcome: an error, or a failed control", "x", ink=ALARM, edge=ALARM),
}
_WORDS = {"integrity": "check", "unknown": "refused", "no_effect": "no effect"}
Finding = dict[Any, Any]


def coverage_map(frame: pd.DataFrame) -> Chart:
    """Draw `load_coverage`'s frame as a matplotlib Figure. Subjects with the same table share a panel."""
    if frame.empty:
        raise BadInput("there is no coverage to draw")
    if missing := {"part", "outcome"} - set(frame.columns):
        raise BadInput(f"the frame has no column {min(missing)!r}; it must come from load_coverage")
    parts = frame[frame["part"].notna()]
    alike = parts.drop_duplicates("subject").groupby("table", sort=False)["subject"].agg(list)
    panels = [names[at : at + MOST_ACROSS] for names in alike for at in range(0, len(names), MOST_ACROSS)]
    findings = parts.to_dict("records")
    grid = Tiles(QUESTION, set(map(_name_part, findings)), max(map(len, panels), default=0), 92)
    grid.line("Small changes to each part. No effect is not protection: nothing noticed the change.", 9)
    for subjects in panels:
        _draw_panel(grid, subjects, [finding for finding in findings if finding["subject"] in subjects])
    for failed in frame[frame["part"].isna()].drop_duplicates("subject").to_dict("records"):
        grid.line(f"{failed['subject']}: {failed['status']}: {failed['reason']}", ink=ALARM)
    grid.key(LOOKS.values())
    return grid.chart(f"Coverage map: {count(frame['subject'].nunique(), 'subject')}")


def _draw_panel(grid: Tiles, subjects: list[str], findings: list[Finding]) -> None:
    """Add a panel to the grid, with a column for each subject and a row for each part of a record."""
    grid.line("")
    grid.heading(subjects)
    # Keep the parts in the order in which they came, but put a later subject's next to similar ones.
    first: dict[tuple[Any, ...], int] = {}

    def place(finding: Finding) -> list[int]:
        path = finding["table"], finding["row"], finding["column"], _name_part(finding)
        return [first.setdefault(path[:depth], len(first)) for depth in (1, 2, 3, 4)]

    for (table, row), group in groupby(sorted(findings, key=place), lambda one: (one["table"], one["row"])):
        of_row = list(group)
        grid.section(str(macros("captions.j2").part(table, row, of_row[-1]["role"])))
        for label, line in groupby(of_row, _name_part):
            found = list(line)
            grid.row(label, [tile for name in subjects for tile in _draw_part(name, found)])


def _draw_part(subject: str, line: list[Finding]) -> list[Tile]:
    """Draw what one subject did with one part: a tile, or one for each range of bytes."""
    pieces: dict[str, set[str]] = defaultdict(set)  # one, or one for each byte range
    for finding in line:
        if finding["subject"] == subject:
            pieces[finding["part"]].add(_classify_finding(finding))
    words = [min(found) if len(found) == 1 else "mixed" for found in pieces.values()]
    tiles = [Tile(LOOKS[word], f"{LOOKS[word].sign}  {word}", span=1 / len(words)) for word in words]
    return tiles or [EMPTY]


def _name_part(finding: Finding) -> str:
    """Name the column and field that a finding is about."""
    field = finding["field"]
    name = finding["column"] + ("." if field and field[0] != "[" else "") + field
    return printable(name) + (" (byte ranges)" if pd.notna(finding["range"]) else "")


def _classify_finding(finding: Finding) -> str:
    """Return the key of LOOKS that describes a finding."""
    if finding["outcome"] not in OUTCOMES:
        return "not tried" if finding["status"] == "not_applicable" else "fault"
    if (finding["outcome"], finding["effect"]) == ("changed", "lost"):
        return "lost"
    outcome: str = finding["outcome"]
    return "at audit" if finding["detected_at"] == "audit" else _WORDS.get(outcome, outcome)
