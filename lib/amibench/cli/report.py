"""`amibench report`: the tables, charts and page of a run."""

from pathlib import Path

import click

from amibench.analysis.claims import unmatched
from amibench.analysis.overview import Overview
from amibench.model.errors import BadInput
from amibench.report.report import write_report
from amibench.report.terminal import print_results


def report(
    run: Path, claims: tuple[Path, ...], probes: tuple[Path, ...] = (), lean: bool = False
) -> Overview:
    """Print a run's results, write its report, and return the overview that both were made from."""
    overview = Overview(run, claims, probes)
    if not (overview.rows if overview.swept else overview.answers):
        raise BadInput(f"{run} holds no results; run `amibench sweep` with it as --out")
    if overview.swept:
        print_results(overview)
    for warning in unmatched(claims, [c.results[0] for c in overview.cells if c.variant == "standard"]):
        click.echo(f"amibench: {warning}", err=True)
    if not overview.complete:
        click.echo("This run was interrupted: run the sweep again to finish it.", err=True)
    write_report(overview, lean)
    click.echo(f"{'Results, charts' if overview.swept else 'summary.md'} and report.html are in {run}")
    return overview
