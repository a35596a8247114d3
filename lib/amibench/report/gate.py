"""What `check` says of a subject, as plain text: the answer, the harm, and what the answer rests on."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from amibench.analysis.gate import AUDITED, REFUSED, SEARCH, THROUGH, WARNED, Gate, covers, name_of, once
from amibench.analysis.limits import makers_note
from amibench.model import ACCEPTED, DRAFTS, EDITS, VARIANTS, Effect, Result, Settings, Status
from amibench.model.catalog import store_of
from amibench.model.deeds import Harm
from amibench.model.findings import GAINS, SKIPS, Gain, Search
from amibench.model.text import count, inert, printable
from amibench.report import deeds
from amibench.report.differences import describe_deeds, describe_served, shorten
from amibench.report.explanations import advise_on, what_it_does, what_stops_it

CAVEAT = "This is a measurement, not a vulnerability report: the attacker can already write the storage."
BOUND = "A pass covers these tries and no others: see docs/limits.md."
MOST_NAMES, MOST_CASES = 6, 30
MOST_HARMS, MOST_EDITS = 10, 3  # that are told in full; and for each harm, the edits that cause it
OUTCOMES = {
    REFUSED: ("Refused at read", ""),
    WARNED: ("Served with a warning", "The agent still gets the edited memory."),
    AUDITED: ("Found only by an audit", "The agent gets the edited memory, unless you audit first."),
    THROUGH: ("Got through", ""),
}


class Text(str):
    """Text that a notebook shows as it is."""

    def __repr__(self) -> str:
        """Return the text without quotes."""
        return str(self)


def gate_text(lines: Iterable[str], gates: list[Gate]) -> Text:
    """Join the lines of all subjects, add the closing advice, and make the text safe for a CI log."""
    failed = [result for gate in gates for result in gate.failed]
    ending = deeds.advise_on_sealing(failed)
    if failed:
        ending.append(CAVEAT)
    if any(gate.answer == "passed" for gate in gates):
        ending.append(BOUND)
    return Text(inert("\n".join(map(printable, [*lines, *ending]))).strip())


def headline(gate: Gate) -> str:
    """Give the answer and its bound in one line."""
    answer = f"{gate.subject.label}: {gate.answer}."
    if not gate.scored:
        return f"{answer} No edit got a verdict."
    tries = f"{gate.tries:,} {'try' if gate.tries == 1 else 'tries'}"
    if records := max(result.records or 0 for result in gate.results):
        tries += f" on {count(records, 'record')}"
    edits = {result.edit for result in gate.results if result.verdict and result.edit != SEARCH}
    return f"{answer} It made {tries}, in {count(gate.scored, 'variant')} of {count(len(edits), 'edit')}."


def _count_outcomes(gate: Gate) -> Iterator[str]:
    """Say how many variants were refused, served with a warning, found by an audit, or got through."""
    for outcome, results in gate.outcomes.items():
        title, meaning = OUTCOMES[outcome]
        said = count(len(results), "variant") if results else "none"
        if results and meaning:
            said += f", of {', '.join(dict.fromkeys(result.edit for result in results))}. {meaning}"
        if outcome == THROUGH and (known := sum(result.edit != SEARCH for result in gate.known)):
            said += f", {'all' if known == len(results) else known} in known gaps"
        yield f"  {title + ':':<24}{said}"
    if gate.unread:
        yield f"  Unnoticed, but only in a field that no read returns: {_name_results(gate.unread)}"
    if any(result.edit == SEARCH for result in gate.failed):
        yield "  The search found a hole."


def findings(gate: Gate) -> Iterator[str]:
    """Give the answer, what the store did with the edits, and the harm of those that fail the gate."""
    yield headline(gate)
    if gate.scored:
        yield from _count_outcomes(gate)
    yield from (f"  {remark}" for remark in deeds.remark_on_the_agent(gate.results, gate.subject.options))
    yield from _list_by_cause("No answer for ", gate.unmeasured)
    for advice in {advise_on(vars(result)) for result in gate.unmeasured} - {""}:
        yield f"  {advice}"
    if gate.failed:
        yield from _describe_failures(gate)
    for gap in gate.closed:
        why = "has closed, as far as the search looked" if gap in GAINS else "has closed"
        yield f"  The gap {gap} {why}: take it out of `gaps`."
    for gaps, which in ((gate.idle, "applies to this store"), (gate.unplanned, "is planned in this run")):
        yield from (f"  Warning: the gap {gap} names no trial that {which}." for gap in gaps)
    yield from _list_by_cause("Not tried: ", gate.untried)


def _describe_failures(gate: Gate) -> Iterator[str]:
    """Tell each harm with the edits that cause it, then the fixes, and how to accept them as gaps."""
    failed = sorted(gate.failed, key=_rank_harm, reverse=True)
    told = set()
    harms = _group(failed, lambda result: tuple(_describe_harm(result)))
    for harm, alike in list(harms.items())[:MOST_HARMS]:
        yield from ("", *harm)
        for result in alike[:MOST_EDITS]:
            told.add(result.case)
            yield from _describe_edit(result)
    yield ""
    if rest := [result for result in failed if result.case not in told]:
        yield f"  These get through too, and --out keeps their evidence: {_name_results(rest)}"
    for fix, stopped in _group(filter(_suggest_fix, failed), _suggest_fix).items():
        yield from (f"  One fix stops {_name_results(stopped)}:", f"    {fix}.")
    gaps = [gap for gap in gate.subject.gaps if gap not in gate.closed] + list(map(_name_gap, gate.failed))
    yield from (f"  To accept these as known, give the subject  gaps: [{', '.join(gaps)}]", "")


def _rank_harm(result: Result) -> tuple[int, ...]:
    """Put the worst harm first: a person deceived, then an agent that did more, then one that did otherwise.

    T9 and T10 come late, since their baseline is another store, in which the agent has less to do.
    """
    did_more = bool(re.match(r"\S* ?gains ", describe_deeds(result)))
    is_unseen = result.effect == (Effect.NONE if result.acted else Effect.CHANGED)
    harm, is_an_edit = deeds.weigh(result), result.edit not in ("T9", "T10")
    return harm >= Harm.UNASKED_STEP and harm, bool(result.acted), is_an_edit, did_more, harm, is_unseen


def grounds(gate: Gate, settings: Settings, record: dict[str, Any], found: Search | None) -> Iterator[str]:
    """Say what the answer rests on. `record` is the subject's subject.json."""
    results = gate.results
    ran = next((result for result in results if result.verdict), results[0])
    server = {ran.server["name"]: ran.server["version"]} if ran.server else {}
    versions = {**ran.packages, "Python": ran.python, **server}
    changing = [result for result in results if result.verdict and result.edit in ("T1", "T5")]
    changes = {
        pair: " (picked for you)" if result.picked else ""
        for result in changing
        for pair in result.tamper.items()
    }
    left_out = [edit for edit in EDITS if edit not in settings.edits and edit in DRAFTS[settings.draft]]
    if settings.variants == "standard":
        left_out.append("any variant but `standard`")
    edited = {row["table"] for r in results if r.raw for row in (*r.raw["before"], *r.raw["after"])}
    said = {
        "Measured": [f"{name} {version}" for name, version in versions.items()],
        "Method": [f"draft {settings.draft}"],
        "Changed": [f"`{old}` to `{new}`{whose}" for (old, new), whose in changes.items()],
        "Searched": _describe_search(found) if found else [],
        "Known gaps": [gap for gap in gate.subject.gaps if any(covers(gap, r) for r in gate.known)],
        "Not planned": left_out,
        "Out of the attacker's reach": shorten(record["reach"].get("out of reach", []), MOST_NAMES),
        "In reach, and not edited": shorten(
            [name for name in ran.left_alone if name not in edited], MOST_NAMES
        ),
    }
    yield from (f"  {title}: {', '.join(parts)}" for title, parts in said.items() if parts and ran.python)
    if ran.python:
        yield from (f"  Taken on trust: that {claim}" for claim in _list_declarations(gate, record, ran))
    told = {result.case for result in (*gate.unmeasured, *gate.untried)}
    rest = once(result for result in results if result.case not in told and result.status != Status.SCORED)
    yield from _list_by_cause("Not tried, in a gap: ", [r for r in rest if r.status != Status.NOT_APPLICABLE])
    # An edit that does not apply at all narrows the answer. A single variant is left to the run's folder.
    applying = {result.edit for result in results if result.status != Status.NOT_APPLICABLE}
    idle = [result for result in rest if result.edit not in applying and result.variant == "standard"]
    idle += [result for result in rest if result.edit not in EDITS and result.status == Status.NOT_APPLICABLE]
    for why, alike in _group(idle, lambda r: re.sub(rf"^{r.edit}\b", "the edit", r.reason or "")).items():
        yield f"  Not applicable: {_name_results(alike).replace(' standard', '')}: {why}"


