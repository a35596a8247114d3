"""Importing a store's halves and the user's functions from their files."""

import importlib
import importlib.util
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from types import CodeType, ModuleType

from amibench.model.paths import PACKAGE

CELLS = "notebook_cells.py"  # holds what a notebook defined
_inherited = 0  # how many modules each child starts with


def load_half(folder: Path, half: str) -> ModuleType:
    """A store's `driver` or `editor`."""
    if folder.parent == PACKAGE / "stores":
        return importlib.import_module(f"amibench.stores.{folder.name}.{half}")
    return load_file(folder / f"{half}.py", f"_amibench_{half}")


def load_file(file: Path, name: str) -> ModuleType:
    """As a script would be run: it can import its neighbours."""
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None:
        raise ImportError(f"{file.name} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    exec(_compiled(file.read_bytes(), str(file)), module.__dict__)
    return module


@cache
def _compiled(source: bytes, file: str) -> CodeType:
    """By its source: bytecode on disk misses an edit of the same length within the same second."""
    return compile(source, file, "exec", dont_inherit=True)


def forget(files: list[str]) -> None:
    """Make each child load the user's code anew: it may read a key or a head as it loads."""
    for name, module in list(sys.modules.items()):
        if file_of(module) in files:
            del sys.modules[name]


def inherit(functions: Iterable[str]) -> None:
    """In a parent that has none of the user's modules left: spare its children work that all would do."""
    global _inherited
    _inherited = len(sys.modules)
    for file in functions:
        with suppress(Exception):  # the child that loads it says what is wrong
            _compiled(Path(file).read_bytes(), file)


def file_of(module: ModuleType) -> str | None:
    return getattr(module, "__dict__", {}).get("__file__")


def new_modules(skip: int = 0) -> list[ModuleType]:
    # From the end: touching every module would make a forked child copy their pages.
    return list(islice(reversed(sys.modules.values()), max(len(sys.modules) - (skip or _inherited), 0)))


def own_files(skip: int = 0) -> list[str]:
    """The source files that no lock covers, the user's code, among the modules after the first `skip`."""
    covered = tuple(f"{Path(root)}/" for root in (sys.prefix, sys.base_prefix, PACKAGE))
    files = map(file_of, new_modules(skip))
    return sorted({file for file in files if isinstance(file, str) and not file.startswith(covered)})
