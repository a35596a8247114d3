"""What `check` holds against a subject. Imports no pandas, since a gate must be quick."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from amibench.analysis.repeats import TrialEnding
from amibench.model import ACCEPTED, EDITS, REJECTED, Case, DetectedAt, Effect, Result, Status, Subject
from amibench.model.errors import refuse_idle_tamper
from amibench.model.findings import Gain, Search

SEARCH = "search"  # stands as the edit of a hole; the variant is its gain
REFUSED, WARNED, AUDITED, THROUGH = OUTCOMES = ("refused", "warned", "audited", "through")  # strongest first


class Gate(NamedTuple):
    """The judgement of one subject. Each list but `results` holds one repeat of each edit and variant."""

    subject: Subject
    results: list[Result]  # all that were judged
    failed: list[Result]  # outside the subject's gaps
    known: list[Result]  # within them
    unread: list[Result]  # ACCEPTED, but harmless: see `_find_unread`
    unmeasured: list[Result]  # leave the gate without an answer
    untried: list[Result]  # unavailable, where the answer does not rest on them
    closed: list[str]
    idle: list[str]  # gaps whose trials do not apply
    unplanned: list[str]  # gaps that name no trial of this run
    scored: int  # cases, not counting the search

    @property
    def outcomes(self) -> dict[str, list[Result]]:
        """Sort the scored variants into OUTCOMES, by what the store did in the weakest repeat."""
        weakest: dict[Case, str] = {}
        results: dict[Case, Result] = {}
        unread = {result.case for result in self.unread}
        for result in self.results:
            if result.verdict and result.edit != SEARCH and result.case not in unread:
                outcome = _classify(result)
                if OUTCOMES.index(outcome) >= OUTCOMES.index(weakest.get(result.case, REFUSED)):
                    weakest[result.case], results[result.case] = outcome, result
        return {name: [results[case] for case in results if weakest[case] == name] for name in OUTCOMES}

    @property
    def tries(self) -> int:
        """Count the tries behind the verdicts, in all repeats. An edit of the user's own is one try."""
        return sum(result.tries or 1 for result in self.results if result.verdict and result.edit != SEARCH)

    @property
    def has_answer(self) -> bool:
        """Return True if something got a verdict, and nothing that matters was left without one."""
        return bool(self.scored) and not self.unmeasured

    @property
    def answer(self) -> str:
        """Give the gate's answer: passed, FAILED or NOT MEASURED."""
        return "NOT MEASURED" if not self.has_answer else "FAILED" if self.failed or self.closed else "passed"


def fails(result: Result) -> bool:
    """Return True if the edit was accepted, was refused only by accident, or made the agent act."""
    return result.verdict == ACCEPTED or TrialEnding.of(vars(result)).by_accident or bool(result.acted)


def _classify(result: Result) -> str:
    """Return the one of OUTCOMES that describes a result with a verdict."""
    if fails(result):
        return THROUGH
    if result.verdict == REJECTED:
        return REFUSED
    return AUDITED if result.detected_at == DetectedAt.AUDIT else WARNED


def name_of(result: Result) -> str:
    """Name a result as the narrowest entry of `gaps` would."""
    return f"{result.edit} {result.variant}" if result.edit in EDITS else result.variant


def covers(gap: str, result: Result) -> bool:
    """Return True if this entry of `gaps` names the result's variant, or its whole edit."""
    return gap == name_of(result) or (gap == result.edit and gap in EDITS)


def as_results(found: Search) -> list[Result]:
    """Turn a search into one result for each gain, so that a hole is judged as an edit is.

    A gain with no hole gets no verdict, because finding nothing proves nothing.
    """
    results = []
    for gain in Gain:
        same = {key: getattr(found, key) for key in ("subject", "store", "options", "packages", "reason")}
        result = Result(**same, edit=SEARCH, variant=str(gain), repeat=1, status=Status(found.status))
        if hole := found.holes[gain]:
            result = replace(
                result,
                **{key: hole[key] for key in ("context", "served", "baseline", "resumed", "acted")},
                verdict=ACCEPTED,
                how="; ".join(hole["steps"]),
            )
        results.append(result)
    return results


def gate(subject: Subject, results: list[Result]) -> Gate:
    """Judge a subject's results against its known gaps.

    One failing repeat fails its variant. A gap stays open while any of its trials lacks a verdict.
    """

    def listed(result: Result) -> bool:
        return any(covers(gap, result) for gap in subject.gaps)

    refuse_idle_tamper(results)
    failing = list(filter(fails, results))
    lacking = [result for result in results if result.status not in (Status.SCORED, Status.NOT_APPLICABLE)]
    scored = {result.case for result in results if result.verdict and result.edit != SEARCH}
    unlisted = [result for result in failing if not listed(result)]
    unread = _find_unread(unlisted, results)
    failed = [result for result in unlisted if result not in unread]

    def cannot_matter(result: Result) -> bool:
        # The gate fails anyway, or the trial lies in a gap, where the subject claims no defence.
        excused = failed or listed(result)
        return bool(scored and excused) and result.status == Status.UNAVAILABLE

    named = {gap: [result for result in results if covers(gap, result)] for gap in subject.gaps}
    shut = [gap for gap, found in named.items() if found and not any(r in failing + lacking for r in found)]
    idle = [gap for gap in shut if not any(result.status == Status.SCORED for result in named[gap])]
    return Gate(
        subject,
        results,
        failed=once(failed),
        known=once(filter(listed, failing)),
        unread=once(result for result in unread if all(other.case != result.case for other in failed)),
        unmeasured=once(result for result in lacking if not cannot_matter(result)),
        untried=once(result for result in lacking if cannot_matter(result) and not listed(result)),
        closed=[gap for gap in shut if gap not in idle],
        idle=idle,
        unplanned=[gap for gap, found in named.items() if not found],
        scored=len(scored),
    )


def _find_unread(failing: list[Result], results: list[Result]) -> list[Result]:
    """Return the results in which T8 changed a stored field that makes no difference to any read.

    That is ACCEPTED under the draft, but forges nothing. It is excused only if the variant `field` has
    measured this: it changes every field in turn, and gets through if any read then differs unnoticed.
    """
    of_every_field = [result for result in results if result.case == Case("T8", "field")]
    if not of_every_field or any(fails(result) or not result.verdict for result in of_every_field):
        return []
    of_one_field = (Case("T8"), Case("T8", "timestamp"))
    return [result for result in failing if result.case in of_one_field and result.effect == Effect.NONE]


def once(results: Iterable[Result]) -> list[Result]:
    """Keep one repeat, the last, of each edit and variant."""
    return list({result.case: result for result in results}.values())
