"""`amibench cost`: what protection costs."""

from pathlib import Path

import click

from amibench.analysis.probes import load_cost
from amibench.cli import status_after
from amibench.cli.probing import claimed, in_turn
from amibench.model import Subject
from amibench.model.findings import COST_FILE, Cost
from amibench.model.text import printable
from amibench.notebook.costing import find_twin, measure_cost
from amibench.report.cost_chart import CAVEAT, cost_chart, in_words
from amibench.runtime.environments.releases import with_ranges_expanded
from amibench.sweep.params.plan import Plan

CHART = "cost.png"


def run(plan: Plan, out: Path, kills: int, races: int) -> int:
    """Measure each subject's cost, print it, and return the exit status.

    The subjects run one at a time, since a second one would disturb the first one's timings.
    """
    subjects = with_ranges_expanded(plan.subjects)
    twins = {subject.label: find_twin(subject, subjects) for subject in subjects}

    def probe(subject: Subject) -> list[Cost]:
        return [measure_cost(subject, twins[subject.label], plan.settings, kills, races)]

    with claimed(out, "cost", (COST_FILE, CHART)) as waiting:
        costs = in_turn(subjects, probe, [out / COST_FILE, out / CHART], waiting, "measured")
        cost_chart(load_cost(out)).write(out / CHART)
    click.echo(
        "\n\n".join([*map(in_words, costs), f"{CAVEAT}\n" + printable(f"The chart is in {out / CHART}")])
    )
    return status_after({found.status for found in costs})