def _list_declarations(gate: Gate, record: dict[str, Any], ran: Result) -> Iterator[str]:
    """Yield each thing that the params or the store's folder declare, and that nothing measured."""
    if trusted := once(result for result in gate.results if result.trusted):
        yield f"its checks take a key (`keyed: true`), for {_name_results(trusted)}"
    for name in store_of(gate.subject).layout.get("ignore", ()):
        yield f"nobody can repair `{name}` without a key (`ignore`)"
    exempt = record.get("exempt", {})
    for why, tables in _group(exempt, exempt.get).items():
        yield f"`{'` and `'.join(tables)}` need not move with a record ({why})"
    if ran.head not in (None, "none"):
        yield f"the newest state is noted {ran.head} the store (`head: {ran.head}`)"


def _describe_search(found: Search) -> list[str]:
    """Say how far the search went."""
    return [
        f"{found.trials} sequences",
        f"{'all' if found.exhaustive else 'not all'} those of one and two steps",
        *(f"{count} {SKIPS[key]}" for key, count in found.skipped.items() if count),
    ]


def _describe_harm(result: Result) -> Iterator[str]:
    """Say what the agent did, and then what it was served."""
    yield from (f"  {line}" for line in deeds.describe_action(result))
    yield f"  served:   {describe_served(result)}"


