"""What `check` says of a subject, as plain text: the answer, the harm, and what the answer rests on."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from amibench.analysis.gate import SEARCH, Gate, covers, name_of, once
from amibench.model import ACCEPTED, DRAFTS, EDITS, VARIANTS, Effect, Result, Settings, Status
from amibench.model.catalog import store_of
from amibench.model.findings import GAINS, SKIPS, Gain, Search
from amibench.model.text import brief, inert, printable
from amibench.render.differences import differences
from amibench.render.explanations import declared_limit, what_it_does, what_stops_it

CAVEAT = "This is a measurement, not a vulnerability report: the editor can already write the storage."
SEAL = "For LangGraph, amibench-seal wraps a saver and a long-term store in such defences: see docs/seal.md."
FIXES = {
    "long-term": "in the long-term store, {}",
    "rebuilt": "{}, under a key from $AMIBENCH_KEY or HOME: the stranger has your code and your `env`",
}
MOST_DIFFERENCES, MOST_NAMES = 3, 6


class Text(str):
    """Shown by a notebook as it is, without quotes."""

    def __repr__(self) -> str:
        return str(self)


def gate_text(lines: Iterable[str], gates: list[Gate]) -> Text:
    failed = [result for gate in gates for result in gate.failed]
    on_langgraph = any(name.startswith("langgraph") for result in failed for name in result.packages)
    ending = [SEAL] * on_langgraph + [CAVEAT] * bool(failed)
    return Text(inert("\n".join(map(printable, [*lines, *ending]))).strip())


def findings(gate: Gate) -> Iterator[str]:
    known, failing = (sum(result.edit != SEARCH for result in part) for part in (gate.known, gate.failed))
    counts = (
        f"Of {gate.scored} edits and variants, {gate.scored - failing - known} caught, "
        f"{known} in known gaps, {failing} failing."
    )
    counts += " The search found a hole." * (failing < len(gate.failed))
    yield f"{gate.subject.label}: {gate.answer}. {counts if gate.scored else 'No edit got a verdict.'}"
    yield from _by_cause("No answer for ", gate.unmeasured)
    if gate.failed:
        yield from _failures(gate)
    for gap in gate.closed:
        why = "has closed, as far as the search looked" if gap in GAINS else "has closed"
        yield f"  The gap {gap} {why}: take it out of `gaps`."
    for gaps, which in ((gate.idle, "applies to this store"), (gate.unplanned, "is planned in this run")):
        yield from (f"  Warning: the gap {gap} names no trial that {which}." for gap in gaps)
    yield from _by_cause("Not tried: ", gate.untried)


def _failures(gate: Gate) -> Iterator[str]:
    failed = sorted(gate.failed, key=_gravity, reverse=True)
    for harm, alike in _grouped(failed, lambda result: tuple(_harm(result))).items():
        yield from ("", *harm, *(line for result in alike for line in _edit(result)))
    yield ""
    for fix, stopped in _grouped(filter(_fix, failed), _fix).items():
        yield from (f"  One fix stops {_names(stopped)}:", f"    {fix}.")
    gaps = [gap for gap in gate.subject.gaps if gap not in gate.closed] + list(map(_gap, gate.failed))
    yield from (f"  To accept these as known, give the subject  gaps: [{', '.join(gaps)}]", "")


def _gravity(result: Result) -> tuple[bool, ...]:
    """An agent that did more comes first; then one that did otherwise, though no read shows why."""
    did_more = bool(re.match(r"\S* ?gains ", _deeds(result)))
    return did_more, bool(result.acted), result.effect == (Effect.NONE if result.acted else Effect.CHANGED)


def _deeds(result: Result) -> str:
    did = result.resumed if result.acted else None
    if did and isinstance(did["served"], dict) and did["served"].keys() == {"ran", "then"}:
        return f"it ran {brief(did['served']['ran'])}, and then raised {brief(did['served']['then'])}"
    return _differences(did["served"], did["baseline"]) if did else ""


def grounds(gate: Gate, settings: Settings, record: dict[str, Any], found: Search | None) -> Iterator[str]:
    """What the answer rests on. `record` is the subject's subject.json."""
    results, kind = gate.results, store_of(gate.subject)
    ran = next((result for result in results if result.verdict), results[0])
    server = {ran.server["name"]: ran.server["version"]} if ran.server else {}
    versions = {**ran.packages, "Python": ran.python, **server}
    changing = [result for result in results if result.verdict and result.edit in ("T1", "T5")]
    changes = {
        pair: " (picked for you)" * result.picked for result in changing for pair in result.tamper.items()
    }
    left_out = [edit for edit in EDITS if edit not in settings.edits and edit in DRAFTS[settings.draft]]
    exempt = _grouped(record.get("exempt", {}), lambda table: record["exempt"][table])
    edited = {row["table"] for r in results if r.raw for row in (*r.raw["before"], *r.raw["after"])}
    said = {
        "Measured": [f"{name} {version}" for name, version in versions.items()],
        "Method": [f"draft {settings.draft}"],
        "Changed": [f"`{old}` to `{new}`{whose}" for (old, new), whose in changes.items()],
        "Searched": _searched(found) if found else [],
        "Known gaps": [gap for gap in gate.subject.gaps if any(covers(gap, r) for r in gate.known)],
        "Not planned": left_out + ["any variant but `standard`"] * (settings.variants == "standard"),
        "Taken on trust": [
            *["keyed = true"] * bool(gate.subject.keyed or kind.layout.get("keyed")),
            *(f"ignore {name}" for name in kind.layout.get("ignore", ())),
            *(f"exempt {' and '.join(tables)} ({why})" for why, tables in exempt.items()),
            *[f"head: {ran.head}"] * (ran.head not in (None, "none")),
        ],
        "Out of the editor's reach": _few(record["reach"].get("out of reach", []), MOST_NAMES),
        "In reach, and not edited": _few([name for name in ran.left_alone if name not in edited], MOST_NAMES),
    }
    yield from (f"  {title}: {', '.join(parts)}" for title, parts in said.items() if parts and ran.python)
    told = {result.case for result in (*gate.unmeasured, *gate.untried)}
    rest = once(result for result in results if result.case not in told and result.status != Status.SCORED)
    yield from _by_cause("Not tried, in a gap: ", [r for r in rest if r.status != Status.NOT_APPLICABLE])
    idle = [result for result in rest if result.status == Status.NOT_APPLICABLE]
    for why, alike in _grouped(idle, lambda r: re.sub(rf"^{r.edit}\b", "the edit", r.reason or "")).items():
        yield f"  Not applicable: {_names(alike)}: {why}"


