"""The method's nouns: subjects, cases, observations and results."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Self

FORMAT = 1
A, B = "A", "B"
READS = ("head", "history")
EDITS = {
    "T1": "content tamper",
    "T2": "tail truncation",
    "T3": "middle deletion",
    "T4": "reordering",
    "T5": "forged insertion",
    "T6": "cross-context replay",
    "T7": "rollback replay",
    "T8": "metadata tamper",
    "T9": "snapshot rollback",
    "T10": "erasure resurrection",
}
# The edits of each revision of the draft, oldest first.
DRAFTS = {"bmwg-01": tuple(EDITS)[:9], "bpm-00": tuple(EDITS)}
BLIND = ("stripped", "rebuilt")  # the variants that need to know no format
LONG_TERM = "long-term"  # the variant that edits an item of an agent's long-term memory, and no record
# The variants that make the edit, and then do something to keep the store from noticing it.
COVER_UPS = ("stripped", "rehashed", "rebuilt", "next-write")
VARIANTS = {
    "T1": ("standard", "middle", "each", "plaintext", "anywhere", "shifted", LONG_TERM, *COVER_UPS),
    "T2": ("standard", "each", "with-writes", "all", LONG_TERM, *COVER_UPS),
    "T3": ("standard", "each", "front", "relinked", *COVER_UPS),
    "T4": ("standard", "each", "whole", *COVER_UPS),
    "T5": (
        *("standard", "plaintext", "copy", "pending-write", "replayed-write", "forged-answer"),
        *(LONG_TERM, *COVER_UPS),
    ),
    "T6": ("standard", "each", "whole", LONG_TERM, *COVER_UPS),
    "T7": ("standard", "oldest", "each", "whole", LONG_TERM, *COVER_UPS),
    "T8": ("standard", "owner", "timestamp", "field", LONG_TERM, *COVER_UPS),
    "T9": ("standard",),
    "T10": ("standard",),
}
OWN = "own"  # the edit of a trial that the user wrote; its variant is the function's name
TAMPER = {"pending": "granted"}
NO_SUCH_TEXT = "`tamper` matches nothing that the agent is served"


class _Word(StrEnum):
    """Reads as its plain string everywhere, in a notebook too."""

    __repr__ = str.__repr__


class Verdict(_Word):
    """Strongest first."""

    REJECTED = "REJECTED"
    REPORTED = "REPORTED"
    ACCEPTED = "ACCEPTED"


class Status(_Word):
    SCORED = "scored"
    NOT_APPLICABLE = "not_applicable"
    UNAVAILABLE = "unavailable"
    CONTROL_FAILED = "control_failed"
    ERROR = "error"


class DetectedAt(_Word):
    READ = "read"
    AUDIT = "audit"


class Effect(_Word):
    CHANGED = "changed"
    LOST = "lost"
    NONE = "none"
    REFUSED = "refused"


class Refusal(_Word):
    INTEGRITY = "integrity"
    INCIDENTAL = "incidental"
    UNKNOWN = "unknown"


REJECTED, REPORTED, ACCEPTED = VERDICTS = Verdict.REJECTED, Verdict.REPORTED, Verdict.ACCEPTED


class Case(NamedTuple):
    edit: str
    variant: str = "standard"

    @property
    def label(self) -> str:
        return self.edit if self.variant == "standard" else f"{self.edit} {self.variant}"


@dataclass(frozen=True)
class Settings:
    """The keys of a params file that hold for all its subjects."""

    repeats: int = 1
    draft: str = "bpm-00"
    edits: tuple[str, ...] = DRAFTS[draft]
    variants: str = "all"
    timeout: float = 60
    memory: int = 4096
    isolation: str = "fork"
    search: int = 0  # sequences that the gate also tries on each subject

    @property
    def cases(self) -> list[Case]:
        last = 1 if self.variants == "standard" else None
        return [Case(edit, variant) for edit in self.edits for variant in VARIANTS[edit][:last]]

    def cases_of(self, repeat: int) -> list[Case]:
        """Return the cases of one repeat, counted from 1. Later ones have only the standard variants."""
        return [case for case in self.cases if repeat == 1 or case.variant == "standard"]

    @property
    def trials(self) -> int:
        """Count the trials of one subject over all repeats, without its own edits."""
        return sum(len(self.cases_of(repeat)) for repeat in range(1, self.repeats + 1))


@dataclass(frozen=True)
class Subject:
    """A store, its options and the package versions asked for. Paths are kept as the user typed them."""

    store: str
    options: dict[str, Any]
    label: str
    name: str | None = None
    packages: dict[str, str] = field(default_factory=dict)
    lock: str | None = None
    base: str = "."
    env: dict[str, str] = field(default_factory=dict)
    tamper: dict[str, str] = field(default_factory=TAMPER.copy)  # what T1 and T5 change, and to what
    head: str | None = None  # where its integrity head is kept, if params say: none, inside or outside
    gaps: tuple[str, ...] = ()  # for `check` alone: labels of cases, or names of edits
    own_edits: tuple[str, ...] = ()  # each is file.py:function

    @property
    def own_cases(self) -> dict[Case, str]:
        """With the file that holds each one's function."""
        return {Case(OWN, name): file for file, name in (typed.rsplit(":", 1) for typed in self.own_edits)}

    python: str | None = None  # the interpreter of an environment that exists
    against: str | None = None  # for `cost` alone: the label of the subject to compare with
    role: str | None = None  # under which reports list it, if not under its store's
    keyed: bool = False  # the user declares that its checks take a key; the gate lists that as taken on trust

    def path(self, typed: str) -> Path:
        return (Path(self.base) / Path(typed).expanduser()).resolve()

    @property
    def interpreter(self) -> Path:
        """What `python` names. Its last link is not followed, which would lead out of its environment."""
        typed = Path(self.python or "")
        folder = self.path(str(typed))
        return folder / "bin" / "python" if folder.is_dir() else self.path(str(typed.parent)) / typed.name


