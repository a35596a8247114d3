"""Everything that is derived from a run's saved results."""

import pandas as pd

from amibench.analysis.overview import Overview
from amibench.analysis.views import compared, verdicts
from amibench.model.files import write_text
from amibench.render.charts import write_charts
from amibench.render.latex import latex
from amibench.render.page import write_page
from amibench.render.sheets import write_csv
from amibench.render.summary import summary


def write_report(run: Overview, frame: pd.DataFrame) -> None:
    """`frame` has no evidence columns; the page streams those from the saved results."""
    plain = verdicts(frame).reset_index()
    marks = {
        subject: "; ".join(f"{case.label}: {cell.marked}" for case, cell in row.items() if cell.marks)
        for subject, row in run.subjects.items()
    }
    write_csv(run.folder / "verdicts.csv", plain.assign(marks=plain["subject"].map(marks)))
    write_csv(run.folder / "scores.csv", pd.DataFrame(run.scores[subject] for subject in plain["subject"]))
    write_csv(run.folder / "comparison.csv", compared(run.table))
    write_csv(run.folder / "controls.csv", run.controls)
    write_text(run.folder / "summary.md", summary(run))
    write_text(run.folder / "verdicts.tex", latex(run))
    write_page(run.folder / "report.html", run)
    write_charts(run.folder, run.table)
