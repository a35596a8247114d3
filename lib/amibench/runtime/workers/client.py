"""Starts a worker from the workbench, sends it requests, and turns each way that it can fail into a Fault."""

import json
import os
import re
import secrets
import selectors
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from amibench.model import Observation, Raised, Reach, Refusal, Settings, Signal, Subject, passed
from amibench.model.catalog import Store
from amibench.model.errors import ControlFailed, Fault, NotApplicable, TimedOut
from amibench.model.paths import PACKAGE
from amibench.runtime.environments.clock import clock_for
from amibench.runtime.kept import Keeper
from amibench.runtime.workers.failures import with_its_package
from amibench.runtime.workers.messages import (
    Call,
    Preload,
    ReadReply,
    Request,
    Script,
    Setup,
    Taped,
    WriteReply,
)

T = TypeVar("T")
IMPORT_ALLOWANCE = 30  # seconds beyond `timeout`, for importing the library
MOST_OUTPUT = 8 << 20  # bytes that the library may print during one request
MOST_REPLY = 256 << 20  # bytes in one reply


@dataclass
class Learnt:
    """What seeding has shown about a store. All of the store's workers share it, so it holds no key."""

    options: dict[str, Any] = field(default_factory=dict)  # those that the user's code turned out to need
    cues: dict[str, Any] = field(default_factory=dict)  # see `Site.cues`
    imports: list[str] | None = None  # the modules that the worker may preload: see preloading.py


