"""Imports drivers, editors and the user's code from their files, and tracks which modules are the user's."""

import importlib
import importlib.metadata
import importlib.util
import pickle
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from amibench.model.paths import PACKAGE

CELLS, PICKLE = "notebook_cells.py", "notebook_cells.pickle"  # a notebook's code: to read, and to run
BY_FILE = 'put the code in a file (%%writefile app.py), and pass "app.py:NAME"'
# A notebook's own edits run in its own process, where unpickling would overwrite its classes' methods.
PACKED_HERE: dict[Path, dict[str, Any]] = {}
_inherited = 0  # how many modules each child starts with
_inherited_own: list[ModuleType] = []  # the user's modules among them


class Needs(NamedTuple):
    """What a process needs in order to unpickle a notebook's code."""

    python: tuple[int, int]
    cloudpickle: str  # the path of the notebook's own copy, so that no subject's lock has to name it
    folder: str  # the notebook's folder, from which a function may import
    releases: dict[str, str]  # the version of each library whose objects the pickle holds


def load_half(folder: Path, half: str) -> ModuleType:
    """Import one half of the store in this folder. `half` is "driver" or "editor"."""
    if folder.parent == PACKAGE / "stores":
        return importlib.import_module(f"amibench.stores.{folder.name}.{half}")
    return load_file(folder / f"{half}.py", f"_amibench_{half}")


def load_file(file: Path, name: str) -> ModuleType:
    """Run a file as a module with this name. Like a script, it can import the files beside it."""
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None:
        raise ImportError(f"{file.name} is not a Python file; name a file that ends in .py")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    if file.name == CELLS:
        vars(module).update(PACKED_HERE.get(file) or _unpickle(file.with_name(PICKLE)))
    else:
        exec(_compile(file.read_bytes(), str(file)), module.__dict__)
    return module


def _unpickle(file: Path) -> dict[str, Any]:
    """Return the functions that a notebook has packed, by their names."""
    if not file.exists():
        raise ImportError(f"the values of the notebook's code are gone: run its cells again, or {BY_FILE}")
    fields, pickled = pickle.loads(file.read_bytes())
    needs = Needs(*fields)
    if needs.python != sys.version_info[:2]:
        theirs, ours = ("{}.{}".format(*version) for version in (needs.python, sys.version_info))
        raise ImportError(f"a cell's code is for Python {theirs}, and the store runs on {ours}: {BY_FILE}")
    for package, version in needs.releases.items():
        if not any(found.version == version for found in importlib.metadata.distributions(name=package)):
            raise ImportError(
                f"your code uses an object that a cell made with {package} {version}, which the store's"
                f" process lacks: make it inside your function, or {BY_FILE}"
            )
    if "cloudpickle" not in sys.modules:
        spec = importlib.util.spec_from_file_location("cloudpickle", needs.cloudpickle)
        assert spec and spec.loader
        sys.modules["cloudpickle"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["cloudpickle"])
    sys.path.append(needs.folder)
    functions, types = pickle.loads(pickled)
    # Libraries look a class, and an annotation that is text, up by its name.
    scopes = [getattr(function, "__globals__", {}) for function in functions.values()]
    for scope in (vars(sys.modules["__main__"]), *scopes):
        scope.update(types | scope)
    return functions


@cache
def _compile(source: bytes, file: str) -> CodeType:
    """Compile source code, and cache the result by its content.

    Python's bytecode files would miss a change that keeps the file's length and falls in the same second.
    """
    return compile(source, file, "exec", dont_inherit=True)


def forget(files: list[str]) -> None:
    """Unload these files, so that each child loads them anew: they may read a key or an anchor on import."""
    for name, module in list(sys.modules.items()):
        if file_of(module) in files:
            del sys.modules[name]


def inherit(functions: Iterable[str]) -> None:
    """Note how many modules the children will inherit, and compile the user's files once for them all.

    Call this in the worker, after `forget` has unloaded the user's modules.
    """
    global _inherited
    _inherited = len(sys.modules)
    for file in functions:
        with suppress(Exception):  # the child that loads it says what is wrong
            _compile(Path(file).read_bytes(), file)


def inherit_more() -> None:
    """Count what the parent has imported since `inherit`. The user's modules still count as new."""
    global _inherited
    files = own_files()
    _inherited_own[:] = [module for module in new_modules() if file_of(module) in files]
    _inherited = len(sys.modules)


def file_of(module: ModuleType) -> str | None:
    """Return a module's file, without triggering the `__getattr__` of a lazy module."""
    return getattr(module, "__dict__", {}).get("__file__")


def new_modules(skip: int = 0) -> list[ModuleType]:
    """List the modules loaded after the first `skip`, or by default those that were not inherited.

    The user's modules are always included, even if the worker has preloaded them.
    """
    # Start from the end, since touching every module would make a forked child copy their memory pages.
    new = islice(reversed(sys.modules.values()), max(len(sys.modules) - (skip or _inherited), 0))
    return [*new, *_inherited_own]


def own_files(skip: int = 0) -> list[str]:
    """List the user's source files among `new_modules(skip)`. They are those that no lock covers."""
    covered = tuple(f"{Path(root)}/" for root in (sys.prefix, sys.base_prefix, PACKAGE))
    if lent := file_of(sys.modules.get("cloudpickle", sys)):  # a notebook lends it from its own environment
        covered += (f"{Path(lent).parent}/",)
    files = map(file_of, new_modules(skip))
    return sorted({file for file in files if isinstance(file, str) and not file.startswith(covered)})
