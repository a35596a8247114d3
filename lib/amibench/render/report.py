"""Everything that is derived from a run's saved results."""

from pathlib import Path

import pandas as pd

from amibench.analysis.account import Account
from amibench.analysis.tables import verdicts
from amibench.model.files import write_text
from amibench.render.charts import Matrix
from amibench.render.page import write_page
from amibench.render.sheets import write_csv
from amibench.render.summary import summary


def write_report(run: Path, frame: pd.DataFrame, compared: pd.DataFrame) -> None:
    """`frame` has no evidence columns; read_results(run) streams those."""
    account = Account(run, frame, compared)
    write_csv(run / "verdicts.csv", verdicts(frame).reset_index())
    write_csv(run / "comparison.csv", compared)
    write_csv(run / "controls.csv", account.controls())
    write_text(run / "summary.md", summary(account))
    write_page(run / "report.html", account)
    Matrix(account.grid).chart().write(run / "matrix.png", run / "matrix.svg")
    Matrix(account.grid, everything=True).chart().write(run / "variants.png")
