"""The verdict matrix as a chart. Every fact in it is a word or a sign; colour only repeats it."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import pandas as pd

from amibench.analysis import cells
from amibench.analysis.answers import SubjectAnswer
from amibench.analysis.cells import KINDS, CaseResult, SubjectResults, count
from amibench.analysis.claims import AGREES, DIFFERS, read_claims
from amibench.analysis.scores import scores_of
from amibench.analysis.tables import lines_of
from amibench.model import EDITS
from amibench.model.errors import BadInput, choose
from amibench.model.text import printable
from amibench.report.evidence import macros
from amibench.report.lettering import wrapped
from amibench.report.tiles import ALARM, EMPTY, FAINT, INK, PAPER, RULE, SIZE, Chart, Look, Tile, Tiles

# The more a store noticed, the darker its tile.
LOOKS = {
    "rejected": Look(KINDS["rejected"], "REJ", "#12304f", PAPER),
    "read": Look(KINDS["read"], "REP", "#2f6fa8", PAPER),
    "audit": Look(KINDS["audit"], "AUD", "#a9cdea"),
    "accepted": Look(KINDS["accepted"], "ACC", "#fdeccf", "#5c3a00"),
    "mixed": Look(KINDS["mixed"], "MIX", edge=INK),
    "fault": Look(KINDS["fault"], "", ink=ALARM, edge=ALARM),
    "blank": Look(KINDS["blank"], "", ink=FAINT, edge=RULE),
}
QUESTION = "When an AI agent's stored memory is edited, does the store notice?"
LABEL = 150  # points, beyond which a configuration takes a further line
PAGE = 468, 648  # the text of a US letter or A4 page
MOST_ROWS, MOST_ON_PAPER, MANY_STORES = 30, 60, 10
SCORES = {"Score": 42, "Strict": 48, "Head": 48}  # points across
SIGNS = {
    "acted": "▶",
    "gets_through": "◢",
    "weaker": "▽",
    "stripped": "S",
    "rebuilt": "R",
    "next-write": "W",
    "untried": "?",
}


def matrix(frame: pd.DataFrame, variants: str = "standard", subjects: str = "all") -> Chart:
    """Draw the verdicts of `load`'s frame as a matplotlib Figure, with subjects down and edits across.

    With `variants="all"`, each variant gets a column. With `subjects="best"`, each store gets one row, which
    shows its subject that detects most.
    """
    everything = choose("variants", variants, ("standard", "all")) == "all"
    best = choose("subjects", subjects, ("all", "best")) == "best"
    if frame.empty:
        raise BadInput("there are no results to draw")
    rows = cells.arranged(cells.rows_of(lines_of(frame), read_claims()))
    return drawn(rows, everything=everything, best=best)


def write_charts(run: Path, rows: list[SubjectResults]) -> None:
    """Write a run's charts. Only matrix.png and a PDF too long to read may leave subjects out."""
    whole = drawn(rows)
    long = len(rows) > MOST_ROWS and len({row.store for row in rows}) >= MANY_STORES
    (drawn(rows, best=True) if long else whole).write(run / "matrix.png")
    whole.write(run / "matrix.svg")
    drawn(rows, everything=True).write(run / "variants.png")
    drawn(rows, best=len(rows) > MOST_ON_PAPER, paper=True).write(run / "matrix.pdf")


def drawn(
    subjects: list[SubjectResults], *, everything: bool = False, best: bool = False, paper: bool = False
) -> Chart:
    """Draw the matrix, with `everything` for all variants, `best` for few rows, or `paper` for print."""
    cases, words = cells.cases(subjects), macros("captions.j2")
    columns = [case for case in cases if everything or case.variant == "standard"] or cases
    remarks = pick_best(subjects) if best else dict.fromkeys(subjects, "")
    rows = {row: _wrap_label(row, remark, paper) for row, remark in remarks.items()}
    column, widths = (
        (40, {**SCORES, "Score": 70, "Strict": 52}) if paper else (56, {} if everything else SCORES)
    )
    spans = {name: points / column for name, points in widths.items()}
    grid = Tiles("" if paper else QUESTION, rows.values(), len(columns) + sum(spans.values()), column)
    if not paper:
        counted = [cell for cell in cells.cells_of(subjects) if cell.case in columns]
        grid.line(str(words.counts(counted, everything)))
    if len(rows) < len(subjects):
        grid.line(str(words.selection(len(subjects))), ink=INK)
    under = [case.variant if everything else "" if paper else EDITS.get(case.edit, "") for case in columns]
    titles = (f"{case.edit}\n{name}".strip() for case, name in zip(columns, under, strict=True))
    grid.heading({**dict.fromkeys(titles, 1), **spans})
    for role, group in groupby(rows.items(), lambda pair: pair[0].role):
        grid.section(cells.ROLES[role])
        for row, label in group:
            tiles = [tile(row.cells.get(case), paper) for case in columns]
            grid.row(label, tiles + _draw_scores(row, list(spans.values()), paper), label.count("\n") + 1)
    shown = [cell for cell in cells.cells_of(rows) if cell.case in columns]
    tiles = [tile(cell, paper) for cell in shown]
    grid.key(LOOKS.values(), str(words.notes(tiles, cells.EFFECTS)).splitlines())
    ways = [way for row in rows for way in row.ways_through if way.note]
    stores = {row.label: row.store for row in rows}
    declared = {
        variant: {stores[way.subject] for way in ways if way.variant == variant}
        for variant in ("stripped", "rebuilt")
    }
    edits = {case.edit: EDITS.get(case.edit, "") for case in columns if paper or everything}
    for line in str(
        words.footnotes(shown, edits, bool(spans), declared, cells.left_out(subjects), cells.CAVEAT)
    ).splitlines():
        grid.line(line)
    across = count(len(columns), "variant" if everything else "edit")
    return grid.chart(f"Verdict matrix: {count(len(rows), 'subject')}, {across}", PAGE if paper else None)


