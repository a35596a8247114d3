"""report.html: one page that needs nothing but a browser. It is written as a stream."""

import base64
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from amibench.analysis import cells
from amibench.analysis.answers import SubjectAnswer
from amibench.analysis.overview import Overview
from amibench.analysis.probes import load_cost
from amibench.analysis.repeats import TrialEnding
from amibench.model import COVER_UPS, Case, Status
from amibench.model.catalog import bundled_stores
from amibench.model.files import replacing
from amibench.model.results import read_results
from amibench.report.charts import MANY_STORES, MOST_ROWS, pick_best
from amibench.report.cost_chart import cost_chart
from amibench.report.evidence import HTML, evidence_html

MOST_IN_FULL = 12  # subjects. A longer page shows signs in place of words, and folds its sections


def write_page(path: Path, run: Overview, lean: bool = False) -> None:
    """Write report.html.

    A lean page has no evidence for a release that ends like an earlier one, and less for variants.
    """
    script = HTML.get_template("report.js").render()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    alike = _find_alike(run.rows) if lean else {}
    parts = {
        "evidence": _render_evidence(run, lean),
        "alike": alike,
        "compact": len(run.rows) > MOST_IN_FULL,
        "chosen": _choose_rows(run.rows),
        "stores": _group_by_store(run),
        "has_releases": (run.folder / "versions/report.html").is_file(),
        "is_folded": _is_folded if lean else lambda _: False,
        "chart": _draw_cost(run),
        "script": script,
        "digest": digest,
    }
    stream = HTML.get_template("report.html").stream(
        run=run, cells=cells, link=link, names=_list_names, **parts
    )
    with replacing(path) as draft:
        stream.dump(str(draft), "utf-8", "backslashreplace")


def link(subject: str, edit: str, variant: str = "") -> str:
    """Return the id of a result, or of one of its variants. No other subject of the run changes it."""
    digest = hashlib.sha256(subject.encode(errors="backslashreplace")).hexdigest()[:6]
    result = "-".join([*re.findall(r"[a-z0-9]+", subject.lower()[:60]), digest, *re.findall(r"\w+", edit)])
    return f"{result}--{re.sub('[^A-Za-z0-9]+', '-', variant)}" if variant else result


def _choose_rows(rows: list[cells.SubjectResults]) -> list[cells.SubjectResults]:
    """Return the rows that the matrix shows at first: of many stores, each one's best, and any change."""
    if len(rows) <= MOST_ROWS or len({row.store for row in rows}) < MANY_STORES:
        return rows
    best = pick_best(rows)
    return [row for row in rows if row in best or any(cell.changed_from for cell in row.cells.values())]


def _group_by_store(run: Overview) -> list[list[SubjectAnswer]]:
    """Return the answers of each store, the best first. A saver of one's own is not its framework's."""
    stores: dict[tuple[str, str], list[SubjectAnswer]] = defaultdict(list)
    for answer in run.answers:
        stores[answer.role, answer.store if answer.makers.title else answer.label].append(answer)
    return list(stores.values())


def _is_folded(cell: cells.CaseResult) -> bool:
    """Return True if a lean page only names this variant: it is n/a, or ends as the standard one does."""
    standard = cell.row.cells.get(Case(cell.edit), cell)
    if cell is standard or cell.changed_from:
        return False
    is_alike = cell.scored and (cell.shown, cell.marks) == (standard.shown, ()) and not standard.by_accident
    return is_alike or cell.outcome == Status.NOT_APPLICABLE


def _find_alike(rows: list[cells.SubjectResults]) -> dict[cells.SubjectResults, cells.SubjectResults]:
    """Map each release that ends like an earlier release of its subject to the first such release."""
    first = {
        row: next(one for one in rows if one.series == row.series and row.ends_like(one)) for row in rows
    }
    return {row: one for row, one in first.items() if one is not row}


def _draw_cost(run: Overview) -> str:
    """Draw score against cost as a PNG in base64, or return an empty text if no subject has a cost."""
    costed = [answer for answer in run.answers if answer.cost]
    if not run.cost.folder or not costed:
        return ""
    frame = load_cost(run.cost.folder)
    scores = pd.DataFrame(run.scores.values()) if run.swept else None
    chart = cost_chart(frame[frame["subject"].isin([answer.label for answer in costed])], scores)
    return base64.b64encode(chart._repr_png_()[0]).decode()


def _list_names(row: cells.SubjectResults) -> str:
    """List all that a reader may search for a subject by, with CamelCase also taken apart."""
    store = bundled_stores().get(row.store)
    server = ((store and store.server) or "").replace("postgres", "PostgreSQL")
    title = store.title if store else ""
    names = [row.label, row.store, title, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title), server]
    return " ".join([*names, *map(str, row.options.values())])


def _render_evidence(
    run: Overview, lean: bool
) -> Iterator[tuple[cells.SubjectResults, dict[tuple[Case, TrialEnding], str]]]:
    """Yield each subject with its evidence as HTML, for the first of the repeats that ended alike.

    Only one subject's evidence is held at a time, so that a large run fits in memory.
    """
    rows = {row.label: row for row in run.rows}
    wanted = Counter(cell.subject for cell in run.cells for _ in cell.endings)
    held: dict[str, dict[tuple[Case, TrialEnding], str]] = defaultdict(dict)
    for result in read_results(run.folder):
        subject, case = result["subject"], Case(result["edit"], result["variant"])
        key = case, TrialEnding.of(result)
        if wanted[subject] and key not in held[subject]:
            # These variants show whole stores, which would take up half of the page.
            standard, blind = rows[subject].cells.get(Case(case.edit)), case.variant in COVER_UPS
            brief = blind or (lean and case.variant != "standard")
            told = brief and result["verdict"] and standard and key[1] in standard.endings
            is_searched = blind or (result.get("tries") or 1) > 1  # its `how` says what was changed
            shown = {**result, "raw": None, "left_alone": []} if lean and is_searched else result
            held[subject][key] = evidence_html(shown, tables=not told)
            wanted[subject] -= 1
            if not wanted[subject]:
                yield rows[subject], held.pop(subject)
