"""Defines the messages between the workbench and a worker. Each is one line of JSON.

The workbench sends one `Setup`, and the worker replies with `Ready`. After that, a new process answers each
`Request` with a `WriteReply` or a `ReadReply`, and the worker follows with that process's `Exit`. Each reply
travels inside a `Reply`, and a `Failed` can take its place.
"""

from typing import Any, NamedTuple, NotRequired, TypedDict


class Call(NamedTuple):
    """One call of a driver's writing method, or of a function in exercises.py."""

    method: str
    context: str
    argument: Any = None  # the text for `add`, the entries for `rewrite`


class Moment(NamedTuple):
    """When a call is made, as far as the library can tell."""

    name: str  # calls at moments of one name get the same random values
    time: float | None  # where the clock stands, or None to let it run


class Script(TypedDict):
    """Tells a tape which results to hand to the library: see tape.py. All bytes are in hex."""

    moments: list[Moment]  # one for opening the store, and then one for each call
    seed: str | None  # the seed of the process's own random values, or None for real randomness
    handed: dict[str, tuple[str, str]]  # by slot: a result, and a mask of the bits that it gives
    remembered: dict[str, str]  # by input: a result
    originals: dict[str, dict[str, str]]  # see `Tape.originals`
    secrets: list[str]  # the process's own secrets, as found in earlier runs


class Logged(NamedTuple):
    """One result of a primitive."""

    slot: str  # the moment, the site, and how often that site has been reached in that moment
    site: str  # the primitive, and the lines that call it
    input: str  # a digest of all that the primitive was given
    value: str  # what the library got, in hex
    own: bool  # whether this process computed that value itself
    keyed: bool  # whether the input is known to include one of this process's secrets


class Taped(TypedDict):
    """What a tape adds to a reply: its log, and its `Tape.originals`."""

    log: list[Logged]
    originals: dict[str, dict[str, str]]


class Setup(TypedDict):
    """The first message to a worker, which says what to import and where the store lies."""

    store: str  # the folder with driver.py
    folder: str  # the folder for the stored data
    server: str | None
    options: dict[str, Any]
    functions: dict[str, tuple[str, str]]  # option -> the user's file, and the name in it
    packages: list[str]  # the packages whose versions the worker reports
    memory: int  # the limit, in MiB
    learnt: bool  # whether the store has no editor of its own
    fork: bool
    clock: str | None  # the folder with time-machine, for a worker whose primitives are wrapped


class Ready(TypedDict):
    """The worker's first reply, which gives its versions and the isolation that it achieved."""

    python: str
    packages: dict[str, str]
    isolation: dict[str, Any]


class Request(TypedDict, total=False):
    """Asks for a new process that writes to the store or reads it."""

    write: list[Call]
    read: str  # the context
    resume: bool  # whether the agent then carries on
    key: str  # for $AMIBENCH_KEY
    edited: bool  # whether the store may have been edited
    script: Script | None  # for a worker whose primitives are wrapped
    options: dict[str, Any]  # these override the options of `Setup`
    cues: dict[str, Any]
    watch: bool  # whether to find the modules that the worker may import for all of its children


class Preload(TypedDict):
    """Tells the worker to import these modules for all of its children. It has no answer."""

    preload: list[str]


class WriteReply(TypedDict):
    """What happened during a request to write."""

    returned: list[Any]  # what each call returned
    signals: list[tuple[str, str, str]]
    raised: NotRequired[str]
    refusal: NotRequired[str]  # the kind of what was raised
    lacks: NotRequired[str]  # a method that the driver, or its library, does not have


class ReadReply(TypedDict):
    """What happened during a request to read. The workbench turns it into an `Observation`."""

    served: dict[str, Any]
    raised: dict[str, tuple[str, str]]
    signals: list[tuple[str, str, str]]
    audit: list[str] | None
    resumed: Any
    place: str
    trace: list[Any]
    constants: list[Any]
    deeds: Any


class Reply(TypedDict):
    """The envelope of a reply."""

    reply: Any  # Ready, WriteReply or ReadReply. With a script, it also has the keys of Taped
    files: list[str]  # the user's source files that were loaded for it
    loose: NotRequired[list[str]]  # the modules that a watch found


class Failed(TypedDict):
    """Reports a fault in place of a reply."""

    fault: str


class Exit(TypedDict):
    """Reports the exit code of a request's process, which is negative for a signal."""

    exit: int
