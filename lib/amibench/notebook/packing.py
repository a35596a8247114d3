"""Packing a cell's functions for the store's process, with the values that they use at this moment.

cloudpickle does the work. Two files result: the pickle, which `loading.load_file` runs, and beside it the
source, which tracebacks quote and a run keeps. A run never keeps the pickle, since values may be secrets.
"""

import ast
import dis
import functools
import hashlib
import importlib.metadata
import io
import linecache
import marshal
import os
import pickle
import re
import sys
from contextlib import suppress
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from packaging.utils import canonicalize_name

from amibench.model.errors import BadInput
from amibench.model.files import replacing, sha256, write_text
from amibench.model.paths import cache
from amibench.runtime.workers import loading
from amibench.runtime.workers.loading import BY_FILE, CELLS, PICKLE, file_of

_JUDGES = ("is_integrity", "is_decoding", "is_fault")  # a worker asks these what an exception means
_HEADING = """\
# The source of a notebook's code, as amibench measured it. What ran is a pickle of these definitions
# and of the values that they used. It is not kept with a run, since values may be secrets.
"""
Place = tuple[str, int]  # a cell or file, and a line in it


def cells_folder() -> Path:
    """Return the folder of the cache that holds all packed code."""
    return cache().resolve() / "cells"


def notebook_names() -> dict[str, Any]:
    """Return the global names of the running notebook, or none outside IPython."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return shell.user_ns if shell else {}


def pack(functions: dict[str, Any]) -> tuple[Path, dict[str, str]]:
    """Write the functions and all that they use.

    Returns the file from which a worker loads them, and the releases that it needs: a library's object,
    such as a graph that was built in a cell, is only valid in the release that made it.
    """
    notebook, neighbours = notebook_names(), _find_neighbours()
    names = {name: notebook[name] for name in _JUDGES if name in notebook} | functions
    for module in neighbours:
        cloudpickle.register_pickle_by_value(module)
    try:
        # The first pass finds out what is sent. The second has its code point into the file of the source.
        survey = _Packer(notebook, neighbours)
        survey.pack(names)
        typed = survey.find_types()
        digest = sha256(survey.pack([names, typed]).hex(), sys.version, str(Path.cwd()))
        file = cells_folder() / digest[:16] / CELLS
        source, places = survey.gather_source(str(file))
        pickled = _Packer(notebook, neighbours, places).pack([names, typed])
    finally:
        for module in neighbours:
            cloudpickle.unregister_pickle_by_value(module)
    file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    releases = dict(sorted(filter(None, map(_find_release, survey.libraries))))
    needs = loading.Needs(sys.version_info[:2], cloudpickle.__file__, str(Path.cwd()), releases)
    with replacing(file.with_name(PICKLE)) as draft:
        draft.write_bytes(pickle.dumps((tuple(needs), pickled)))
    if not file.exists() or file.read_text("utf-8") != source:
        write_text(file, source)
    loading.PACKED_HERE[file] = names
    return file, releases


def _find_neighbours() -> list[ModuleType]:
    """Return the imported modules that lie in the notebook's folder. A cell may have changed their values."""
    here = Path.cwd()
    return [
        module
        for name, module in list(sys.modules.items())
        if name.isidentifier() and name not in ("amibench", "__main__") and isinstance(module, ModuleType)
        if file_of(module) in (f"{here}/{name}.py", f"{here}/{name}/__init__.py")
    ]


