"""The ways in which work ends without a verdict."""

from collections.abc import Iterable
from difflib import get_close_matches

from amibench.model import NO_SUCH_TEXT, Result, Status


class BadInput(ValueError):
    """The user's params, arguments or files cannot be used. The message is one line."""

    def _render_traceback_(self) -> list[str]:
        """Return the one line that IPython shows in place of a traceback."""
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
        """Keep the name of the control, and the reason why it failed."""
        super().__init__(f"{control}: {why}")
        self.control, self.why = control, why


class NotTaken(ControlFailed):
    """The storage will not hold the edit, for example because of a unique key."""

    def __init__(self, objection: str) -> None:
        """Report the storage's objection as a failure of C3."""
        super().__init__("C3", f"storage does not take the edit: {objection}")


class Fault(NoVerdict):
    """A crash, a time-out, an exhausted resource or a mistake of ours."""

    def __init__(self, reason: str, exit_code: int | None = None) -> None:
        """Keep the reason, and the exit code of the process if one ended."""
        super().__init__(reason)
        self.exit_code = exit_code


class TimedOut(Fault):
    """A call into the library did not return."""


class ServerFault(Fault):
    """The subject's server does not answer, so no further trial is begun."""


class Mistake(Fault):
    """A user's own edit failed. The store and its server are sound."""


def refuse_idle_tamper(results: Iterable[Result]) -> None:
    """Raise BadInput if `tamper` matched nothing. That mistake shows only once a store has been seeded."""
    for result in results:
        if (result.reason or "").startswith(NO_SUCH_TEXT):
            raise BadInput(f"{result.subject}: {result.reason}")


def choose(kind: str, typed: str, valid: Iterable[str]) -> str:
    """Return the valid name that `typed` spells in any letter case, or raise BadInput with the nearest."""
    names = {_fold(name): name for name in valid}
    if _fold(typed) in names:
        return names[_fold(typed)]
    nearest = get_close_matches(_fold(typed), names, n=1, cutoff=0)
    hint = "there is none"
    if names:
        hint = f"did you mean {names[nearest[0]]!r}? Valid: {', '.join(names.values())}"
    raise BadInput(f"unknown {kind} {typed[:60]!r}; {hint}")


def _fold(name: str) -> str:
    """Normalise a name's letter case, outer spaces and underscores."""
    return name.strip().casefold().replace("_", "-")
