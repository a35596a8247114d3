"""One trial as HTML: the raw rows before and after, and what was served beside the baseline.

Every difference has a sign and a word as well as a colour, and the markup still reads without its style,
which Jupyter strips from a notebook that it does not trust.
"""

import re
from typing import Any

import jinja2
from markupsafe import Markup

from amibench.analysis.limits import makers_note
from amibench.analysis.repeats import MARKS, TrialEnding, left_alone_in
from amibench.model import EDITS, VARIANTS, Case
from amibench.model.findings import MISHAPS
from amibench.model.text import brief, printable
from amibench.report import alignment, explanations, marking

_CELL = "text-align: left; vertical-align: top; max-width: none; overflow-wrap: anywhere"
_STYLES = {
    "table": "width: 100%; margin-left: 0",
    "caption": "text-align: left; font-weight: 600",
    "th": _CELL,
    "td": _CELL,
    "del": "background-color: rgba(230, 85, 13, 0.22)",
    "ins": "background-color: rgba(49, 130, 189, 0.28); font-weight: 700",
}


def _add_styles(html: Markup) -> Markup:
    """Add the essential rules of evidence.css as style attributes, which Jupyter does not strip."""
    return Markup(
        re.sub(rf"<({'|'.join(_STYLES)})\b", lambda tag: f'{tag[0]} style="{_STYLES[tag[1]]}"', html)
    )


HTML = jinja2.Environment(
    loader=jinja2.PackageLoader("amibench.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
HTML.filters.update(text=marking.text, plain=marking.plain, short_first=marking.short_first, brief=brief)
HTML.filters.update(coded=marking.coded, styled=_add_styles, left_alone=left_alone_in)
HTML.globals.update(EDITS=EDITS, ABSENT=marking.ABSENT, same=marking.same, marked=marking.marked)
HTML.globals.update(paired_rows=alignment.paired_rows, abridged=marking.abridged)
HTML.globals.update(MISHAPS=MISHAPS, makers_note=makers_note)
HTML.globals.update(MARKS=MARKS, VARIANTS=VARIANTS, Case=Case, ending_of=TrialEnding.of, explain=explanations)
HTML.tests.update(
    list=lambda value: isinstance(value, list),
    raised=lambda value: isinstance(value, dict) and value.keys() == {"error"},
    differs=lambda key, *sides: not marking.same(*(side.get(key, marking.ABSENT) for side in sides)),
)


def templates(**settings: Any) -> jinja2.Environment:
    """Return an environment for a format other than HTML, whose templates do their own escaping."""
    return HTML.overlay(autoescape=False, lstrip_blocks=False, finalize=None, **settings)


def macros(template: str) -> Any:
    """Return the macros of a template, to be called from Python."""
    return HTML.get_template(template).module


def evidence_html(result: dict[str, Any], tables: bool = True) -> Markup:
    """Render a line of results.jsonl. The page that holds it must include evidence.css once."""
    return Markup(macros("evidence.html").evidence(result, tables))
