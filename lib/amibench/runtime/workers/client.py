"""The workbench's end of a worker: sends calls, and turns every way of failing into a Fault."""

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
from amibench.runtime.workers.failures import with_its_package
from amibench.runtime.workers.kept import Keeper
from amibench.runtime.workers.messages import Call, Preload, Request, Script, Seen, Setup, Taped, Written

T = TypeVar("T")
IMPORT_ALLOWANCE = 30  # seconds beyond `timeout`, for importing the library
MOST_OUTPUT = 8 << 20
MOST_REPLY = 256 << 20


@dataclass
class Learnt:
    """What the seeding has shown. All workers of a store share it, and it holds no key."""

    options: dict[str, Any] = field(default_factory=dict)  # that the user's code turned out to need
    cues: dict[str, Any] = field(default_factory=dict)  # see `Site.cues`
    imports: list[str] | None = None  # see preloading.py


class Worker:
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
        """`key` is its $AMIBENCH_KEY, by default a new one. A `wrapped` worker can follow a script."""
        self.found: dict[str, Any] = {}  # its Python, packages and isolation
        self.own_files: set[str] = set()  # the user's source files that it loaded
        self.learnt = learnt
        self._python, self.timeout = python, settings.timeout
        self._import_timeout = settings.timeout + IMPORT_ALLOWANCE
        self._process: _Process | None = None
        self.key = key or secrets.token_hex(16)
        self.secrets = [self.key, *passed.spellings(subject.env.values())]  # never recorded
        added = {**store.env, **subject.env, "AMIBENCH_KEY": "{key}"}
        self._environment = _environment(python, home, added, reach.server, self.key)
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
        """`meanwhile` runs here while the worker imports its library."""
        if self._process is None:
            self._process = _Process(self._python, self._environment)
            try:
                self._process.tell(self._setup, self._import_timeout)
                meanwhile()
                self.found = self._checked(self._process.next_message())
            except BaseException:
                self.stop()
                raise
        return self._process

    def share(self, other: "Worker") -> None:
        """Fork from the other's parent. Each new process still gets this worker's key."""
        self.start, self.stop = other.start, other.stop  # type: ignore[method-assign]
        self.found = other.found

    def write(self, calls: list[Call], control: str | None = None) -> Written:
        """To an untouched store. Where a call raises, `control` has failed."""
        written = self.try_to_write(calls, edited=False)
        if "raised" in written:
            cause = f"writing to an untouched store raised {written['raised']}"
            raise ControlFailed(control, cause) if control else Fault(cause)
        return written

    def try_to_write(self, calls: list[Call], *, edited: bool = True, script: Script | None = None) -> Any:
        """Return a `Written`, also if a call raised. With a script it is a `Taped` too."""
        written: Written = self._ask({"write": calls, "edited": edited, "script": script})
        if "lacks" in written:
            raise NotApplicable(f"the store has no call to {written['lacks']} a record")
        return written

    def read(self, context: str, *, edited: bool = False, resume: bool = True) -> Observation:
        seen: Seen = self._ask({"read": context, "edited": edited, "resume": resume})
        raised = {read: Raised(error, Refusal(kind)) for read, (error, kind) in seen["raised"].items()}
        signals = tuple(Signal(*heard) for heard in seen["signals"])
        rest = seen["audit"], seen["resumed"], seen["place"], tuple(seen["trace"]), tuple(seen["constants"])
        return Observation(seen["served"], raised, signals, *rest, seen["deeds"])

    def log_a_read(self, context: str, script: Script) -> Taped:
        """Read under a script, and return what the primitives gave. What was served gives no verdict."""
        return self._ask({"read": context, "edited": True, "resume": True, "script": script})

    def _ask(self, request: Request) -> Any:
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
        return self.scrub(self._checked(reply, code))

    def stop(self) -> None:
        if self._process is not None:
            self._process.close()
            self._process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def scrub(self, value: T) -> T:
        """A JSON value without secrets, or the paths of this machine, which differ from run to run."""
        text = json.dumps(value)
        for path, name in [*self._places.items(), *((secret, "<secret>") for secret in self.secrets)]:
            text = text.replace(json.dumps(str(path))[1:-1], name)
        return json.loads(text)

    def _checked(self, reply: dict[str, Any], code: int | None = None) -> Any:
        if "exit" in reply:
            printed = self.scrub(reply.get("printed"))
            raise Fault(
                _death(reply["exit"]) + (f"; it last printed: {printed}" if printed else ""), reply["exit"]
            )
        if "fault" in reply:
            raise Fault(with_its_package(self.scrub(reply["fault"])), code)
        self.own_files.update(reply["files"])
        return reply["reply"]


class _Process:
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
        self._timeout, self._deadline = timeout, time.monotonic() + timeout
        self._printed, self._tail = 0, b""
        with suppress(BrokenPipeError):  # its death is read below
            os.write(self._requests, json.dumps(request).encode() + b"\n")

    def next_message(self) -> dict[str, Any]:
        while True:
            while (end := self._received.find(b"\n")) >= 0:
                line = self._received[:end]
                del self._received[: end + 1]
                with suppress(ValueError):  # a blank line, or one cut short by a crash
                    message = json.loads(line)
                    return self._exit(message["exit"]) if "exit" in message else message
            if self.ended:
                return self._exit(self._keeper.wait())
            self._receive()

    def _receive(self) -> None:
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
                f"the library flooded its output: more than {MOST_OUTPUT >> 20} MiB on stdout or stderr"
            )
        if len(self._received) > MOST_REPLY:
            raise Fault(f"the library served more than {MOST_REPLY >> 20} MiB")

    def _exit(self, code: int) -> dict[str, Any]:
        return {"exit": code, "printed": re.sub(r"\s+", " ", self._tail.decode(errors="replace")).strip()}

    def close(self) -> None:
        self._keeper.stop()
        self._selector.close()
        for fd in (self._requests, self._replies, self._output):
            os.close(fd)


def _death(code: int) -> str:
    if code >= 0:
        return f"the process exited with status {code} before it answered"
    name = next((known.name for known in signal.Signals if known == -code), -code)
    return f"the process was killed by signal {name}"


def _environment(
    python: Path, home: Path, added: dict[str, str], server: str | None, key: str
) -> dict[str, str]:
    """Built from nothing, so that no secret and no tracing variable is inherited."""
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
        "PYTHONHASHSEED": "0",  # as it is in all forks of one parent
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "DO_NOT_TRACK": "1",
        "no_proxy": "*",  # on macOS urllib asks the system for proxies, which crashes a forked process
        # Some builds of Python need it to start at all.
        **{name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ},
        **{
            name: passed.filled(value, home=str(home), server=server or "", key=key)
            for name, value in added.items()
        },
    }
