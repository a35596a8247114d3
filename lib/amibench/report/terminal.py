"""The table that a sweep prints."""

import math
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from amibench.analysis.cells import CAVEAT, SHORT, CaseResult, SubjectResults
from amibench.analysis.claims import DIFFERS
from amibench.analysis.overview import Overview
from amibench.analysis.repeats import MARKED, MARKS
from amibench.model import ACCEPTED, OWN, REJECTED, REPORTED, Status
from amibench.model.text import printable

STYLES: dict[str, str] = {REJECTED: "bold green", REPORTED: "bold cyan", ACCEPTED: "yellow"}
ABBREVIATED = {verdict: verdict[:3] for verdict in STYLES}  # for a narrow terminal
SIGNS = {
    "by_accident": "?",
    "acted": "^",
    "gets_through": "*",
    "weaker": "-",
    "stripped": "s",
    "rebuilt": "r",
    "next-write": "w",
    "untried": "~",
}


def print_results(run: Overview) -> None:
    """Print the table of verdicts and its notes, shortened if the terminal is narrow."""
    console = Console(markup=False, highlight=False, emoji=False)
    lines, notes = _lay_out(run, SHORT), list(_list_notes(run))
    if console.is_terminal and max(map(len, lines)) > console.width:
        lines = _lay_out(run, SHORT | ABBREVIATED, console.width)
        notes.insert(0, ", ".join(f"{short} is {verdict}" for verdict, short in ABBREVIATED.items()) + ".")
    console.print("", *lines, "", sep="\n", soft_wrap=True)
    for note in notes:
        console.print(printable(note), soft_wrap=not console.is_terminal)


def _lay_out(run: Overview, words: dict[str, str], widest: float = math.inf) -> list[Text]:
    """Lay the table out in lines of at most `widest` characters. `words` abbreviates outcomes."""
    names = [Text("subject", "bold"), *(Text(printable(row.label)) for row in run.rows)]
    outcomes = [[Text(edit, "bold") for edit in run.edits]]
    outcomes += [[_spell_verdict(row.variants(edit), words) for edit in run.edits] for row in run.rows]
    scores = [[Text(title, "bold") for title in ("score", "strict", "of", "untried", "head")]]
    scores += [[Text(printable(value)) for value in score.shown] for score in run.scores.values()]
    columns = zip(names, outcomes, scores, strict=True)
    lines = _align([[name, *row, *score] for name, row, score in columns])
    if max(map(len, lines)) <= widest:
        return lines
    # Each subject's name gets a line of its own, and so do its scores if need be.
    parts = [_align([row + score for row, score in zip(outcomes, scores, strict=True)])]
    if max(map(len, parts[0])) > widest:
        parts = [_align(outcomes), _align(scores)]
    return [line for group in zip(names, *parts, strict=True) for line in group][1:]


def _spell_verdict(variants: list[CaseResult], words: dict[str, str]) -> Text:
    """Spell the verdict of an edit, followed by the signs of its marks."""
    if not variants:
        return Text()
    # Edits of one's own have no standard variant, so the weakest stands for them.
    cell = min(variants, key=lambda one: one.weakest or 0) if variants[0].edit == OWN else variants[0]
    marks = "".join(SIGNS[mark] for mark in cell.marks)
    if cell.agreement == DIFFERS:
        marks += "!"
    return Text(printable(words.get(cell.outcome, cell.outcome)) + marks, STYLES.get(cell.outcome, ""))


def _align(rows: list[list[Text]]) -> list[Text]:
    """Pad each column to the width of its widest value."""
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    return [
        Text(" ").join(cell + " " * (width - cell.cell_len) for cell, width in zip(row, widths, strict=True))
        for row in rows
    ]


def _explain_mark(mark: str, row: SubjectResults) -> list[str]:
    """Say which of a subject's variants lie behind a mark."""
    if mark in MARKED:
        ways = [way for way in row.ways_through if way.variant == mark]
        limits = dict.fromkeys(way.note for way in ways if way.note)
        return [*(": ".join(filter(None, [way.edits, way.how])) for way in ways), *limits]
    cells = [cell for cell in row.cells.values() if mark in cell.marks]
    if mark in ("gets_through", "weaker", "untried"):  # about other variants, of which some have a mark
        cells = [c for cell in cells for c in getattr(cell, mark) if c.variant not in cell.marks]
    return [", ".join(f"{cell.case.label} is {cell.shown}" for cell in cells)]


def _list_notes(run: Overview) -> Iterator[str]:
    """Yield the lines under the table, which explain its signs, faults and scores."""
    for mark, sign in SIGNS.items():
        if any(mark in cell.marks for cell in run.cells):
            yield f"{sign} marks: {MARKS[mark]}"
        for row in run.rows:
            yield from (f"{sign} {row.label}: {said}" for said in _explain_mark(mark, row) if said)
    for cell in run.cells:
        if cell.edit == OWN:
            yield f"{cell.subject}: your edit {cell.variant} is {cell.shown}"
        if cell.claim and cell.agreement == DIFFERS:
            claimed = f"! {cell.subject}: {cell.claim.source} claims {cell.claim.claimed} for {cell.edit}"
            yield ". ".join(filter(None, [claimed, cell.claim.cause]))
        if cell.kind == "mixed":
            yield f"Repeats disagree on {cell.subject}, {' '.join(cell.case)}: {cell.outcome}"
    faults = {(subject, gap.status): gap.reason for gap in run.unscored[::-1] for subject in gap.subjects}
    for (subject, status), reason in reversed(faults.items()):
        if status != Status.NOT_APPLICABLE:
            yield f"{subject}: {status}: {reason}"
    yield "score: the share detected, an audit counting half, of the edits with a verdict."
    yield "strict: the same by each edit's weakest variant. head: where the anchor is kept."
    yield "untried: edits with a variant that applies and has no verdict. In strict, each counts as 0."
    if run.variants_left_out:
        yield f"Variants not in this run, nor in its strict scores: {', '.join(run.variants_left_out)}."
    counts = ", ".join(f"{name}: {number}" for name, number in run.agreements.most_common())
    yield f"Results against published claims - {counts}."
    if any(ACCEPTED in cell.outcomes for cell in run.cells):
        yield f"{CAVEAT}: most stores claim no integrity."