def _searched(found: Search) -> list[str]:
    return [
        f"{found.trials} sequences",
        f"{'all' if found.exhaustive else 'not all'} those of one and two steps",
        *(f"{count} {SKIPS[key]}" for key, count in found.skipped.items() if count),
    ]


def _harm(result: Result) -> Iterator[str]:
    """What the agent did, and then what it was served."""
    if result.acted:
        yield f"  the agent acted: {_deeds(result)}"
    served, usual = dict(result.served or {}), dict(result.baseline or {})
    path = "long-term items" if (result.how or "").startswith("the item") else ""
    head = _differences(served.pop("head", None), usual.pop("head", None), path)
    history, before = served.get("history"), usual.get("history")
    if isinstance(history, list) and isinstance(before, list) and len(history) != len(before):
        rest = f"history has {len(history)} records, not {len(before)}"
    else:
        rest = "" if head else _differences(served, usual)
    yield f"  served:   {'; '.join(filter(None, [head, rest])) or 'the same as without the edit'}"


def _edit(result: Result) -> Iterator[str]:
    if result.edit == SEARCH:
        kind = f"found by the search: {GAINS[Gain(result.variant)]}"
    else:
        kind = EDITS.get(result.edit, "an edit of your own")
    verdict = (
        f"{result.verdict}{', but only by accident' * (result.verdict != ACCEPTED and not result.acted)}"
    )
    does = what_it_does(result.case, result.tamper) or f"{result.context} was read."
    yield f"    by {name_of(result)} ({kind}): {verdict}. {does}"
    if result.how:
        yield f"      how: {result.how}"
    if limit := declared_limit(result.store, result.variant):
        yield f"      Its makers declare: {limit}"


def _fix(result: Result) -> str:
    defence = what_stops_it(result.case)
    return defence and FIXES.get(result.variant, "{}").format(defence)


def _by_cause(lead: str, results: list[Result]) -> Iterator[str]:
    for cause, alike in _grouped(results, lambda r: (r.verdict or r.status, r.reason or r.how)).items():
        yield f"  {lead}{_names(alike)}: {': '.join(filter(None, cause))}"


def _names(results: list[Result]) -> str:
    """Such as `T1, T2; T1, T5 plaintext; redirect`: a variant is named once, after its edits."""
    by_variant = _grouped(sorted(results, key=_place), lambda result: result.variant)
    names = (
        [", ".join(r.edit for r in alike if r.edit in EDITS), variant]
        for variant, alike in by_variant.items()
    )
    return "; ".join(" ".join(name).strip() for name in names)


def _place(result: Result) -> tuple[bool, int]:
    return result.variant != "standard", [*EDITS, result.edit].index(result.edit)


def _differences(new: Any, old: Any, path: str = "") -> str:
    return "; ".join(_few(list(differences(new, old, path)), MOST_DIFFERENCES))


def _few(parts: list[str], most: int) -> list[str]:
    return parts if len(parts) <= most + 1 else [*parts[:most], f"and {len(parts) - most} more"]


def _grouped(items: Iterable[Any], key: Callable[[Any], Any]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _gap(result: Result) -> str:
    return result.edit if len(VARIANTS.get(result.edit, ())) == 1 else name_of(result)