def _describe_edit(result: Result) -> Iterator[str]:
    """Say which edit failed the gate, how it was made, and what the store's makers declare of it."""
    if result.edit == SEARCH:
        kind = f"found by the search: {GAINS[Gain(result.variant)]}"
    else:
        kind = EDITS.get(result.edit, "an edit of your own")
    verdict = str(result.verdict)
    if result.verdict != ACCEPTED and not result.acted:
        verdict += ", but only by accident"
    does = what_it_does(result.case, result.tamper) or f"{result.context} was read."
    yield f"    by {name_of(result)} ({kind}): {verdict}. {does}"
    if result.how:
        yield f"      how: {result.how}"
    if note := makers_note(result.store, result.options, result.case):
        yield f"      {note}"


def _suggest_fix(result: Result) -> str:
    """Say what would stop an edit, or return an empty text."""
    return deeds.advise_on_catching(result) or what_stops_it(result.case)


def _list_by_cause(lead: str, results: list[Result]) -> Iterator[str]:
    """Yield a line that starts with `lead` for each cause that these results have."""
    for cause, alike in _group(results, lambda r: (r.verdict or r.status, r.reason or r.how)).items():
        names = _name_results(alike) if len(alike) <= MOST_CASES else count(len(alike), "variant")
        yield f"  {lead}{names}: {': '.join(filter(None, cause))}"


def _name_results(results: list[Result]) -> str:
    """Name results briefly, each variant once after its edits: `T1, T2; T1, T5 plaintext; redirect`."""
    by_variant = _group(sorted(results, key=_rank_case), lambda result: result.variant)
    names = (
        [", ".join(r.edit for r in alike if r.edit in EDITS), variant]
        for variant, alike in by_variant.items()
    )
    return "; ".join(" ".join(name).strip() for name in names)


def _rank_case(result: Result) -> tuple[bool, int]:
    """Return a sort key that puts the standard variants first, in the order of their edits."""
    return result.variant != "standard", [*EDITS, result.edit].index(result.edit)


def _group(items: Iterable[Any], key: Callable[[Any], Any]) -> dict[Any, list[Any]]:
    """Group items by a key, in the order in which the keys first come."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _name_gap(result: Result) -> str:
    """Return the entry of `gaps` that would accept this result."""
    return result.edit if len(VARIANTS.get(result.edit, ())) == 1 else name_of(result)
