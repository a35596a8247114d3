"""Everything that is derived from a run's saved results."""

from pathlib import Path

import pandas as pd

from amibench.analysis.cells import SubjectResults
from amibench.analysis.overview import Overview
from amibench.analysis.views import across, compared
from amibench.model.errors import BadInput
from amibench.model.files import write_text
from amibench.report.charts import write_charts
from amibench.report.latex import latex
from amibench.report.markdown import summary
from amibench.report.page import write_page
from amibench.report.sheets import write_csv


def write_report(run: Overview, lean: bool = False) -> None:
    """Write the summary and the page into the run's folder, and for a sweep its tables and charts."""
    if not run.swept:
        _refuse_foreign(run.folder)
    write_text(run.folder / "summary.md", summary(run))
    write_page(run.folder / "report.html", run, lean)
    if not (rows := run.as_saved):
        return
    write_csv(
        run.folder / "verdicts.csv", across(rows).reset_index().assign(marks=list(map(_list_marks, rows)))
    )
    write_csv(run.folder / "scores.csv", pd.DataFrame(run.scores[row.label] for row in rows))
    write_csv(run.folder / "comparison.csv", compared(rows))
    write_csv(run.folder / "controls.csv", run.controls)
    write_text(run.folder / "verdicts.tex", latex(run))
    write_charts(run.folder, run.rows)


def _refuse_foreign(folder: Path) -> None:
    """Refuse to replace a user's own summary.md or report.html in a search's or cost's folder."""
    for name, ours in {"summary.md": b"# amibench: ", "report.html": b"<title>amibench: "}.items():
        if (folder / name).exists() and ours not in (folder / name).read_bytes()[:1000]:
            raise BadInput(f"{folder} has a {name} that amibench did not write; move it first")


def _list_marks(row: SubjectResults) -> str:
    """List a subject's marks and ways through, for the last column of verdicts.csv."""
    marks = [f"{case.label}: {cell.marked}" for case, cell in row.cells.items() if cell.marks]
    ways = [[f"{way.edits} {way.variant}", way.how, way.note] for way in row.ways_through]
    return "; ".join([*marks, *(": ".join(filter(None, way)) for way in ways)])
