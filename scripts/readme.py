"""Writes the README's table, findings and picture from the reference run.

`make reference` runs it, and a test checks that the README is up to date.
"""

import textwrap
from collections.abc import Iterable
from pathlib import Path

from amibench.analysis.answers import SubjectAnswer
from amibench.analysis.cells import CaseResult
from amibench.analysis.overview import Overview
from amibench.model.text import count
from amibench.report.explanations import PLAIN
from amibench.report.markdown import code
from amibench.report.note import note_subjects
from amibench.report.picture import draw_stores

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = ROOT / "outputs/reference"
PICTURE = "stores.png"
SHOWN = "langgraph-sqlite plain"
SUMMARY = "outputs/reference/summary.md"


def write_table(run: Overview) -> str:
    """Tabulate each edit on LangGraph's SqliteSaver: the draft's claim, our verdict, and what was served."""
    (subject,) = [noted for noted in note_subjects(run) if noted.row.label == SHOWN]
    version = subject.row.packages["langgraph-checkpoint-sqlite"]
    lines = [
        f"This is what LangGraph's `SqliteSaver` {version} did, with its default settings:",
        "",
        "| | The edit | The draft says | We measured | What the agent was served |",
        "|---|---|---|---|---|",
    ]
    for line in subject.lines:
        claim = _quote_draft(subject.row.variants(line.edit)[0])
        served = _abridge(line.served)
        lines.append(f"| {line.edit} | {PLAIN[line.edit]} | {claim} | {line.verdict} | {served} |")
    return "\n".join(lines)


def _quote_draft(result: CaseResult) -> str:
    """Return the verdict that the draft itself claims."""
    return next((claim.claimed for claim in result.claims if claim.by_draft), "no result published")


def _abridge(served: str) -> str:
    """Keep the difference that says most: the status, the length of the history, or else the first."""
    parts = served.split("; ")
    length = [part for part in parts if part.startswith("history has ")]
    telling = [part for part in parts if part.startswith("values.status is ")] or length or parts
    return code(telling[0])


def list_findings(run: Overview) -> list[str]:
    """Return five findings of one sentence each. Our own seal is in no count of stores."""
    theirs = [answer for answer in run.answers if answer.role in ("framework", "product") and answer.judged]
    return [
        _compare_with_claims(run),
        _judge_frameworks([answer for answer in theirs if answer.role == "framework"]),
        _judge_products([answer for answer in theirs if answer.role == "product"]),
        _judge_other_ways([answer for answer in theirs if answer.notices]),
        _judge_seal([answer for answer in run.answers if answer.role == "ours"]),
    ]


def _compare_with_claims(run: Overview) -> str:
    """Say how many of the published verdicts we reproduced."""
    same, other = run.agreements["agrees"], run.agreements["differs"]
    if not same + other:
        return "Nobody has published a verdict for the releases that we measured."
    found = (
        f"**We reproduced {same} of {count(same + other, 'published verdict')}**, from the draft and from"
        " other people's runs of it"
    )
    if not other:
        return f"{found}."
    return f"{found}, and [the summary]({SUMMARY}#what-differs) lists the {count(other, 'difference')}."


def _judge_frameworks(answers: list[SubjectAnswer]) -> str:
    """Say how many stores of agent frameworks noticed nothing, and name the others."""
    stores, noticing = _list_stores(answers), _list_stores(one for one in answers if one.notices)
    found = (
        f"**Of {count(len(stores), 'store')} that agent frameworks ship,"
        f" {len(stores) - len(noticing) or 'none'} noticed no edit at all**"
    )
    if not noticing:
        return f"{found}."
    labels = sorted(one.label for one in answers if one.notices)
    return f"{found}; an edit was noticed only by {_join(labels)}."


def _judge_products(answers: list[SubjectAnswer]) -> str:
    """Say how many products can refuse an edit, and how many only find it afterwards."""
    stores, refusing = _list_stores(answers), _list_stores(one for one in answers if one.refused)
    auditing = set(_list_stores(one for one in answers if one.audited)) - set(refusing)
    found = (
        f"**Of {count(len(stores), 'product')} made to detect tampering, {len(refusing) or 'none'} can refuse"
        " an edit when the agent reads**"
    )
    if refusing:
        found += f" ({_join(refusing)}, though not always with the options that the picture shows)"
    if auditing:
        found += f", and {len(auditing)} can only find it in an audit"
    return f"{found}."


def _judge_other_ways(answers: list[SubjectAnswer]) -> str:
    """Say how many of the configurations that notice anything can be got past, and what that presumes."""
    # A route that ends in the application's write also rests on our driver, which does not audit first.
    open_to_all = [one for one in answers if one.misses_by_itself]
    after_a_write = [one for one in answers if one.routes and one not in open_to_all]
    found = (
        f"**Of the {count(len(answers), 'configuration')} that noticed anything, not counting our own,"
        f" {len(open_to_all) or 'none'} still missed some way of making an edit**"
    )
    if after_a_write:
        found += (
            f", and {len(after_a_write)}{' more' if open_to_all else ''} missed an edit only if the"
            " application wrote a new record before running the audit"
        )
    if open_to_all or after_a_write:
        found += (
            f"; [the summary]({SUMMARY}#the-answer-for-each-subject) describes each miss, and says whether"
            " the store's makers document it"
        )
    return f"{found}."


def _judge_seal(answers: list[SubjectAnswer]) -> str:
    """Say what our own seal refused, in the weaker of its forms."""
    seal = "[The seal](docs/seal.md), our own wrapper for LangGraph"
    if not any(answer.judged for answer in answers):
        return f"{seal}, has no verdict in this run."
    weakest = min(answers, key=lambda answer: answer.stops)
    return (
        f"**{seal}, refused {weakest.stops[0]} of {count(len(weakest.edits), 'edit')} in every way that we"
        " made them**, by signing each record and keeping a note of the newest state outside the store, but"
        " it has had no outside review."
    )


def _list_stores(answers: Iterable[SubjectAnswer]) -> list[str]:
    """List the stores of these configurations, each once."""
    return sorted({answer.store for answer in answers})


def _join(names: list[str]) -> str:
    """Spell names as code, in a list with "and" before the last."""
    quoted = [code(name) for name in names]
    return quoted[0] if len(quoted) == 1 else f"{', '.join(quoted[:-1])} and {quoted[-1]}"


def update(readme: str, run: Overview) -> str:
    """Return the README with the text between each pair of markers written again."""
    findings = [
        textwrap.fill(
            f"- {text}", 120, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
        )
        for text in list_findings(run)
    ]
    for name, text in {"table": write_table(run), "findings": "\n".join(findings)}.items():
        before, start, rest = readme.partition(f"<!-- {name}: scripts/readme.py -->\n")
        _, end, after = rest.partition("<!-- end -->")
        if not end:
            raise SystemExit(f"README.md has lost the markers around its {name}. Put them back.")
        readme = f"{before}{start}{text}\n\n{end}{after}"
    return readme


if __name__ == "__main__":
    reference, file = Overview(REFERENCE), ROOT / "README.md"
    file.write_text(update(file.read_text(encoding="utf-8"), reference), encoding="utf-8")
    draw_stores(reference).write(REFERENCE / PICTURE)
