"""Everything that is derived from a run's saved results."""

from pathlib import Path

import pandas as pd

from amibench.files import write_text
from amibench.reporting.tables import verdicts


def write_report(run: Path, frame: pd.DataFrame, compared: pd.DataFrame) -> None:
    """`frame` has no evidence columns; read_results(run) streams those."""
    write_text(run / "verdicts.csv", verdicts(frame).to_csv())
    write_text(run / "comparison.csv", compared.to_csv(index=False))