class Worker:
    """The workbench's handle on one worker, which is started when needed and restarted after a crash."""

    def __init__(
        self,
        python: Path,
        subject: Subject,
        store: Store,
        settings: Settings,
        reach: Reach,
        home: Path,
        learnt: Learnt,
        *,
        key: str | None = None,
        wrapped: bool = False,
    ) -> None:
        """Prepare the worker's settings, without starting it.

        Args:
            python: The interpreter of the subject's environment.
            subject: The store's options and package versions.
            store: The kind of store, whose folder has the driver.
            settings: The limits on time and memory, and the kind of isolation.
            reach: Where the stored data lies.
            home: The private folder.
            learnt: What seeding has shown.
            key: The value of $AMIBENCH_KEY. By default it is a new random one.
            wrapped: Whether to wrap the primitives, so that the worker can follow a `Script`.
        """
        self.found: dict[str, Any] = {}  # the worker's `Ready` message: its Python, packages and isolation
        self.own_files: set[str] = set()  # the user's source files that it loaded
        self.learnt = learnt
        self._python, self.timeout = python, settings.timeout
        self._import_timeout = settings.timeout + IMPORT_ALLOWANCE
        self._process: _Process | None = None
        self.key = key or secrets.token_hex(16)
        self.secrets = [self.key, *passed.spellings(subject.env.values())]  # `scrub` removes these
        added = {**store.env, **subject.env, "AMIBENCH_KEY": "{key}"}
        self._environment = _build_environment(python, home, added, reach.server, self.key)
        named = [Requirement(line).name for line in store.packages] + list(subject.packages)
        functions = store.functions(subject.options)
        self._setup: Setup = {
            "store": str(store.folder),
            "folder": str(reach.folder),
            "server": reach.server,
            "options": subject.options,
            "functions": {
                option: (str(subject.path(file)), name) for option, (file, name) in functions.items()
            },
            "packages": sorted(set(map(canonicalize_name, named))),
            "memory": settings.memory,
            "learnt": store.learnt,
            "fork": settings.isolation == "fork",
            "clock": str(clock_for(python)) if wrapped else None,
        }
        self._places = {
            reach.folder: "<store>",
            home: "~",
            python.parent.parent: "<env>",
            PACKAGE: "<amibench>",
        }

    def start(self, meanwhile: Callable[[], object] = lambda: None) -> "_Process":
        """Start the worker unless it is running, and call `meanwhile` while it imports the library."""
        if self._process is None:
            self._process = _Process(self._python, self._environment)
            try:
                self._process.tell(self._setup, self._import_timeout)
                meanwhile()
                self.found = self._unpack(self._process.next_message())
            except BaseException:
                self.stop()
                raise
        return self._process

    def share(self, other: "Worker") -> None:
        """Use the other worker's process from now on. Each request still carries this worker's key."""
        self.start, self.stop = other.start, other.stop  # type: ignore[method-assign]
        self.found = other.found

    def write(self, calls: list[Call], control: str | None = None) -> WriteReply:
        """Write to an unedited store. If a call raises, fail the named control, or else raise Fault."""
        written = self.try_to_write(calls, edited=False)
        if "raised" in written:
            cause = f"writing to an untouched store raised {written['raised']}"
            raise ControlFailed(control, cause) if control else Fault(cause)
        return written

    def try_to_write(self, calls: list[Call], *, edited: bool = True, script: Script | None = None) -> Any:
        """Make the calls in a new process, and return a `WriteReply`, even if one of them raised.

        With a script, the result also has the keys of `Taped`. If the driver lacks one of the methods, this
        raises NotApplicable.
        """
        written: WriteReply = self._ask({"write": calls, "edited": edited, "script": script})
        if "lacks" in written:
            raise NotApplicable(f"the store has no call to {written['lacks']} a record")
        return written

    def read(self, context: str, *, edited: bool = False, resume: bool = True) -> Observation:
        """Observe a context in a new process: make both reads, audit, and resume if `resume` is set."""
        seen: ReadReply = self._ask({"read": context, "edited": edited, "resume": resume})
        raised = {read: Raised(error, Refusal(kind)) for read, (error, kind) in seen["raised"].items()}
        signals = tuple(Signal(*heard) for heard in seen["signals"])
        return Observation(
            seen["served"],
            raised,
            signals,
            seen["audit"],
            seen["resumed"],
            seen["place"],
            tuple(seen["trace"]),
            tuple(seen["constants"]),
            seen["deeds"],
        )

    def log_a_read(self, context: str, script: Script) -> Taped:
        """Read under a script, and return what the primitives gave. What was served gives no verdict."""
        return self._ask({"read": context, "edited": True, "resume": True, "script": script})

    def _ask(self, request: Request) -> Any:
        """Send one request, wait until its process has ended, and return the scrubbed reply."""
        process, learnt, timeout = self.start(), self.learnt, self.timeout
        watch = learnt.imports is None and bool(self._setup["functions"]) and "write" in request
        try:
            if learnt.imports and not process.has_preloaded and self.found["isolation"]["process"] == "fork":
                process.tell({"preload": learnt.imports}, timeout)
                process.has_preloaded, timeout = True, self._import_timeout
            cues = {} if request.get("script") else learnt.cues  # a logged read needs only one resume
            request |= {"key": self.key, "options": learnt.options, "cues": cues, "watch": watch}
            process.tell(request, timeout)
            reply = process.next_message()
            code = reply["exit"] if "exit" in reply else process.next_message()["exit"]
        except BaseException:
            self.stop()
            raise
        if process.ended:
            self.stop()
        learnt.imports = reply.get("loose", learnt.imports)
        return self.scrub(self._unpack(reply, code))

    def stop(self) -> None:
        """Stop the worker and all that it started. The next request starts it again."""
        if self._process is not None:
            self._process.close()
            self._process = None

    def __enter__(self) -> Self:
        """Return the worker, without starting it."""
        return self

    def __exit__(self, *_: object) -> None:
        """Stop the worker."""
        self.stop()

    def scrub(self, value: T) -> T:
        """Copy a JSON value, with placeholders for secrets and for paths that differ from run to run."""
        text = json.dumps(value)
        for path, name in [*self._places.items(), *((secret, "<secret>") for secret in self.secrets)]:
            text = text.replace(json.dumps(str(path))[1:-1], name)
        return json.loads(text)

    def _unpack(self, reply: dict[str, Any], code: int | None = None) -> Any:
        """Return the reply in a message. Raise Fault if the message reports a fault or an early exit."""
        if "exit" in reply:
            printed = self.scrub(reply.get("printed"))
            raise Fault(
                _describe_death(reply["exit"]) + (f"; it last printed: {printed}" if printed else ""),
                reply["exit"],
            )
        if "fault" in reply:
            raise Fault(with_its_package(self.scrub(reply["fault"])), code)
        self.own_files.update(reply["files"])
        return reply["reply"]


