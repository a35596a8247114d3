"""summary.md: a replication note, for an issue, a mailing list or a CI job's summary."""

import re
import shlex

import jinja2

from amibench.analysis.cells import rows
from amibench.analysis.claims import DIFFERS
from amibench.analysis.overview import Overview
from amibench.analysis.repeats import MARKS
from amibench.model import EDITS
from amibench.render.markdown import code, prose, table, word


def summary(run: Overview) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("amibench.render"), undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    templates.filters.update(code=code, prose=prose, word=word, quote=shlex.quote)
    cells = rows(run.table)
    differences = [(cell, claim) for cell in cells for claim in cell.claims if claim.agreement == DIFFERS]
    note = templates.get_template("summary.md")
    text = note.render(run=run, cells=cells, differences=differences, table=table, EDITS=EDITS, MARKS=MARKS)
    return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"
