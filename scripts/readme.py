"""Writes the README's findings from the reference runs. `make reference` runs it, and a test compares."""

import re
import sys
import textwrap
from pathlib import Path

import amibench
from amibench.analysis.answers import Answer
from amibench.analysis.cells import Row, left_out
from amibench.analysis.overview import Overview
from amibench.analysis.repeats import MARKED
from amibench.analysis.scores import scores_of
from amibench.model.findings import MISHAPS

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = ROOT / "outputs/reference"
BLOCK = re.compile(r"(?<=<!-- findings: scripts/readme\.py -->\n).*?(?=<!-- end -->)", re.DOTALL)


def findings() -> list[str]:
    """From the answers that the page gives, so that the two agree. Our own are in no count of stores."""
    run = Overview(REFERENCE)
    theirs = [answer for answer in run.answers if answer.role in ("framework", "product")]
    frameworks, products = ([one for one in theirs if one.role == role] for role in ("framework", "product"))
    noticing, refusing = [one for one in frameworks if one.notices], [one for one in products if one.refused]
    detecting = [answer for answer in theirs if answer.notices]
    # A hole that ends in the library's write also rests on our driver, which writes without an audit.
    gains = [{route.gain for route in one.routes if not route.after_a_write} - {""} for one in detecting]
    sealed = [one for one, alone in zip(detecting, gains, strict=True) if one.must_audit_first and not alone]
    claims, ours = run.agreements, len(run.answers) - len(theirs)
    return [
        f"**The published tables hold.** We ran {len(_stores(theirs))} stores, in {len(theirs)}"
        " configurations,"
        + f" and {ours} of our own,"
        * bool(ours)
        + f" on {len(run.edits)} edits. Of {claims.total() - claims['no verdict']} verdicts,"
        f" {claims['agrees']} agree with a claim, {claims['differs']}"
        f" [differ for a known cause](outputs/reference/summary.md#what-differs), {claims['no claim']}"
        f" are new, and a claim for another version covers {claims['another version']}.",
        f"**Of {len(_stores(frameworks))} framework stores, {len(_stores(noticing))} noticed any edit** in"
        f" that run, and only as configured here: {'; '.join(one.label for one in noticing)}.",
        f"**Of {len(_stores(products))} tamper-evidence products, {len(_stores(refusing))} can refuse an"
        f" edit at read** ({', '.join(_stores(refusing))}), in [the configurations](docs/products.md) that"
        " the picture shows. Their other detections come from an audit, after the edit has been served.",
        *_without_a_format([answer.row for answer in theirs if answer.row]),
        f"**Something gets through {sum(map(bool, gains))} of the {len(detecting)} configurations that detect"
        f" anything**, and in {sum('forged' in alone for alone in gains)} of them a forged value."
        f" In {len(sealed)} more, it takes a write that no audit precedes. A variant or"
        " [the search](docs/search.md) found each with no key."
        " [The answer for each subject](outputs/reference/summary.md#the-answer-for-each-subject) names the"
        " shortest, and says whether its makers declare that limit.",
        *cost_finding([one.label for one in detecting], REFERENCE / "cost"),
    ]


def _without_a_format(rows: list[Row]) -> list[str]:
    """Nothing for a run that lacks these variants."""
    if {"stripped", "rebuilt"} & set(left_out(rows)):
        return []
    detecting = [row for row in rows if Answer(row).notices]
    ways = [way for row in detecting for way in row.ways_through]
    past = {variant: {way.subject for way in ways if way.variant == variant} for variant in MARKED}
    declared = {way.subject for way in ways if way.variant == "rebuilt" and way.note}
    declaring = {row.store for row in detecting if row.label in declared}
    untried = sum(bool(scores_of(row).not_tried) for row in detecting)
    return [
        f"**A forger who rebuilds the store through its library gets a detected edit past"
        f" {len(past['rebuilt'])} of the {len(detecting)} configurations that detect any.** The makers of"
        f" {', '.join(sorted(declaring)) or 'none'} declare such a limit. Removing one thing, such as a tag,"
        f" gets one past {len(past['stripped'])}; in {untried}, some variant was not tried."
        " [The summary](outputs/reference/summary.md#what-the-variants-show) says how."
    ]


def cost_finding(theirs: list[str], folder: Path) -> list[str]:
    """Of other people's configurations that detect anything. Nothing where their cost was not measured."""
    if not folder.exists():
        return []
    costs = amibench.load_cost(folder)
    costs = costs[costs["subject"].isin(theirs) & (costs["status"] == "scored")]
    ratios = costs.loc[costs["against"] != costs["subject"], "write_ratio"]
    killed, raced = (costs[f"{mishap}_troubled"] > costs[f"{mishap}_by_us"] for mishap in MISHAPS)
    ours = (costs["killed_troubled"] + costs["two_writers_troubled"] > 0) & ~killed & ~raced
    return [
        f"**A killed writer left a false alarm or a lost record in {killed.sum()} of {len(costs)}"
        f" configurations that detect anything**, in {costs['killed_tries'].max()} tries each. Two writers"
        f" did in {raced.sum()}, of which {costs.loc[raced, 'two_writers_declared'].count()} declare a single"
        f" writer. In {ours.sum()} more, the only cause was how our driver calls the library. A write took"
        f" {ratios.min():.1f} to {ratios.max():.1f} times as long as in the store's default or unprotected"
        " form. See [what protection costs](notebooks/12-cost.ipynb)."
    ]


def _stores(answers: list[Answer]) -> list[str]:
    return sorted({answer.makers.name for answer in answers})


def updated(readme: str) -> str:
    items = (
        textwrap.fill(f"- {text}", 120, subsequent_indent="  ", break_on_hyphens=False) for text in findings()
    )
    return BLOCK.sub(lambda _: "\n".join(items) + "\n", readme)


if __name__ == "__main__":
    file = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "README.md"
    file.write_text(updated(file.read_text()))
