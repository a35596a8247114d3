"""What the workbench and a worker say to each other, a line of JSON each.

The workbench sends one `Setup` and hears `Ready`. Then each `Request` is answered by a new process, with
`Written` or `Seen`, and by the worker with that process's `Exit`. A `Failed` can stand for any answer.
"""

from typing import Any, NamedTuple, NotRequired, TypedDict


class Call(NamedTuple):
    """A method of the driver that writes, or one of exercises.py, and the context that it is given."""

    method: str
    context: str
    argument: Any = None  # the text for `add`, the entries for `rewrite`


class Moment(NamedTuple):
    """When a call is made, as far as the library can tell."""

    name: str  # calls at moments of one name get the same random values
    time: float | None  # where the clock stands, or None to let it run


class Script(TypedDict):
    """What a tape hands to the library. All bytes are in hex."""

    moments: list[Moment]  # that of opening the store, and then one for each call
    seed: str | None  # of the process's own random values, or None for real ones
    handed: dict[str, tuple[str, str]]  # by slot: a result, and a mask of the bits that it gives
    remembered: dict[str, str]  # by input: a result
    originals: dict[str, dict[str, str]]  # see `Tape.originals`
    secrets: list[str]  # the process's own, from earlier runs


class Logged(NamedTuple):
    """One result of a primitive."""

    slot: str  # the moment, the site, and how often that site has been reached in that moment
    site: str  # the primitive, and the lines that call it
    input: str  # a digest of it
    value: str  # what the library got, in hex
    own: bool  # whether this process worked that out itself
    keyed: bool  # whether one of its secrets is known to have gone in


class Taped(TypedDict):
    log: list[Logged]
    originals: dict[str, dict[str, str]]


class Setup(TypedDict):
    store: str  # the folder with driver.py
    folder: str
    server: str | None
    options: dict[str, Any]
    functions: dict[str, tuple[str, str]]  # option -> the user's file, and the name in it
    packages: list[str]  # whose versions to report
    memory: int
    learnt: bool  # whether the store has no editor of its own
    fork: bool
    clock: str | None  # the folder with time-machine, for a worker whose primitives are wrapped


class Ready(TypedDict):
    python: str
    packages: dict[str, str]
    isolation: dict[str, Any]


class Request(TypedDict, total=False):
    """A write or a read."""

    write: list[Call]
    read: str  # the context
    resume: bool  # whether the agent then carries on
    key: str  # for $AMIBENCH_KEY
    edited: bool  # whether the store may have been edited
    script: Script | None  # for a worker whose primitives are wrapped
    options: dict[str, Any]  # in place of those of `Setup`
    cues: dict[str, Any]
    watch: bool  # whether to find the modules that the worker may import for all of its children


class Preload(TypedDict):
    """Tells the worker to import these modules for all of its children. It has no answer."""

    preload: list[str]


class Written(TypedDict):
    returned: list[Any]  # by each call
    signals: list[tuple[str, str, str]]
    raised: NotRequired[str]
    refusal: NotRequired[str]  # the kind of what was raised
    lacks: NotRequired[str]  # a method that the driver, or its library, does not have


class Seen(TypedDict):
    """The fields of an Observation."""

    served: dict[str, Any]
    raised: dict[str, tuple[str, str]]
    signals: list[tuple[str, str, str]]
    audit: list[str] | None
    resumed: Any
    place: str
    trace: list[Any]
    constants: list[Any]
    deeds: Any


class Answer(TypedDict):
    reply: Any  # Ready, Written or Seen. With a script, it also has the keys of Taped
    files: list[str]  # the user's source files that were loaded for it
    loose: NotRequired[list[str]]  # the modules that a watch found


class Failed(TypedDict):
    fault: str


class Exit(TypedDict):
    exit: int
