"""Writes the README's findings from the reference runs. `make reference` runs it, and a test compares."""

import re
import sys
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

import amibench
from amibench.analysis.cells import cells_of
from amibench.analysis.overview import Overview

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = ROOT / "outputs/reference"
BLOCK = re.compile(r"(?<=<!-- findings: scripts/readme\.py -->\n).*?(?=<!-- end -->)", re.DOTALL)


def findings() -> list[str]:
    rows = Overview(REFERENCE).rows
    table = pd.DataFrame({**vars(cell.row), **vars(cell)} for cell in cells_of(rows, "standard"))
    scored = table[table["scored"]]
    claims = scored["agreement"].value_counts()
    frameworks, products = (scored[scored["role"] == role] for role in ("framework", "product"))
    noticing = frameworks.loc[frameworks["outcome"] != "ACCEPTED", "store"].nunique()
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
        f"**Of {frameworks['store'].nunique()} framework stores, {noticing} noticed any edit** in that run.",
        f"**Of {products['store'].nunique()} tamper-evidence products, {len(refusing)} can refuse an edit at"
        f" read** ({', '.join(refusing)}), in [some configuration](docs/products.md). Their other detections"
        " come from an audit, after the edit has been served.",
        f"**Something gets through {alone.map(bool).sum()} of the {len(holes)} configurations that detect"
        f" anything**, and in {alone.map(lambda gains: 'forged' in gains).sum()} of them a forged value."
        f" In {holes.map(bool).sum() - alone.map(bool).sum()} more, it takes a write that no audit precedes."
        " [The search](docs/search.md) found these with no key, and says which are limits that the product"
        " declares.",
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