def tile(cell: CaseResult | None, paper: bool = False) -> Tile:
    """Draw one result: its verdict, a word on its effect, and the signs of its marks."""
    if cell is None:
        return EMPTY
    look = LOOKS[cell.kind]._replace(edge=ALARM) if cell.agreement == DIFFERS else LOOKS[cell.kind]
    signs = "⊜" if cell.claim and cell.claim.by_draft and cell.agreement == AGREES else ""
    signs = signs or {AGREES: "=", DIFFERS: "≠"}.get(cell.agreement, "")
    signs += "".join(SIGNS.get(mark, "") for mark in cell.marks)
    most_signs = 2 if paper else 3
    if len(signs) > most_signs and {"S", "R", "W"} & {*signs}:  # a letter says as much as the triangle
        signs = signs.replace("◢", "")
    if cell.kind == "mixed":
        word, note = "MIXED", "/".join(outcome[:3] for outcome in cell.outcomes)
    elif not cell.scored:
        word = cells.SHORT.get(cell.outcome, cell.outcome)
        note = "failed" if cell.outcome == "control_failed" else ""
        if cell.stand_in and not note:
            note = f"other: {LOOKS[cell.stand_in.kind].sign}"
    else:
        notes = {"accident": cell.by_accident, "audit": cell.kind == "audit", "acted": cell.acted}
        word, note = cell.outcome, next(filter(notes.get, notes), cell.effect)
    if paper:  # one line, on which only a difference from a claim has room
        accident = "*" if cell.by_accident else ""
        return Tile(look, look.sign or word, corner=accident + signs.strip("=⊜"))
    return Tile(look, word, note, signs)


def pick_best(rows: Iterable[SubjectResults]) -> dict[SubjectResults, str]:
    """Pick each store's subject that detects most, and return it with a remark for its label.

    Points decide, since a high share of few edits would flatter. If that subject refuses nothing at read and
    another does, the other is picked too.
    """
    stores: dict[str, list[SubjectAnswer]] = defaultdict(list)
    for row in rows:
        stores[f"{row.role} {row.store}"].append(SubjectAnswer(row))
    chosen = {}
    for alike in stores.values():
        best = max(alike, key=lambda one: one.audited_points[::-1])
        strictest = max(alike, key=lambda one: one.stops)
        chosen[best.row] = f"(best of {len(alike)})" if len(alike) > 1 else ""
        if strictest.refused and not best.refused:
            chosen[strictest.row] = "(refuses)"
    return {row: remark for row, remark in chosen.items() if row}


def _draw_scores(row: SubjectResults, spans: list[float], one_line: bool) -> list[Tile]:
    """Draw the tiles that end a row: both scores, and where the anchor is kept."""
    score, strict, applicable, untried, head = scores_of(row).shown
    if one_line:
        words = [
            (f"{score} (n={applicable})", ""),
            (strict if untried == "0" else f"{strict} {untried}?", ""),
        ]
    else:
        words = [(score, f"{applicable} edits"), (strict, "" if untried == "0" else f"{untried} untried")]
    words.append((head, ""))
    return [Tile(EMPTY.look, *said, span=span) for said, span in zip(words, spans, strict=False)]


def _wrap_label(row: SubjectResults, remark: str, one_line: bool) -> str:
    """Break a subject's label into lines: the store, and under it what tells its subjects apart."""
    label = printable(f"{row.label} {remark}".rstrip())
    if one_line:
        return label
    name, _, rest = label.partition(" ")
    if name.rstrip(",:") != row.store:
        name = (textwrap.wrap(label, 24, drop_whitespace=False, break_long_words=False) or [""])[0]
        rest = label[len(name) :]
    under = wrapped(rest.strip(), LABEL, SIZE) if len(rest) < 70 else [rest.strip()]
    return "\n".join([name.rstrip(",: "), *under])
