"""Writes the README's findings from the reference runs. `make reference` runs it, and a test compares."""

import re
import sys
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

import amibench
from amibench.analysis.cells import Row, cells_of, left_out
from amibench.analysis.overview import Overview
from amibench.analysis.scores import scores_of
from amibench.model import BLIND

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = ROOT / "outputs/reference"
BLOCK = re.compile(r"(?<=<!-- findings: scripts/readme\.py -->\n).*?(?=<!-- end -->)", re.DOTALL)


def findings() -> list[str]:
    rows = Overview(REFERENCE).rows
    table = pd.DataFrame({**vars(cell.row), **vars(cell)} for cell in cells_of(rows, "standard"))
    scored = table[table["scored"]]
    claims = scored["agreement"].value_counts()
    frameworks, products = (scored[scored["role"] == role] for role in ("framework", "product"))
    noticing = frameworks[frameworks["outcome"] != "ACCEPTED"]
    refusing = sorted(products.loc[products["outcome"] == "REJECTED", "store"].unique())
    searched = amibench.load_search(REFERENCE / "search").query("store != 'reference'")
    holes = searched.drop_duplicates("subject")["all_holes"]
    # A hole that ends in the library's write also rests on our driver, which writes without an audit.
    alone = holes.map(lambda found: {hole["gain"] for hole in found if not _has_a_write(hole)})
    return [
        f"**The published tables hold.** We ran {table['store'].nunique()} stores, in"
        f" {table['subject'].nunique()} configurations, on {table['edit'].nunique()} edits. Of {len(scored)}"
        f" verdicts, {claims['agrees']} agree with a claim, {claims['differs']}"
        f" [differ for a known cause](outputs/reference/summary.md#what-differs), and"
        f" {len(scored) - claims['agrees'] - claims['differs']} are new.",
        f"**Of {frameworks['store'].nunique()} framework stores, {noticing['store'].nunique()} noticed"
        f" any edit** in that run, and only as configured here: {'; '.join(noticing['subject'].unique())}.",
        f"**Of {products['store'].nunique()} tamper-evidence products, {len(refusing)} can refuse an edit at"
        f" read** ({', '.join(refusing)}), in [some configuration](docs/products.md). Their other detections"
        " come from an audit, after the edit has been served.",
        *_without_a_format([row for row in rows if row.role != "control"]),
        f"**Something gets through {alone.map(bool).sum()} of the {len(holes)} configurations that detect"
        f" anything**, and in {alone.map(lambda gains: 'forged' in gains).sum()} of them a forged value."
        f" In {holes.map(bool).sum() - alone.map(bool).sum()} more, it takes a write that no audit precedes."
        " [The search](docs/search.md) found these with no key, and says which are limits that the product"
        " declares.",
    ]


def _without_a_format(rows: list[Row]) -> list[str]:
    """Nothing for a run that lacks these variants."""
    if left_out(rows):
        return []
    detecting = [row for row in rows if scores_of(row).score > 0]
    ways = [way for row in detecting for way in row.ways_through]
    past = {variant: {way.subject for way in ways if way.variant == variant} for variant in BLIND}
    declaring = {row.store for row in detecting if row.label in past["rebuilt"] and "rebuilt" in row.declared}
    untried = sum(bool(scores_of(row).not_tried) for row in detecting)
    return [
        f"**A stranger who rebuilds the store through its library gets a detected edit past"
        f" {len(past['rebuilt'])} of the {len(detecting)} configurations that detect any.** The makers of"
        f" {', '.join(sorted(declaring)) or 'none'} declare such a limit. Removing one thing, such as a tag,"
        f" gets one past {len(past['stripped'])}; in {untried}, some variant was not tried."
        " [The summary](outputs/reference/summary.md#what-the-variants-show) says how."
    ]


def _has_a_write(hole: dict[str, Any]) -> bool:
    return any(move["sort"] == "write" for move in hole["moves"])


def updated(readme: str) -> str:
    items = (
        textwrap.fill(f"- {text}", 120, subsequent_indent="  ", break_on_hyphens=False) for text in findings()
    )
    return BLOCK.sub(lambda _: "\n".join(items) + "\n", readme)


if __name__ == "__main__":
    file = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "README.md"
    file.write_text(updated(file.read_text()))