class _Process:
    """A running worker, with its keeper and the pipes for its requests, replies and printed output."""

    def __init__(self, python: Path, environment: dict[str, str]) -> None:
        (their_requests, requests), (self._replies, their_replies) = os.pipe(), os.pipe()
        self._output, their_output = os.pipe()
        command = [str(python), "-s", "-P", "-B", "-u", str(Path(__file__).with_name("main.py"))]
        self._keeper = Keeper(
            [*command, str(their_requests), str(their_replies)],
            pass_fds=(their_requests, their_replies),
            stdout=their_output,
            stderr=their_output,
            env=environment,
            cwd=environment["HOME"],
        )
        for fd in (their_requests, their_replies, their_output):
            os.close(fd)
        self._requests = requests
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._replies, selectors.EVENT_READ)
        self._selector.register(self._output, selectors.EVENT_READ)
        self._received = bytearray()
        self.ended = self.has_preloaded = False

    def tell(self, request: Setup | Preload | Request, timeout: float) -> None:
        """Send a message, and start counting the time and the output of its answer afresh."""
        self._timeout, self._deadline = timeout, time.monotonic() + timeout
        self._printed, self._tail = 0, b""
        with suppress(BrokenPipeError):  # `next_message` will report that the worker has died
            os.write(self._requests, json.dumps(request).encode() + b"\n")

    def next_message(self) -> dict[str, Any]:
        """Wait for the worker's next message. If the worker has ended, return its exit instead."""
        while True:
            while (end := self._received.find(b"\n")) >= 0:
                line = self._received[:end]
                del self._received[: end + 1]
                with suppress(ValueError):  # a blank line, or one cut short by a crash
                    message = json.loads(line)
                    return self._report_exit(message["exit"]) if "exit" in message else message
            if self.ended:
                return self._report_exit(self._keeper.wait())
            self._receive()

    def _receive(self) -> None:
        """Read what has arrived on either pipe, and enforce the limits on time and size."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimedOut(f"timed out: no answer within {self._timeout:g} s (the params key is `timeout`)")
        for key, _ in self._selector.select(left):
            data = os.read(key.fd, 1 << 20)
            if key.fd == self._replies:
                self._received += data
                self.ended = not data
            elif data:
                self._printed += len(data)
                self._tail = (self._tail + data)[-400:]
            else:
                self._selector.unregister(key.fd)
        if self._printed > MOST_OUTPUT:
            raise Fault(
                f"the library flooded its output: more than {MOST_OUTPUT >> 20} MiB on stdout or stderr;"
                " turn down its logging"
            )
        if len(self._received) > MOST_REPLY:
            raise Fault(f"the library served more than {MOST_REPLY >> 20} MiB; seed fewer or smaller records")

    def _report_exit(self, code: int) -> dict[str, Any]:
        """Build the message for an exit, with the last of what the process printed."""
        return {"exit": code, "printed": re.sub(r"\s+", " ", self._tail.decode(errors="replace")).strip()}

    def close(self) -> None:
        self._keeper.stop()
        self._selector.close()
        for fd in (self._requests, self._replies, self._output):
            os.close(fd)


def _describe_death(code: int) -> str:
    """Say how a process ended, given its exit code, which is negative for a signal."""
    if code >= 0:
        return f"the process exited with status {code} before it answered"
    name = next((known.name for known in signal.Signals if known == -code), -code)
    return f"the process was killed by signal {name}"


def _build_environment(
    python: Path, home: Path, added: dict[str, str], server: str | None, key: str
) -> dict[str, str]:
    """Build a worker's variables from scratch, so that it inherits no secret and no tracing setting."""
    return {
        "HOME": str(home),
        "TMPDIR": str(home / ".tmp"),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "XDG_DATA_HOME": str(home / ".local/share"),
        "XDG_STATE_HOME": str(home / ".local/state"),
        "PATH": os.pathsep.join([str(python.parent), os.defpath]),
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",  # forks share one seed, so spawned processes must too
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "DO_NOT_TRACK": "1",
        "no_proxy": "*",  # on macOS urllib asks the system for proxies, which crashes a forked process
        # Some builds of Python need this variable to start at all.
        **{name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ},
        **{
            name: passed.filled(value, home=str(home), server=server or "", key=key)
            for name, value in added.items()
        },
    }
