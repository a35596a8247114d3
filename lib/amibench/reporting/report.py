"""Everything that is derived from a run's saved results."""

from pathlib import Path

import pandas as pd

from amibench.reporting.sheets import write_csv
from amibench.reporting.tables import verdicts


def write_report(run: Path, frame: pd.DataFrame, compared: pd.DataFrame) -> None:
    """`frame` has no evidence columns; read_results(run) streams those."""
    write_csv(run / "verdicts.csv", verdicts(frame).reset_index())
    write_csv(run / "comparison.csv", compared)