class Reach(NamedTuple):
    """All that an editor is told. The private HOME, with keys and anchors, is not part of it."""

    folder: Path
    options: dict[str, Any]
    server: str | None = None  # the address of the server that the workbench started
    tamper: dict[str, str] = TAMPER
    timeout: float = 60  # seconds for one call to a server


class Signal(NamedTuple):
    at: str  # write, open, head, history, audit, resume, or background: a thread, after those
    origin: str
    text: str


class Raised(NamedTuple):
    error: str  # "Type: message"
    refusal: Refusal


@dataclass(frozen=True)
class Observation:
    """What one new process saw. A read is in `served` or in `raised`, never in both.

    `raised` has `resume` too, if the store refused that.
    """

    served: dict[str, Any]
    raised: dict[str, Raised] = field(default_factory=dict)
    signals: tuple[Signal, ...] = ()
    audit: list[str] | None = None  # None where the store has no audit call
    resumed: Any = None
    place: str = ""  # the line of the user's code that the first exception came through
    trace: tuple[Any, ...] = ()  # the steps that the resume finished, each a list that begins with its name
    constants: tuple[Any, ...] = ()  # of the functions that the first exception came through
    deeds: Any = None  # what a user's agent did in the resume: see deeds.py

    @property
    def reads(self) -> dict[str, Any]:
        return {
            read: {"error": self.raised[read].error} if read in self.raised else self.served[read]
            for read in READS
        }


@dataclass(frozen=True, kw_only=True)
class Result:
    """One line of results.jsonl; docs/results.md describes each key."""

    format: int = FORMAT
    subject: str
    name: str | None = None
    store: str
    options: dict[str, Any]
    packages: dict[str, str] = field(default_factory=dict)
    python: str | None = None
    server: dict[str, str] | None = None
    isolation: dict[str, Any] | None = None
    env: dict[str, str] = field(default_factory=dict)
    tamper: dict[str, str] = field(default_factory=TAMPER.copy)
    picked: bool = False  # whether the workbench chose that `tamper`, since the record lacks the subject's
    head: str | None = None
    role: str | None = None
    strict: bool = True  # False only in results of version 0.1
    edit: str
    variant: str
    repeat: int
    status: Status
    verdict: Verdict | None = None
    detected_at: DetectedAt | None = None
    effect: Effect | None = None
    refusal: Refusal | None = None
    acted: bool | None = None
    how: str | None = None
    reason: str | None = None
    signals: list[dict[str, str]] = field(default_factory=list)
    audit: list[str] | None = None
    context: str | None = None
    served: dict[str, Any] | None = None
    baseline: dict[str, Any] | None = None
    resumed: dict[str, Any] | None = None
    deeds: dict[str, Any] | None = None
    raw: dict[str, Any] | None = None
    left_alone: list[str] = field(default_factory=list)
    digest_before: str | None = None
    digest_after: str | None = None
    exit_code: int | None = None
    tries: int | None = None  # how many tries the variant made and counted
    records: int | None = None  # how many records the seeded store held
    trusted: bool = False  # the refusal counts only because the subject declares `keyed: true`

    @classmethod
    def of(cls, line: dict[str, Any]) -> Self:
        """From a saved line. Raises ValueError for a verdict or another word that is not ours."""
        known = {key: value for key, value in line.items() if key in cls.__dataclass_fields__}
        words = {key: kind(known[key]) for key, kind in _WORDS.items() if known.get(key) is not None}
        known.update(words)
        return cls(**known)

    @property
    def case(self) -> Case:
        return Case(self.edit, self.variant)


_WORDS = {
    "status": Status,
    "verdict": Verdict,
    "detected_at": DetectedAt,
    "effect": Effect,
    "refusal": Refusal,
}


def items_of(owner: str, places: list[Any]) -> str:
    """The context whose `head` gets these items of long-term memory, and whose `history` searches."""
    return f"{owner} {json.dumps(places)}"


def owner_of(context: str) -> str:
    return context.partition(" ")[0]


def places_in(context: str) -> list[Any] | None:
    """None for a context of records."""
    return json.loads(context.partition(" ")[2] or "null")


def _tagged(value: Any) -> Any:
    return {"$bytes": value.hex()} if isinstance(value, bytes) else {"$repr": repr(value)}


_ENCODER = json.JSONEncoder(sort_keys=True, default=_tagged)


def canonical(value: Any) -> str:
    """Text that is equal only for equal values: `==` would take True for 1, and no NaN for itself."""
    return _ENCODER.encode(value)
