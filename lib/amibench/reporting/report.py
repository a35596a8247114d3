"""Everything that is derived from a run's saved results."""

from pathlib import Path

import pandas as pd

from amibench.files import write_text
from amibench.reporting.account import Account
from amibench.reporting.charts import Matrix
from amibench.reporting.page import write_page
from amibench.reporting.sheets import write_csv
from amibench.reporting.summary import summary
from amibench.reporting.tables import verdicts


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
