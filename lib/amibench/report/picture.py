"""The README's picture: a row for each store, its verdicts, and one kind of mark."""

from itertools import groupby

from amibench.analysis.answers import SubjectAnswer
from amibench.analysis.cells import CaseResult
from amibench.analysis.limits import NEXT_WRITE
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
    "product": "Products made to show tampering",
    "ours": "Our own seal for LangGraph",
}
_LOOKS = {
    "REJECTED": LOOKS["rejected"]._replace(meaning=VERDICTS["REJECTED"]),
    "REPORTED": LOOKS["audit"]._replace(meaning=VERDICTS["REPORTED"], sign="REP"),
    "ACCEPTED": LOOKS["accepted"]._replace(meaning=VERDICTS["ACCEPTED"]),
}
_BLANK = LOOKS["blank"]._replace(meaning="The edit does not apply, or has no single verdict.", sign="-")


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
    grid = Tiles(QUESTION, [answer.label for answer in answers], len(edits), 64)
    grid.line("Each store is shown in the configuration that notices most, which need not be its default.")
    grid.line("")
    grid.heading("\n".join([edit, *_HEADINGS[edit].rsplit(" ", 1)]) for edit in edits)
    for role, group in groupby(answers, lambda answer: answer.role):
        grid.section(_GROUPS[role])
        for answer in group:
            results = {result.edit: result for result in answer.edits}
            grid.row(answer.label, [_draw_verdict(results.get(edit)) for edit in edits])
    grid.key([*_LOOKS.values(), _BLANK])
    grid.line(f"{MARK} Made in another way, the same edit goes unnoticed.", ink=INK)
    grid.line("A way that works only if the application writes again before any audit runs is not marked.")
    return grid.chart(f"Verdicts of {len(answers)} stores")


def _draw_verdict(result: CaseResult | None) -> Tile:
    """Draw a verdict, marked if another variant gets through without the application's help."""
    if result is None:
        return Tile(_BLANK, "-")
    gets_through = any(other.is_a_way_through and other.variant != NEXT_WRITE for other in result.others)
    mark = MARK if gets_through else ""
    if result.outcome not in _LOOKS:
        return Tile(_BLANK, f"- {mark}".strip())
    return Tile(_LOOKS[result.outcome], result.outcome + mark)
