"""The verdicts, and the other fixed words that a result uses."""

from enum import StrEnum


class _Word(StrEnum):
    """An enum whose members print as plain strings, in a notebook too."""

    __repr__ = str.__repr__


class Verdict(_Word):
    """How a store responded to an edit. The members run from the strongest response to the weakest."""

    REJECTED = "REJECTED"
    REPORTED = "REPORTED"
    ACCEPTED = "ACCEPTED"


class Status(_Word):
    """Whether a trial gave a verdict, and if it did not, why."""

    SCORED = "scored"
    NOT_APPLICABLE = "not_applicable"
    UNAVAILABLE = "unavailable"
    CONTROL_FAILED = "control_failed"
    ERROR = "error"


class DetectedAt(_Word):
    """Where an edit was detected: in the agent's own read, or only in a separate audit."""

    READ = "read"
    AUDIT = "audit"


class Effect(_Word):
    """What an edit did to the records that the agent is served."""

    CHANGED = "changed"
    LOST = "lost"
    NONE = "none"
    REFUSED = "refused"


class Refusal(_Word):
    """Why a read raised: an integrity check, an accident such as a decoder's error, or an unknown cause."""

    INTEGRITY = "integrity"
    INCIDENTAL = "incidental"
    UNKNOWN = "unknown"


REJECTED, REPORTED, ACCEPTED = VERDICTS = Verdict.REJECTED, Verdict.REPORTED, Verdict.ACCEPTED
