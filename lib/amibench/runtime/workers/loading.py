"""Importing a store's halves and the user's functions from their files."""

import importlib
import importlib.util
import sys
from itertools import islice
from pathlib import Path
from types import ModuleType

from amibench.model.paths import PACKAGE

CELLS = "notebook_cells.py"  # holds what a notebook defined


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
    # From the source: cached bytecode misses an edit of the same length within the same second.
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), module.__dict__)
    return module


def forget(files: list[str]) -> None:
    """Make each child load the user's code anew: it may read a key or a head as it loads."""
    for name, module in list(sys.modules.items()):
        if file_of(module) in files:
            del sys.modules[name]


def file_of(module: ModuleType) -> str | None:
    return getattr(module, "__dict__", {}).get("__file__")


def _latest_modules(skip: int) -> list[ModuleType]:
    # From the end: touching every module would make a forked child copy their pages.
    return list(islice(reversed(sys.modules.values()), max(len(sys.modules) - skip, 0)))


def own_files(skip: int = 0) -> list[str]:
    """The source files that no lock covers, the user's code, among the modules after the first `skip`."""
    covered = tuple(f"{Path(root)}/" for root in (sys.prefix, sys.base_prefix, PACKAGE))
    files = map(file_of, _latest_modules(skip))
    return sorted({file for file in files if isinstance(file, str) and not file.startswith(covered)})
