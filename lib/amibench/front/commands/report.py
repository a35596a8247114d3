from pathlib import Path

import click
import pandas as pd

from amibench.analysis.claims import comparison
from amibench.analysis.tables import load
from amibench.model.errors import BadInput
from amibench.model.results import read_manifest
from amibench.render.report import write_report
from amibench.render.terminal import print_results


def report(run: Path, claims: tuple[Path, ...]) -> pd.DataFrame:
    frame = load(run, evidence=False)
    if frame.empty:
        raise BadInput(f"{run} holds no results")
    compared = comparison(frame, claims)
    print_results(frame, compared)
    if not read_manifest(run).get("complete", True):
        click.echo("This run was interrupted: run the sweep again to finish it.", err=True)
    write_report(run, frame, compared)
    click.echo(f"Results, charts and report.html are in {run}")
    return frame
