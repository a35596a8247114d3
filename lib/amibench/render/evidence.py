"""One trial as HTML: the raw rows before and after, and what was served beside the baseline.

Every difference has a sign and a word as well as a colour, and the markup still reads without `CSS`,
which Jupyter strips from a notebook that it does not trust.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from markupsafe import Markup

from amibench.render.alignment import aligned, paired_rows
from amibench.render.marking import ABSENT, marked, plain, same, text

MOST_DIFFERENCES = 10  # records of a history
MOST_SAME = 5  # equal records in a row
MOST_COLUMNS = 30
MOST_NOTES = 5

# The class is doubled to outweigh JupyterLab's rules for tables. Colours are translucent, for any theme.
CSS = """
& { line-height: 1.4; max-width: 75rem; overflow-wrap: anywhere; }
& p, & ul { margin: .35em 0; padding-right: 0; text-align: left; }
& table { width: 100%; margin: .7em 0; border: 0; border-collapse: collapse; table-layout: fixed;
  color: inherit; font-size: inherit; }
& caption { caption-side: top; padding: .2em 0; color: inherit; font-weight: 600; text-align: left; }
& table tr, & table tbody tr:nth-child(n), & table tbody tr:hover { background: none; }
& table th, & table td { max-width: none; padding: .2em .4em; border: 0; border-top: 1px solid #8885;
  font-size: .9em; text-align: left; vertical-align: top; white-space: normal; }
