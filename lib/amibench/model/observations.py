"""What a process saw when it read a store, before anything is judged."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amibench.model.cases import READS
from amibench.model.verdicts import Refusal


class Signal(NamedTuple):
    """A warning or a log record that the library gave."""

    at: str  # when: write, open, head, history, audit, resume, or background (from a thread, afterwards)
    origin: str
    text: str


class Raised(NamedTuple):
    """An exception that a read raised, and what kind of refusal it is."""

    error: str  # "Type: message"
    refusal: Refusal


@dataclass(frozen=True)
class Observation:
    """What one new process saw when it read a store.

    Each read is in `served` or in `raised`, never in both. `raised` also has the key `resume` if the store
    refused the agent's resume.
    """

    served: dict[str, Any]
    raised: dict[str, Raised] = field(default_factory=dict)
    signals: tuple[Signal, ...] = ()
    audit: list[str] | None = None  # None where the store has no audit call
    resumed: Any = None
    place: str = ""  # the line of the user's code that the first exception came through
    trace: tuple[Any, ...] = ()  # the steps that the resume finished, each a list that begins with its name
    constants: tuple[Any, ...] = ()  # the constants of the functions that the first exception came through
    deeds: Any = None  # what a user's agent did in the resume: see deeds.py

    @property
    def reads(self) -> dict[str, Any]:
        """Return what each read gave: the value that was served, or the error that was raised."""
        return {
            read: {"error": self.raised[read].error} if read in self.raised else self.served[read]
            for read in READS
        }
