from pathlib import Path

import click
import pandas as pd

from amibench.analysis.cells import cells
from amibench.analysis.overview import Overview
from amibench.analysis.tables import load
from amibench.analysis.views import ignored
from amibench.model.errors import BadInput
from amibench.render.report import write_report
from amibench.render.terminal import print_results


def report(run: Path, claims: tuple[Path, ...]) -> pd.DataFrame:
    frame = load(run, evidence=False)
    if frame.empty:
        raise BadInput(f"{run} holds no results")
    overview = Overview(run, cells(frame, claims))
    print_results(overview)
    for warning in ignored(claims, overview.table):
        click.echo(f"amibench: {warning}", err=True)
    if not overview.complete:
        click.echo("This run was interrupted: run the sweep again to finish it.", err=True)
    write_report(overview, frame)
    click.echo(f"Results, charts and report.html are in {run}")
    return frame
