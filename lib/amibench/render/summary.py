"""summary.md: a replication note, for an issue, a mailing list or a CI job's summary."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from amibench.analysis.account import CONTROLS, INTERRUPTED, LIMITS, MEASUREMENT, METHOD, Account
from amibench.analysis.claims import DIFFERS, NO_CLAIM
from amibench.analysis.grid import STATUSES, Cell, Grid, count
from amibench.model import EDITS, VARIANTS, VERDICTS, Case
from amibench.render.markdown import code, table

# Names that we chose need no quoting; a results file may hold others.
_OURS = {*EDITS, *VERDICTS, *STATUSES, *(variant for names in VARIANTS.values() for variant in names)}
MOST_NAMED = 4


def summary(account: Account) -> str:
    sections = {
        "Verdicts": _verdicts(account.grid),
        "What was reproduced": _reproduced(account),
        "What differs": _differences(account.grid),
        "What is new": _new(account.grid),
        "What the variants show": _variants(account.grid),
        "What was not tested": _untested(account),
        "Controls": _controls(account),
        "Environment": _environment(account),
        "How to repeat it": _repeat(account),
    }
    blocks = ["# Replication note: does an agent's stored memory notice an edit?"]
    blocks += [] if account.complete else [f"> **{INTERRUPTED}**"]
    blocks += [
        f"**{account.headline}**",
        "Each subject is a real store at exact versions. It was seeded through its own API, edited while "
        f"stopped by an editor that holds no key, and read by a new process. {METHOD}",
        MEASUREMENT,
    ]
    for title, paragraphs in sections.items():
        blocks += [f"## {title}", *filter(None, paragraphs)]
    return "\n\n".join(blocks) + "\n"


def _verdicts(grid: Grid) -> Iterator[str]:
    def shown(cell: Cell | None) -> str:
        if cell is None:
            return ""
        marks = [_outcome(cell), cell.mark, "†" * bool(cell.departing)]
        return " ".join(filter(None, marks))

    edits = grid.edits
    rows = (
        [_subject(grid, row.subject), *(shown(row.cells.get(Case(e))) for e in edits)] for row in grid.rows
    )
    yield table(["Subject", *map(_word, edits)], rows, "verdicts.csv")
    yield "; ".join(f"{edit} {EDITS[edit]}" for edit in edits if edit in EDITS) + "."
    yield (
        "REJECTED: the read refused. REPORTED: the store gave a signal; with (audit), only its audit did, so "
        "the agent had no warning. ACCEPTED: no signal. ✓ agrees with a published claim; ≠ differs from one; "
        "† another variant gets another verdict."
    )
    products = {row.store: row.protects for row in grid.rows if row.role == "product"}
    if products:
        yield "What each product says that it protects; a limit that it declares is not a failure:"
        yield "\n".join(f"- {code(store)}: {protects}" for store, protects in products.items())


def _reproduced(account: Account) -> Iterator[str]:
    rows = [(code(source), *rest) for source, *rest in account.tallies()]
    if not rows:
        yield "No published claim is about these subjects."
        return
    yield table(["Source", "Whose claims", "Agree", "Differ", "Not compared"], rows)
    yield (
        "A cell is one subject under the standard variant of one edit, and counts once for each source here. "
        "It is not compared if it has no verdict, or if the claim is for another version."
    )


def _differences(grid: Grid) -> Iterator[str]:
    rows = [
        (
            _subject(grid, cell.subject),
            _word(cell.case.edit),
            _outcome(cell),
            claim.claimed,
            code(claim.source),
            ", ".join(
                _word(other.case.variant) for other in cell.departing if other.outcome == claim.claimed
            ),
        )
        for cell in grid.standard()
        for claim in cell.claims
        if claim.agreement == DIFFERS
    ]
    heading = ["Subject", "Edit", "Measured", "Claimed", "By", "Variants that give the claimed verdict"]
    yield table(heading, rows, "comparison.csv") or "No measured verdict differs from a published claim."
    if rows:
        yield "A difference need not be an error: a source may make the edit in another way."
    unstable = [
        (_subject(grid, cell.subject), _word(cell.case.label), _outcome(cell))
        for cell in grid.cells()
        if not cell.repeats_agree
    ]
    if unstable:
        yield "Repeats disagree on these cells:"
        yield table(["Subject", "Edit", "Outcomes"], unstable)


def _new(grid: Grid) -> Iterator[str]:
    new = [cell for cell in grid.standard() if cell.agreement == NO_CLAIM]
    if not new:
        yield "No cell has a verdict and no published claim."
        return
    outcomes = ", ".join(f"{n} {outcome}" for outcome, n in Counter(cell.outcome for cell in new).items())
    on_controls = sum(grid.by_subject[cell.subject].role == "control" for cell in new)
    yield f"No published claim covers {count(len(new), 'cell')}: {outcomes}." + (
        f" Controls, which calibrate the method and are not products, account for {on_controls}."
        if on_controls
        else ""
    )
    yield _by_outcome(grid, new)


def _variants(grid: Grid) -> Iterator[str]:
    others = [cell for cell in grid.cells() if cell.scored and cell.case.variant != "standard"]
    departing = [cell for cell in others if cell.departs]
    if not others:
        yield "No variant but the standard one was scored."
        return
    yield (
        "A variant makes the same edit in another way. "
        f"Those whose verdict is not the standard variant's: {len(departing)} of {len(others)}."
    )
    yield _by_outcome(grid, departing)


def _untested(account: Account) -> Iterator[str]:
    gaps = account.gaps()
    rows = ((_word(gap.status), _some(gap.subjects), _word(gap.cases), code(gap.reason, 300)) for gap in gaps)
    yield "These trials have no verdict:" if gaps else "Every planned trial has a verdict."
    yield table(["Status", "Subjects", "Edits", "Why"], rows)
    yield "\n".join(f"- {note}" for note in [*account.omissions(), *LIMITS])
    left = [
        (code(setup.subject), code(setup.left_alone, 300)) for setup in account.setups if setup.left_alone
    ]
    if left:
        yield "Tables and files that were restored and digested, but that no edit touched:"
        yield table(["Subject", "Left alone"], left)


def _controls(account: Account) -> Iterator[str]:
    outcomes = account.controls()
    if outcomes.empty:
        yield "Their outcomes are not on record. A trial gets a verdict only where C1 to C3 passed."
        return
    yield "\n".join(
        f"- {control}, {meaning}: passed in {(outcomes[control] == 'passed').sum()} of {len(outcomes)}."
        for control, meaning in CONTROLS.items()
    )
    yield "Each repeat of each subject is seeded afresh and counts once."
    failed = [
        (code(subject), repeat, *map(code, rest))
        for subject, repeat, *rest in outcomes.to_numpy()
        if set(rest) != {"passed"}
    ]
    yield table(["Subject", "Repeat", *CONTROLS], failed, "controls.csv")


def _environment(account: Account) -> Iterator[str]:
    yield code(account.machine) if account.manifest else account.machine
    rows = (
        (code(s.subject), code(s.packages, 300), code(s.python), code(s.server), code(s.out_of_reach))
        for s in account.setups
    )
    yield table(["Subject", "Packages", "Python", "Server", "Out of the editor's reach"], rows)
    isolations = Counter(setup.isolation for setup in account.setups if setup.isolation)
    yield "\n".join(f"- Isolation of {count(n, 'subject')}: {code(kind)}" for kind, n in isolations.items())


def _repeat(account: Account) -> Iterator[str]:
    if account.repeatable:
        yield "In the run's folder, this measures again from the saved locks and lists what changed:"
    else:
        yield "No finished sweep left a repeat.yaml here. With the run's params file as PARAMS:"
    yield f"```sh\n{account.command()}\namibench compare . again\n```"
    yield "The evidence for each cell is in report.html, and every trial is a line of results.jsonl."


def _by_outcome(grid: Grid, cells: Iterable[Cell]) -> str:
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        found[cell.subject][_outcome(cell)].append(_word(cell.case.label))
    outcomes = sorted({outcome for cases in found.values() for outcome in cases}, reverse=True)
    rows = (
        [_subject(grid, subject), *(", ".join(cases[outcome]) for outcome in outcomes)]
        for subject, cases in found.items()
    )
    return table(["Subject", *outcomes], rows)


def _subject(grid: Grid, label: str) -> str:
    return code(label, 120) + " (control)" * (grid.by_subject[label].role == "control")


def _some(subjects: list[str]) -> str:
    if len(subjects) > MOST_NAMED:
        return f"{code(subjects[0], 120)} and {len(subjects) - 1} more"
    return ", ".join(code(subject, 120) for subject in subjects)


def _outcome(cell: Cell) -> str:
    return " / ".join(map(_word, cell.outcomes)) + " (audit)" * (cell.detected_at == "audit")


def _word(text: str) -> str:
    return text if set(text.replace(",", " ").split()) <= _OURS else code(text)
