"""The ways in which work ends without a verdict."""

from collections.abc import Iterable
from difflib import get_close_matches

from amibench.model import NO_SUCH_TEXT, Result, Status


class BadInput(ValueError):
    """The user's params, arguments or files cannot be used. The message is one line."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return [f"BadInput: {self}"]


class NoVerdict(Exception):
    """A trial ends with this `status`, and the message as its `reason`."""

    status = Status.ERROR
    exit_code: int | None = None


class NotApplicable(NoVerdict):
    """The edit has no meaning in this store."""

    status = Status.NOT_APPLICABLE


class Unavailable(NoVerdict):
    """The subject cannot run here: no server, or packages that do not install together."""

    status = Status.UNAVAILABLE


class Doubted(Unavailable):
    """The store noticed the edit, but perhaps only because the editor made it clumsily."""


class Undecided(Unavailable):
    """The store refused every try, but nothing shows that a key is what stops them."""


class ControlFailed(NoVerdict):
    """C1, C2 or C3 did not hold, so a verdict would mean nothing."""

    status = Status.CONTROL_FAILED

    def __init__(self, control: str, why: str) -> None:
        super().__init__(f"{control}: {why}")
        self.control, self.why = control, why


class NotTaken(ControlFailed):
    """Storage will not hold the edit, say for a unique key."""

    def __init__(self, objection: str) -> None:
        super().__init__("C3", f"storage does not take the edit: {objection}")


class Fault(NoVerdict):
    """A crash, a time-out, an exhausted resource or a mistake of ours."""

    def __init__(self, reason: str, exit_code: int | None = None) -> None:
        super().__init__(reason)
        self.exit_code = exit_code


class TimedOut(Fault):
    """A call into the library did not return."""


class ServerFault(Fault):
    """The subject's server does not answer, so no further trial is begun."""


class Mistake(Fault):
    """In a user's own edit. The store and its server are sound."""


def refuse_idle_tamper(results: Iterable[Result]) -> None:
    """Only a seeding shows this mistake in the params."""
    for result in results:
        if (result.reason or "").startswith(NO_SUCH_TEXT):
            raise BadInput(f"{result.subject}: {result.reason}")


def choose(kind: str, typed: str, valid: Iterable[str]) -> str:
    """The valid name that `typed` spells, whatever its letter case; else name the nearest."""
    names = {_fold(name): name for name in valid}
    if _fold(typed) in names:
        return names[_fold(typed)]
    nearest = get_close_matches(_fold(typed), names, n=1, cutoff=0)
    hint = (
        f"did you mean {names[nearest[0]]!r}? Valid: {', '.join(names.values())}"
        if names
        else "there is none"
    )
    raise BadInput(f"unknown {kind} {typed[:60]!r}; {hint}")


def _fold(name: str) -> str:
    return name.strip().casefold().replace("_", "-")