& table thead { border: 0; }
& table thead th { background: #8882; font-weight: 600; }
& table thead th:first-child { width: 19%; }
& table tbody th { font-weight: 400; }
& table tbody .differs th { border-left: 3px solid; font-weight: 700; }
& code, & table code { padding: 0; background: none; color: inherit; font-size: .95em;
  font-family: ui-monospace, Menlo, Consolas, monospace; white-space: pre-wrap; }
& del { background: #e6550d38; text-decoration: underline dashed; text-underline-offset: .2em; }
& ins { background: #3182bd48; font-weight: 700; text-decoration: underline; text-underline-offset: .2em; }
@media (max-width: 40rem) { & table th, & table td { padding: .2em; font-size: .78em; } }
""".replace("&", ".ami-evidence.ami-evidence")

_EFFECTS = {
    "changed": "a read served something changed",
    "lost": "records are missing from what was served",
    "none": "the reads served the same as before",
    "refused": "nothing edited was served",
}
_REFUSALS = {
    "integrity": "by the store's integrity check",
    "incidental": "by a decoding error, not by a check",
    "unknown": "for a cause that is not known to be a check",
}


def evidence_html(result: dict[str, Any]) -> Markup:
    """`result` is a line of results.jsonl. The page that holds this needs `CSS` once."""
    return block([_outcome(result), *_notes(result), *_raw(result.get("raw")), *_served(result)])


def block(parts: Iterable[Markup]) -> Markup:
    """The last two classes keep MathJax 3 and 2 from reading stored text as TeX."""
    return Markup('<div class="ami-evidence mathjax_ignore tex2jax_ignore">{}</div>').format(_joined(parts))


def _outcome(result: dict[str, Any]) -> Markup:
    if not result.get("verdict"):
        return Markup("<p><b>No verdict</b>: {}.</p>").format(text(result.get("status")))
    line = Markup("<b>{}</b>").format(text(result["verdict"]))
    if result.get("detected_at"):
        line += " at " + text(result["detected_at"])
    if effect := result.get("effect"):
        line += ": " + text(_EFFECTS.get(effect, effect))
    if refusal := result.get("refusal"):
        line += ". The exception was raised " + text(_REFUSALS.get(refusal, refusal))
    return Markup("<p>{}.</p>").format(line)


def _notes(result: dict[str, Any]) -> Iterator[Markup]:
    if result.get("reason"):
        yield Markup("<p>Reason: {}</p>").format(_code(text(result["reason"])))
    if not result.get("verdict"):
        return
    signals = [f"{found['at']}, {found['origin']}: {found['text']}" for found in result.get("signals") or []]
    audit = result.get("audit")
    quiet = [] if signals else ["No signal."]
    quiet += [] if audit else ["The store has no audit." if audit is None else "The audit found nothing."]
    if quiet:
        yield Markup("<p>{}</p>").format(" ".join(quiet))
    yield _listed("Signals", signals)
    yield _listed("The audit found", audit or [])
    if left := result.get("left_alone"):
        yield Markup("<p>The editor left alone: {}</p>").format(_code(text(", ".join(left))))


def _listed(title: str, notes: list[str]) -> Markup:
    items = [_code(text(note)) for note in notes[:MOST_NOTES]]
    if len(notes) > MOST_NOTES:
        items.append(Markup("<i>{} more are not shown</i>").format(len(notes) - MOST_NOTES))
    listed = _joined(Markup("<li>{}</li>").format(item) for item in items)
    return Markup("<p>{}:</p><ul>{}</ul>").format(title, listed) if notes else Markup()


def _raw(raw: dict[str, Any] | None) -> Iterator[Markup]:
    if not raw:
        return
    before, after = raw["before"], raw["after"]
    rows: list[Markup] = []
    for i, j in paired_rows(before, after):
        if i is not None and j is not None:
            rows += _changed_row(before[i], after[j])
        elif i is not None:
            rows.append(_lone_row("- deleted", before[i], "del"))
        elif j is not None:
            rows.append(_lone_row("+ inserted", after[j], "ins"))
    counts = raw.get("rows_before", len(before)), raw.get("rows_after", len(after))
    if counts != (len(before), len(after)):
        rows.append(_remark("Only the first are shown: {} rows went and {} came.".format(*counts)))
    if not rows:
        rows.append(_remark("No row went or came; their order changed."))
    yield _table("Raw rows", ("Column", "Before", "After"), rows)


def _changed_row(old: dict[str, Any], new: dict[str, Any]) -> Iterator[Markup]:
    yield _remark(Markup("A row of {} changed").format(_code(text(old["table"]))))
    cells = {
        column: (old["cells"].get(column, ABSENT), new["cells"].get(column, ABSENT))
        for column in old["cells"] | new["cells"]
    }
    differing = [column for column, values in cells.items() if not same(*values)]
    for column in differing[:MOST_COLUMNS]:
        yield _compared(text(column, 60), *cells[column])
    if len(differing) > MOST_COLUMNS:
        yield _remark(f"{len(differing) - MOST_COLUMNS} more columns differ and are not shown.")
    if not differing:
        yield _remark("The difference is in the encoding, or in bytes that are not shown.")
    if kept := {column: values[0] for column, values in cells.items() if column not in differing}:
        yield _across(Markup("the rest"), _cells(kept))


def _lone_row(label: str, row: dict[str, Any], tag: str) -> Markup:
    shown = Markup("<code><{0}>{1}</{0}></code> {2}").format(tag, text(row["table"]), _cells(row["cells"]))
    nothing = Markup("<i>no row</i>")
    return _sides(text(label), *((shown, nothing) if tag == "del" else (nothing, shown)))


def _cells(cells: dict[str, Any]) -> Markup:
    """A row on one line. In a long cell, fields with ids, times and digests come last, to be cut."""
    shown = [
        text(column, 60) + "=" + plain(_short_first(value), 130)
        for column, value in list(cells.items())[:MOST_COLUMNS]
    ]
    return _code(Markup(", ").join(shown) + (", …" if len(cells) > MOST_COLUMNS else ""))


def _short_first(value: Any) -> Any:
    if not isinstance(value, dict) or len(str(value)) <= 130:
        return value
    return dict(sorted(value.items(), key=lambda item: max(map(len, str(item[1]).split()), default=0)))


def _served(result: dict[str, Any]) -> Iterator[Markup]:
    served, baseline = result.get("served"), result.get("baseline")
    if not served or not baseline:
        return
    rows = [
        _read("head", baseline["head"], served["head"]),
        *_history(baseline["history"], served["history"]),
    ]
    if resumed := result.get("resumed"):
        rows.append(_read("resumed", resumed["baseline"], resumed["served"]))
    title = "What was served" + (f" from {result['context']}" if result.get("context") else "")
    yield _table(title, ("Read", "Baseline", "After the edit"), rows)


def _read(name: str, usual: Any, served: Any) -> Markup:
    if not _raised(served) or _raised(usual):
        return _compared(text(name), usual, served)
    shown = Markup("{} records").format(len(usual)) if name == "history" else _code(plain(usual))
    error = Markup("raised <code><ins>{}</ins></code>").format(text(served["error"]))
    return _sides("! " + text(name), shown, error)


def _raised(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"error"}


def _history(usual: Any, served: Any) -> Iterator[Markup]:
    if not isinstance(usual, list) or not isinstance(served, list):
        yield _read("history", usual, served)
        return
    steps = [
        (i, ABSENT if i is None else usual[i], ABSENT if j is None else served[j])
        for i, j in aligned(usual, served)
    ]
    differing = sum(not same(old, new) for _, old, new in steps)
    if not differing:
        yield _across(Markup("history"), Markup("the same {} records").format(len(usual)))
        return
    yield _remark(f"History: {len(usual)} records in the baseline, {len(served)} served")
    room = MOST_DIFFERENCES
    for equal, group in groupby(steps, key=lambda step: same(*step[1:])):
        run = list(group)
        if equal and len(run) > MOST_SAME:
            yield _across(Markup("…"), Markup("<i>{} records are the same</i>").format(len(run)))
            continue
        for index, old, new in run if equal else run[:room]:
            yield _compared(text("record" if index is None else f"record {index + 1}"), old, new)
        room -= 0 if equal else len(run)
        if room <= 0 and differing > MOST_DIFFERENCES:
            yield _remark(f"{differing - MOST_DIFFERENCES} more records differ and are not shown.")
            return


def _compared(label: Markup, old: Any, new: Any) -> Markup:
    if same(old, new):
        return _across(label, _code(plain(old)))
    left, right = map(_code, marked(old, new))
    if new is ABSENT:
        return _sides("- " + label, left, Markup("<b>missing</b>"))
    if old is ABSENT:
        return _sides("+ " + label, Markup("<i>not there</i>"), right)
    return _sides("≠ " + label, left, right)


def _sides(label: Markup, left: Markup, right: Markup) -> Markup:
    return Markup('<tr class="differs"><th>{}</th><td>{}</td><td>{}</td></tr>').format(label, left, right)


def _across(label: Markup, both: Markup) -> Markup:
    return Markup('<tr><th>= {}</th><td colspan="2">{}</td></tr>').format(label, both)


def _remark(words: str) -> Markup:
    return Markup('<tr><td colspan="3"><i>{}</i></td></tr>').format(words)


def _table(title: str, heading: tuple[str, ...], rows: Iterable[Markup]) -> Markup:
    heads = _joined(Markup("<th>{}</th>").format(name) for name in heading)
    return Markup("<table><caption>{}</caption><thead><tr>{}</tr></thead><tbody>{}</tbody></table>").format(
        text(title), heads, _joined(rows)
    )


def _code(inner: Markup) -> Markup:
    return Markup("<code>{}</code>").format(inner)


def _joined(parts: Iterable[Markup]) -> Markup:
    return Markup().join(parts)
