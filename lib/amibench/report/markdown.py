"""summary.md: a replication note, for an issue or a CI job. Text from stores and params stays text."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from amibench.analysis.claims import DIFFERS
from amibench.analysis.overview import Overview
from amibench.model import VARIANTS
from amibench.model.text import printable
from amibench.report.evidence import templates
from amibench.report.note import list_commits, note_subjects

MOST_ROWS = 50
_OURS = {"-", "none", "inside", "outside", "unknown", *VARIANTS, *chain(*VARIANTS.values())}


def summary(run: Overview) -> str:
    """Render summary.md for a run."""
    markdown = templates()
    markdown.filters = {**markdown.filters, "code": code, "prose": prose, "word": word}
    differences = [(cell, claim) for cell in run.cells for claim in cell.claims if claim.agreement == DIFFERS]
    template = markdown.get_template("summary.md" if run.swept else "answers.md")
    noted = note_subjects(run) if run.swept else []
    text = template.render(
        run=run, differences=differences, table=table, noted=noted, commits=list_commits(run)
    )
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"


def code(text: object, most: int = 160) -> str:
    """Quote text as code, since GitHub links @names and #numbers anywhere else, however they are escaped."""
    line = printable(str(text)).strip()
    if len(line) > most:
        line = f"{line[: most // 2]}…{line[-most // 2 :]}"
    if not re.search(r"[`|<]", line):
        return line and f"`{line}`"
    # Renderers disagree on these three inside backticks, but not on entities.
    escaped = re.sub(r"[!-/:-@\[-`{-~]", lambda found: f"&#{ord(found[0])};", line)
    return "<code>{}</code>".format(escaped.replace("&#64;", "&#64;<!-- -->"))  # nor a mail address


def word(text: str) -> str:
    """Quote text as code unless it holds only names that we chose. A results file may hold others."""
    ours = (name in _OURS or re.fullmatch(r"[\d.]*", name) for name in re.split("[, ]", text))
    return text if all(ours) else code(text)


def prose(text: str) -> str:
    """Leave plain sentences as they are, with `backticks` as code. Quote any other text as code."""
    parts = text.split("`")
    around = " ".join(parts[::2])
    if not re.fullmatch(r"[A-Za-z0-9 ,.;:'\"()-]*", around) or "www." in around.lower() or not len(parts) % 2:
        return code(text, 3000)
    return "".join(code(part) if number % 2 else part for number, part in enumerate(parts))


def table(
    heading: Sequence[str], rows: Iterable[Any], rest: str = "report.html", *, caller: Callable[[Any], str]
) -> str:
    """Render a table for a template's `call` block, which gives a row's values one on each line.

    Empty columns are left out. A long table is cut, and points to `rest`, the file that has every row.
    """
    listed = list(rows)
    shown = [caller(row).split("\n") for row in listed[:MOST_ROWS]]
    used = [index for index in range(len(heading)) if any(row[index] for row in shown)]
    lines = [heading, ["---"] * len(heading), *shown]
    text = "\n".join("| " + " | ".join(line[index] for index in used) + " |" for line in lines)
    if len(listed) > MOST_ROWS:
        text += f"\n\n{len(listed) - MOST_ROWS} more rows are in {rest}."
    return text if listed else ""
