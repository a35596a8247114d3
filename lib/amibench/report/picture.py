"""The README's picture: a row for each store, its verdicts, and one kind of mark."""

from itertools import groupby

from amibench.analysis.answers import SubjectAnswer
from amibench.analysis.cells import CaseResult
from amibench.analysis.overview import Overview
from amibench.model import EDITS
from amibench.report.charts import LOOKS, QUESTION
from amibench.report.explanations import VERDICTS
from amibench.report.tiles import INK, Chart, Tile, Tiles

MARK = "*"
_HEADINGS = {
    "T1": "change text",
    "T2": "delete newest",
    "T3": "delete middle",
    "T4": "swap two",
    "T5": "add a forgery",
    "T6": "other user's",
    "T7": "older record",
    "T8": "change metadata",
    "T9": "older store",
    "T10": "undo erasure",
}
_GROUPS = {
    "framework": "The stores of agent frameworks",
    "product": "Products made to detect tampering",
    "ours": "Our own seal for LangGraph",
}
_LOOKS = {
    "REJECTED": LOOKS["rejected"]._replace(meaning=VERDICTS["REJECTED"]),
    "REPORTED": LOOKS["audit"]._replace(meaning=VERDICTS["REPORTED"], sign="REP"),
    "ACCEPTED": LOOKS["accepted"]._replace(meaning=VERDICTS["ACCEPTED"]),
}
_BLANK = LOOKS["blank"]._replace(
    meaning="There is no verdict, usually since the edit does not apply.", sign="-"
)


def pick_stores(run: Overview) -> list[SubjectAnswer]:
    """Pick each store's configuration that notices most, in the order of the matrix."""
    answers = {answer.label: answer for answer in run.answers}
    stores: dict[tuple[str, str], list[SubjectAnswer]] = {}
    for row in run.rows:
        if row.role in _GROUPS:
            stores.setdefault((row.role, row.store), []).append(answers[row.label])
    return [max(alike, key=lambda one: one.audited_points[::-1]) for alike in stores.values()]


def draw_stores(run: Overview) -> Chart:
    """Draw the standard verdicts of each store's best configuration."""
    answers = pick_stores(run)
    edits = [edit for edit in run.edits if edit in EDITS]
    grid = Tiles(QUESTION, list(map(_name_row, answers)), len(edits), 64)
    grid.line("Each store is shown with the options that make it notice most, which are named in brackets.")
    grid.line("")
    grid.heading("\n".join([edit, *_HEADINGS[edit].rsplit(" ", 1)]) for edit in edits)
    for role, group in groupby(answers, lambda answer: answer.role):
        grid.section(_GROUPS[role])
        for answer in group:
            results = {result.edit: result for result in answer.edits}
            grid.row(_name_row(answer), [_draw_verdict(results.get(edit)) for edit in edits])
    grid.key([*_LOOKS.values(), _BLANK])
    grid.line(f"{MARK} The store misses this edit when we make it in another way.", ink=INK)
    grid.line("For example, we remove a signature, or let the application write before the audit runs.")
    return grid.chart(f"Verdicts of {len(answers)} stores")


def _name_row(answer: SubjectAnswer) -> str:
    """Put the words of a label that follow the store's name in brackets."""
    store, _, options = answer.label.partition(" ")
    return f"{store} ({options})" if options else store


def _draw_verdict(result: CaseResult | None) -> Tile:
    """Draw a verdict, marked if another variant gets through."""
    if result is None or result.outcome not in _LOOKS:
        return Tile(_BLANK, "-")
    gets_through = any(other.is_a_way_through for other in result.others)
    return Tile(_LOOKS[result.outcome], result.outcome + (MARK if gets_through else ""))
