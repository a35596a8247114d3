"""Functions and classes as arguments. A worker loads files, so a notebook's are written to one.

It gets the source, and no pickle: the worker may have another Python and other releases of the libraries,
it must read $AMIBENCH_KEY for itself, and a run keeps a copy that people can read.
"""

import ast
import inspect
import linecache
import os
import re
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from amibench.front.history import DEFINITIONS, statements
from amibench.model import Subject
from amibench.model.errors import BadInput
from amibench.model.files import sha256, write_text
from amibench.model.paths import cache
from amibench.runtime.workers.loading import CELLS, file_of, own_files

_BUILDS = re.compile(r"(add|set)(_\w+)?|append|extend|insert|update|setdefault")
_JUDGES = ("is_integrity", "is_decoding", "is_fault")  # which a worker looks for in the file
_BY_FILE = 'put the code in a file (%%writefile app.py), and pass "app.py:NAME"'


def as_files(entry: dict[str, Any]) -> dict[str, Any]:
    """A subject's keys, with `file.py:name` in place of each function or class."""
    entry = dict(entry)
    # An edit runs in the workbench. The rest share a module, as the functions of one file do.
    for keys in (entry.keys() & {"own_edits"}, entry.keys() - {"own_edits", "store"}):
        given = {key: entry[key] if isinstance(entry[key], list | tuple) else [entry[key]] for key in keys}
        found = {id(one): _located(key, one) for key in keys for one in given[key] if callable(one)}
        names = sorted(name for file, name in found.values() if not file)
        cells = _written(_Source(_notebook()).of(names)) if names else None
        typed = {one: f"{file or cells}:{name}" for one, (file, name) in found.items()}
        for key in keys:
            if any(map(callable, given[key])):
                entry[key] = [typed.get(id(one), one) for one in given[key]]
    return entry


def plainly_labelled(subject: Subject) -> Subject:
    """`factory=make`, which stays the same when `make` changes."""
    folder = re.escape(str(cache() / "cells"))
    return replace(subject, label=re.sub(rf"{folder}/\w+/{CELLS}:", "", subject.label))


def _notebook() -> dict[str, Any]:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return shell.user_ns if shell else {}


def _located(key: str, function: Any) -> tuple[str | None, str]:
    """Its file, or None for the notebook; and its name there."""
    notebook, own_name = _notebook(), getattr(function, "__name__", "")
    module = sys.modules.get(getattr(function, "__module__", ""), sys)
    if getattr(module, own_name, None) is function and file_of(module) in own_files():
        return os.path.relpath(str(file_of(module))), own_name
    for name in [own_name, *(name for name in notebook if not re.fullmatch(r"_+\d*", name))]:
        if notebook.get(name) is function:
            return None, name
    raise BadInput(
        f"{key}: {own_name or 'this'} has no name at the top of a cell or a file, so the store's process"
        " cannot load it; define it there with `def` or `class`"
    )


def _written(source: str) -> Path:
    file = cache() / "cells" / sha256(source)[:16] / CELLS
    if not file.exists() or file.read_text("utf-8") != source:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_text(file, source)
    return file


