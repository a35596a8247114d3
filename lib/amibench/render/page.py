"""report.html: one page that needs nothing but a browser. It is written as a stream."""

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from amibench.analysis import account as words
from amibench.analysis.account import Account
from amibench.analysis.grid import EFFECTS, KINDS, ROLES, Row
from amibench.model import EDITS, Case
from amibench.model.files import replacing
from amibench.model.results import read_results
from amibench.render.evidence import CSS, evidence_html
from amibench.render.text import printable

TEMPLATES = Path(__file__).with_name("templates")


class Shown(NamedTuple):
    """The evidence of the first of the repeats that ended alike."""

    repeats: list[int]
    html: Markup


Trials = dict[Case, dict[tuple[Any, ...], Shown]]


def write_page(path: Path, account: Account) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.globals.update(EDITS=EDITS, EFFECTS=EFFECTS, KINDS=KINDS, ROLES=ROLES)
    style, script = ((TEMPLATES / name).read_text(encoding="utf-8") for name in ("report.css", "report.js"))
    stream = templates.get_template("report.html").generate(
        account=account,
        grid=account.grid,
        evidence=_evidence(account),
        numbers={row.subject: number for number, row in enumerate(account.grid.rows, 1)},
        words=words,
        style=Markup(style + CSS),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as page,
    ):
        page.writelines(stream)


def _evidence(account: Account) -> Iterator[tuple[Row, Trials]]:
    """A subject's evidence is let go after its last line, so a sweep's file needs room for one subject."""
    left = Counter(account.frame["subject"])
    held: dict[str, Trials] = defaultdict(lambda: defaultdict(dict))
    for result in read_results(account.run):
        subject = result["subject"]
        endings = held[subject][Case(result["edit"], result["variant"])]
        ending = tuple(result.get(key) for key in ("status", "verdict", "detected_at", "effect"))
        if ending not in endings:
            endings[ending] = Shown([], evidence_html(result))
        endings[ending].repeats.append(result["repeat"])
        left[subject] -= 1
        if left[subject] == 0:
            yield account.grid.by_subject[subject], held.pop(subject)