class _Packer(cloudpickle.Pickler):
    """A pickler that notes which of the user's functions and classes it sends."""

    def __init__(
        self, notebook: dict[str, Any], neighbours: list[ModuleType], places: dict[Place, Place] | None = None
    ) -> None:
        self._buffer = io.BytesIO()
        super().__init__(self._buffer)
        self._notebook, self._places = notebook, places or {}
        self._own_modules = {"__main__", *(module.__name__ for module in neighbours)}
        self.functions: list[FunctionType] = []
        self.classes: list[type] = []
        self.libraries: set[str] = set()  # the modules whose classes the sent objects have

    def pack(self, value: Any) -> bytes:
        """Pickle a value, and return all that this pickler has written."""
        try:
            self.dump(value)
        except (pickle.PicklingError, TypeError, AttributeError, ValueError) as error:
            raise BadInput(
                f"{self._name_culprit()} cannot be sent to the store's process ({error})."
                f" Make it inside your function, or {BY_FILE}"
            ) from None
        return self._buffer.getvalue()

    def reducer_override(self, value: Any) -> Any:
        """Look at each object on its way into the pickle."""
        if isinstance(value, CodeType) and (place := self._places.get(_locate(value))):
            moved = _move(value, place[0], place[1] - value.co_firstlineno)
            # cloudpickle would drop the file's name. Version 2 gives the same bytes for the same code.
            return marshal.loads, (marshal.dumps(moved, 2),)
        if isinstance(value, FunctionType) and self._is_own(value):
            self.functions.append(value)
        elif isinstance(value, type) and self._is_own(value):
            self.classes.append(value)
        elif isinstance(value, type | ModuleType):
            self._refuse_patched(value)
        elif home := self._find_home(value):
            return getattr, home
        else:
            self.libraries.update(kind.__module__ for kind in type(value).__mro__)
        return super().reducer_override(value)

    def find_types(self) -> dict[str, Any]:
        """Return the notebook's classes that were sent, and the names that annotations give as text.

        LangGraph looks both up by name: to revive a stored object, and to read a state's reducers.
        """
        annotations = [vars(kind).get("__annotations__", {}) for kind in self.classes]
        annotations += [function.__annotations__ for function in self.functions]
        texts = [getattr(hint, "__forward_arg__", hint) for hints in annotations for hint in hints.values()]
        words = re.findall(r"\w+", " ".join(text for text in texts if isinstance(text, str)))
        named = {word: self._notebook[word] for word in words if word in self._notebook}
        return named | {kind.__name__: kind for kind in self.classes if kind.__module__ == "__main__"}

    def gather_source(self, file: str) -> tuple[str, dict[Place, Place]]:
        """Return the statements that define what was sent, and where each of their lines lies in `file`."""
        lines = _HEADING.splitlines()
        for name, value in sorted(self._find_globals().items()):
            if value is None or isinstance(value, int | float):
                lines.append(f"{name} = {value!r}")
            elif not callable(value) and not isinstance(value, ModuleType):
                lines.append(f"# {name} held a value of the type {type(value).__name__}.")
        starts = [*map(_find_class, self.classes), *(_locate(one.__code__) for one in self.functions)]
        places: dict[Place, Place] = {}
        for cell, line in filter(None, starts):
            if (cell, line) not in places:
                lines.append("")
                for number in _find_statement(cell, line):
                    lines.append(linecache.getline(cell, number).rstrip("\n"))
                    places[cell, number] = file, len(lines)
        return "\n".join(lines) + "\n", places

    def _is_own(self, value: Any) -> bool:
        """Return True if the notebook, or a module beside it, defines this function or class."""
        # A library's decorator copies the module's name from the function that it wraps, but not its globals.
        module = value.__globals__.get("__name__") if isinstance(value, FunctionType) else value.__module__
        return str(module).partition(".")[0] in self._own_modules

    def _find_globals(self) -> dict[str, Any]:
        """Return the notebook's names that the functions sent so far use."""
        codes = [function.__code__ for function in self.functions if function.__globals__ is self._notebook]
        for code in codes:
            codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        used = (
            step.argval for code in codes for step in dis.get_instructions(code) if "GLOBAL" in step.opname
        )
        return {name: self._notebook[name] for name in used if name in self._notebook}

    def _name_culprit(self) -> str:
        """Name the value that could not be pickled."""
        for name, value in sorted(self._find_globals().items(), key=lambda pair: callable(pair[1])):
            try:
                cloudpickle.dumps(value)
            except Exception:
                return f"`{name}`"
        return "A value that your function uses"

    def _refuse_patched(self, library: type | ModuleType) -> None:
        """Refuse a library's class or module that a cell has patched: the worker imports it anew."""
        module = library.__name__ if isinstance(library, ModuleType) else library.__module__
        is_local = "<locals>" in getattr(library, "__qualname__", "")
        if module.partition(".")[0] in self._own_modules or is_local:
            return  # it is sent by value, with any patch
        for owner in library.__mro__ if isinstance(library, type) else [library]:
            for name, member in list(vars(owner).items()):
                if type(member) is FunctionType and member.__globals__ is self._notebook:
                    raise BadInput(
                        f"a cell has replaced `{owner.__name__}.{name}`, and the store's process would not"
                        " see that. Replace it inside your function, or write a subclass"
                    )

    def _find_home(self, value: Any) -> tuple[ModuleType, str] | None:
        """Return the module and the name by which to send a value that a copy would not stand for.

        The worker has its own environment variables, a sentinel is told by its identity, and the forger
        watches `hashlib` and `os` under their public names.
        """
        if value is os.environ or type(value) is object or isinstance(value, BuiltinFunctionType):
            modules = list(sys.modules.values()) if type(value) is object else [os, hashlib]
            for module in filter(lambda module: isinstance(module, ModuleType), modules):
                if module.__name__.partition(".")[0] not in self._own_modules:
                    for name, member in list(vars(module).items()):
                        if member is value:
                            return module, name
        return None


def _locate(code: CodeType) -> Place:
    """Return the cell or file, and the line, at which this code begins."""
    return code.co_filename, code.co_firstlineno


def _move(code: CodeType, file: str, lines: int) -> CodeType:
    """Return the code as if it stood in this file, so many lines further down."""
    inner = tuple(_move(one, file, lines) if isinstance(one, CodeType) else one for one in code.co_consts)
    return code.replace(co_filename=file, co_firstlineno=code.co_firstlineno + lines, co_consts=inner)


@functools.cache
def _find_release(module: str) -> tuple[str, str] | None:
    """Return the name and version of the released package that a module comes from."""
    file = file_of(sys.modules.get(module, sys)) or ""
    if "-packages/" not in file or module.partition(".")[0] in ("amibench", "cloudpickle"):
        return None
    for package in importlib.metadata.distributions():
        listed = f"\n{file.rpartition('-packages/')[2]}," in f"\n{package.read_text('RECORD')}"
        if listed and not package.read_text("direct_url.json"):
            return canonicalize_name(package.name), package.version
    return None


def _find_class(kind: type) -> Place | None:
    """Return where a class is defined: beside its methods, or else in the latest cell that has its name."""
    for member in vars(kind).values():
        if isinstance(member, FunctionType) and linecache.getline(*_locate(member.__code__)):
            return _locate(member.__code__)
    for cell in reversed([cell for cell in linecache.cache if re.search("ipykernel|ipython-input", cell)]):
        for number, line in enumerate(linecache.getlines(cell), 1):
            if re.match(rf"class {kind.__name__}\b", line):
                return cell, number
    return None


def _find_statement(cell: str, line: int) -> range:
    """Return the line numbers of the top-level statement around a line. A magic's code has no lines."""
    with suppress(SyntaxError):
        for node in ast.parse("".join(linecache.getlines(cell))).body:
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            if first <= line <= (node.end_lineno or 0):
                return range(first, (node.end_lineno or 0) + 1)
    return range(0)