class _Source:
    """Those of a notebook's statements that some names rest on."""

    def __init__(self, notebook: dict[str, Any]) -> None:
        self.notebook, self.history = notebook, statements(notebook)
        self.lines: dict[tuple[int, str], str] = {}  # by their place in the history
        self.folders: set[str] = set()  # of the user's modules that they import
        self.seen: set[tuple[str, int]] = set()

    def of(self, names: list[str]) -> str:
        for name in [*names, *_JUDGES]:
            self.need(name, len(self.history))
        future = {ast.unparse(one.node) for one in self.history if one.imports == ["__future__"]}
        path = [f"import sys\nsys.path += {sorted(self.folders)}"] if self.folders else []
        return "\n\n".join([*sorted(future), *path, *(self.lines[at] for at in sorted(self.lines))]) + "\n"

    def need(self, name: str, when: int) -> None:
        """As it was before the statement `when`."""
        if (name, when) in self.seen or name not in self.notebook or name.startswith("__"):
            return
        self.seen.add((name, when))
        making, end = self._making(name, when), len(self.history)
        if not making and when < end:
            self.need(name, end)
            return
        latest = making == self._making(name, end)
        if not self._repeatable(name, making) or (latest and not self._gives(name, making)):
            self.lines[max(making, default=-1), name] = f"{name} = {self._literal(name, latest)}"
            return
        for at in making:
            statement = self.history[at]
            self.lines[at, ""] = ast.unparse(statement.node)
            self.folders |= _folders(statement.imports)
            for needed in statement.needs:
                self.need(needed, at)
            for needed in statement.needs_later:
                self.need(needed, when)
                self.need(needed, end)

    def _making(self, name: str, when: int) -> list[int]:
        """The statement that last set it, and those that have changed it since."""
        history = self.history[:when]
        setting = [at for at, statement in enumerate(history) if name in statement.sets]
        if not setting or isinstance(self.notebook[name], str | bytes):
            return setting[-1:]
        changes = {at: one.changes[name] for at, one in enumerate(history) if name in one.changes}
        if not (last := history[setting[-1]]).imports or isinstance(last.node, DEFINITIONS):
            return [setting[-1], *(at for at in changes if at > setting[-1])]
        # `import a.b` and `import a.c` add up. Of what is done to a library, only a patch is ours to repeat.
        dotted = [at for at in setting if ast.unparse(history[at].node).startswith(f"import {name}.")]
        patches = [at for at in changes if any(isinstance(one, ast.Attribute) for one in changes[at])]
        return sorted({*dotted, setting[-1], *patches})

    def _repeatable(self, name: str, making: list[int]) -> bool:
        """`builder.add_node(...)` may run again in each process, and `file.unlink()` may not."""
        for statement in (self.history[at] for at in making):
            calls = [one.func for one in statement.changes.get(name, []) if isinstance(one, ast.Call)]
            counts = name in statement.sets and isinstance(statement.node, ast.For)
            if statement.running or counts or not all(_BUILDS.fullmatch(call.attr) for call in calls):  # type: ignore[attr-defined]
                return False
        return bool(making)

    def _gives(self, name: str, making: list[int]) -> bool:
        """Whether they gave what the notebook holds. Their cell may have failed, or a magic overruled it."""
        first, value = self.history[making[0]], self.notebook[name]
        if isinstance(first.node, ast.Assign) and isinstance(first.node.value, ast.Constant):
            return len(making) > 1 or repr(value) == repr(first.node.value.value)
        return _defines(first.node, first.cell, value)

    def _literal(self, name: str, latest: bool) -> str:
        value = self.notebook[name]
        with suppress(ValueError, TypeError, SyntaxError):
            if latest and type(copy := ast.literal_eval(repr(value))) is type(value) and copy == value:
                return repr(value)
        raise BadInput(
            f"`{name}` cannot be made again in the store's process: its import, definition or assignment does"
            f" not give it as it is. Run that cell again, make it inside your function, or {_BY_FILE}"
        )


def _defines(node: ast.AST, cell: str, value: Any) -> bool:
    if isinstance(node, ast.ClassDef):
        members = [one for one in node.body if isinstance(one, DEFINITIONS)]
        return all(_defines(one, cell, inspect.getattr_static(value, one.name, None)) for one in members)
    code = getattr(inspect.unwrap(value), "__code__", None) if isinstance(node, DEFINITIONS) else None
    if code is None or code.co_name != getattr(node, "name", ""):
        return True
    return "".join(linecache.getlines(code.co_filename)).strip() == cell.strip()


def _folders(modules: list[str]) -> set[str]:
    """Where the notebook finds those that are the user's own files."""
    tops = {module.partition(".")[0] for module in modules} - {"amibench"}
    return {
        str(folder)
        for folder in (Path(entry).absolute() for entry in sys.path)
        if not folder.is_relative_to(sys.base_prefix + "/lib") and not folder.name.endswith("-packages")
        if any((folder / top).is_dir() or (folder / f"{top}.py").is_file() for top in tops)
    }
