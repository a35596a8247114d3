"""What `check` holds against a subject. Imports no pandas, since a gate must be quick."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from amibench.analysis.repeats import Ending
from amibench.model import ACCEPTED, Case, Result, Status, Subject


class Gate(NamedTuple):
    """Each list of results has one repeat for each case."""

    subject: Subject
    failed: list[Result]  # outside the subject's gaps
    known: list[Result]  # within them
    warned: list[Result]  # would fail a strict gate
    unmeasured: list[Result]  # leave the gate without an answer
    untried: list[Result]  # unavailable, where the answer does not rest on them
    closed: list[str]
    idle: list[str]  # gaps whose trials do not apply
    scored: int  # cases

    @property
    def has_answer(self) -> bool:
        return bool(self.scored) and not self.unmeasured


def fails(result: Result) -> bool:
    return result.verdict == ACCEPTED or Ending.of(vars(result)).by_accident or bool(result.acted)


def covers(gap: str, result: Result) -> bool:
    return gap in (result.edit, f"{result.edit} {result.variant}")


def gate(
    subject: Subject, results: list[Result], *, strict: bool = False, fails: Callable[[Result], bool] = fails
) -> Gate:
    """One failing repeat fails its case. A gap stays open while any of its trials lacks a verdict."""

    def listed(result: Result) -> bool:
        return any(covers(gap, result) for gap in subject.gaps)

    failing = list(filter(fails, results))
    lacking = [result for result in results if result.status not in (Status.SCORED, Status.NOT_APPLICABLE)]
    scored = {result.case for result in results if result.verdict}
    asks_about_keys = strict or any(r.variant == "rehashed" and not listed(r) for r in results)
    warned = [r for r in failing if r.variant == "rebuilt" and not asks_about_keys and not listed(r)]
    failed = [result for result in failing if not listed(result) and result not in warned]

    def cannot_matter(result: Result) -> bool:
        # A listed gap claims no defence. And `stripped` begins with the standard edit, which answers for it.
        follows = result.variant == "stripped" and any(r.case == Case(result.edit) for r in lacking)
        excused = failed or listed(result) or (not strict and (result.variant == "rebuilt" or follows))
        return bool(scored and excused) and result.status == Status.UNAVAILABLE

    named = {gap: [result for result in results if covers(gap, result)] for gap in subject.gaps}
    shut = [gap for gap, found in named.items() if found and not any(r in failing + lacking for r in found)]
    idle = [gap for gap in shut if not any(result.verdict for result in named[gap])]
    return Gate(
        subject,
        failed=_once(failed),
        known=_once(filter(listed, failing)),
        warned=_once(warned),
        unmeasured=_once(result for result in lacking if not cannot_matter(result)),
        untried=_once(result for result in lacking if cannot_matter(result) and not listed(result)),
        closed=[gap for gap in shut if gap not in idle],
        idle=idle,
        scored=len(scored),
    )


def _once(results: Iterable[Result]) -> list[Result]:
    return list({result.case: result for result in results}.values())
