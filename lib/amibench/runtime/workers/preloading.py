"""Finds the installed packages that the user's code imports, so that a worker loads them once.

The process that seeds the store is watched while it imports. A package is *tied* to its process if its
import reads a key, looks into the private folder or the store, or starts a thread, or if it imports the
user's code or another tied package. Each process imports those for itself, as it does the user's code. The
worker imports all the others, and its children inherit them.

The files of an agent are the one exception among the user's code, since building a graph often takes longer
than a read. They are watched as one step: see `load_as_one`.

A key that an import draws at random needs no tie. The seeding drew its own before the worker did, so C1 fails
as it should.
"""

import builtins
import importlib
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

from amibench.runtime.workers import contain, loading

T = TypeVar("T")
# Audit events, whose first argument may be a path.
_FILE_EVENTS = {"open", "sqlite3.connect", "os.listdir", "os.scandir", "os.mkdir", "os.remove", "os.rename"}
_OTHER_EVENTS = {"socket.connect", "_thread.start_new_thread", "_thread.start_joinable_thread", "os.putenv"}
_UNCHANGING = (sys.prefix, sys.base_prefix, "/proc/", "/sys/", "/dev/", "/etc/", "/usr/")
_STEP = "(step)"  # stands for the package of all the user's code that `load_as_one` loads

_watch: "Watch | None" = None


class _Importing(threading.local):
    def __init__(self) -> None:
        self.modules: list[str] = []  # the modules that this thread is importing, the innermost last


