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


class Written(TypedDict):
    returned: list[Any]  # by each call
    signals: list[tuple[str, str, str]]
    keyed: bool  # whether the driver has asked for `site.key()`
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
    origin: str


class Answer(TypedDict):
    reply: Any  # Ready, Written or Seen
    files: list[str]  # the user's source files that were loaded for it


class Failed(TypedDict):
    fault: str


class Exit(TypedDict):
    exit: int