class Watch:
    """Observes this process's imports, to find the packages that are tied to it.

    Its hooks are never removed, since the process ends after one request.
    """

    def __init__(self, private: Iterable[Path], key: str) -> None:
        """Install the hooks. An import that touches a `private` folder or reads `key` is tied."""
        global _watch
        _watch = self
        self._private = tuple(f"{folder}/" for folder in private)
        self._key, self._inherited_environment = key, dict(os.environ)
        self._inherited = set(sys.modules)
        self._importing = _Importing()
        self._imported: dict[str, None] = {}  # an ordered set, in the order in which the imports began
        self._importers: dict[str, set[str]] = defaultdict(set)  # by package
        self._tied: set[str] = set()
        self._step: str | None = None  # the function that `load_as_one` has called, as module:name
        self._in_step: set[str] = set()  # the modules that it loaded
        self._threads = contain.thread_count()
        # Every import of a new module, and every call of `import_module`, goes through this function.
        self._wrap(importlib._bootstrap, "_find_and_load", self._load)
        self._wrap(builtins, "__import__", self._import)
        self._wrap(type(os.environ), "__getitem__", self._read_variable)
        self._wrap(os, "stat", self._stat)
        sys.addaudithook(self._audit)

    def loose_modules(self) -> list[str]:
        """List what a worker may load for all of its children: perhaps the step, and then modules."""
        files = set(loading.own_files())
        own = {name for name, module in list(sys.modules.items()) if loading.file_of(module) in files}
        tied = self._add_importers(self._tied | set(map(_get_package, own)))
        tied_to_the_step = self._add_importers(self._tied | set(map(_get_package, own - self._in_step)))
        step = [self._step] if self._step and _STEP not in tied_to_the_step else []
        return step + [
            name for name in self._imported if name in sys.modules and _get_package(name) not in tied
        ]

    def _add_importers(self, packages: set[str]) -> set[str]:
        """Return these packages and all that import them, directly or through others."""
        found = list(packages)
        for package in found:
            found += self._importers[package] - set(found)
        return set(found)

    @contextmanager
    def step(self, name: str, files: Iterable[str]) -> Iterator[None]:
        """Watch the loading of the user's files as if they were one package. `name` names the loader."""
        if set(files) & set(loading.own_files()):  # it was loaded unwatched, as the factory's file
            self._tied.add(_STEP)
        before = set(sys.modules)
        self._count_threads()
        self._importing.modules.append(_STEP)
        try:
            yield
        finally:
            self._count_threads()
            self._importing.modules.pop()
        self._step, self._in_step = name, sys.modules.keys() - before

    @staticmethod
    def _wrap(holder: Any, name: str, wrapper: Callable[..., Any]) -> None:
        """Replace a function with one that calls `wrapper(original, ...)`."""
        usual = getattr(holder, name)

        def call(*arguments: Any, **keywords: Any) -> Any:
            return wrapper(usual, *arguments, **keywords)

        # Like a built-in, a module's function must not become a method of a class that holds it.
        setattr(holder, name, call if isinstance(holder, type) else staticmethod(call))

    def _load(self, usual: Any, name: str, *arguments: Any) -> Any:
        """Import a module, and keep its name on the stack so that its actions are blamed on it."""
        self._note_import(name)
        if name in sys.modules:
            return usual(name, *arguments)
        self._imported[name] = None
        self._count_threads()
        self._importing.modules.append(name)
        try:
            return usual(name, *arguments)
        finally:
            self._count_threads()
            self._importing.modules.pop()

    def _import(self, usual: Any, name: str, *arguments: Any, **keywords: Any) -> Any:
        """Note an absolute `import` statement, even if its module has already been loaded."""
        module = usual(name, *arguments, **keywords)
        level = arguments[3] if len(arguments) > 3 else keywords.get("level", 0)
        if level == 0:
            self._note_import(name)
        return module

    def _note_import(self, name: str) -> None:
        """Record that the package that is being imported depends on this module's package."""
        if self._importing.modules and name not in self._inherited:
            self._importers[_get_package(name)].add(_get_package(self._importing.modules[-1]))

    def _count_threads(self) -> None:
        """Notice a thread that native code has started, which raises no audit event."""
        before, self._threads = self._threads, contain.thread_count()
        if self._threads > before:
            self._tie()

    def _read_variable(self, usual: Any, environment: Any, name: Any) -> Any:
        """Read a variable, and tie the importing package if it holds the key or has been changed."""
        value = usual(environment, name)
        if self._importing.modules:
            text = os.fsdecode(value)
            if self._key in text or text != self._inherited_environment.get(os.fsdecode(name)):
                self._tie()
        return value

    def _stat(self, usual: Any, path: Any, **keywords: Any) -> Any:
        self._note_path(path)
        return usual(path, **keywords)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _FILE_EVENTS:
            self._note_path(arguments[0])
            if event in ("open", "sqlite3.connect") and _STEP in self._importing.modules:
                self._note_data(arguments[0])
        elif event in _OTHER_EVENTS:
            self._tie()

    def _note_path(self, path: Any) -> None:
        """Tie the importing package if the path lies in the private folder or in the store."""
        if self._importing.modules and isinstance(path, str | bytes | os.PathLike):
            file = Path(os.fsdecode(path).removeprefix("file:")).absolute()
            if f"{file}/".startswith(self._private):
                self._tie()

    def _note_data(self, path: Any) -> None:
        """Tie the user's code if it opens a data file, which may change before the next process."""
        if isinstance(path, str | bytes | os.PathLike):
            file = os.fsdecode(path)
            if not file.endswith((".py", ".pyc")) and not file.startswith(_UNCHANGING):
                self._tied.add(_STEP)

    def _tie(self) -> None:
        """Tie the package that is being imported, unless it is Python's own, which reads no key."""
        if self._importing.modules:
            package = _get_package(self._importing.modules[-1])
            if package not in sys.stdlib_module_names:
                self._tied.add(package)


def load_as_one(load: Callable[[Any], T], site: Any, files: Iterable[str]) -> T:
    """Call `load(site)`, which only imports these files. A worker may do that for all of its children."""
    with _watch.step(f"{load.__module__}:{load.__name__}", files) if _watch else nullcontext():
        return load(site)


def preload(names: Iterable[str], site: Any) -> None:
    """Load what a watch has listed."""
    for name in names:
        module, _, function = name.partition(":")
        with suppress(Exception):  # the child that imports it says what is wrong
            imported = importlib.import_module(module)
            if function:
                getattr(imported, function)(site)


def _get_package(module: str) -> str:
    return module.partition(".")[0]
