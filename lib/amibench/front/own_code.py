"""Functions and classes as arguments. A worker loads files, so a notebook's are written to one.

It gets the source, and no pickle: the worker may have another Python and other releases of the libraries,
it must read $AMIBENCH_KEY for itself, and a run keeps a copy that people can read.
"""

import ast
import inspect
import linecache
import re
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from amibench.front.history import DEFINITIONS, Statement, statements
from amibench.model import Subject
from amibench.model.errors import BadInput
from amibench.model.files import sha256, write_text
from amibench.model.paths import cache
from amibench.runtime.workers.loading import CELLS, file_of, own_files

_BUILDS = re.compile(r"(add|set)(_\w+)?|append|extend|insert|update|setdefault")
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
        file = Path(str(file_of(module)))
        return (str(file) if not file.is_relative_to(Path.cwd()) else str(file.relative_to(Path.cwd()))), own_name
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
        for name in names:
            self.need(name, len(self.history))
        future = {ast.unparse(one.node) for one in self.history if getattr(one.node, "module", "") == "__future__"}
        path = [f"import sys\nsys.path += {sorted(self.folders)}"] if self.folders else []
        return "\n\n".join([*sorted(future), *path, *(self.lines[at] for at in sorted(self.lines))]) + "\n"

    def need(self, name: str, when: int) -> None:
        """As it was before the statement `when`."""
        if (name, when) in self.seen or name not in self.notebook or name.startswith("__"):
            return
        self.seen.add((name, when))
        making, now = self._making(name, when), when == len(self.history)
        if now and not self._is_true(name, [self.history[at] for at in making]):
            self.lines[max(making, default=-1), name] = f"{name} = {self._literal(name)}"
            return
        for at in making:
            statement = self.history[at]
            self.lines[at, ""] = ast.unparse(statement.node)
            self.folders |= _folders(statement.node)
            for needed in statement.needs:
                self.need(needed, at if self._making(needed, at) else len(self.history))
            for needed in statement.needs_later:
                self.need(needed, when)
                self.need(needed, len(self.history))

    def _making(self, name: str, when: int) -> list[int]:
        """The statement that last set it, and those that have changed it since."""
        setting = [at for at, statement in enumerate(self.history[:when]) if name in statement.sets]
        if not setting:
            return []
        last = self.history[setting[-1]]
        if not any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(last.node)) or isinstance(last.node, DEFINITIONS):
            return [setting[-1], *(at for at in range(setting[-1] + 1, when) if name in self.history[at].changes)]
        # `import a.b` and `import a.c` add up. Of what is done to a library, only a patch is ours to repeat.
        dotted = [at for at in setting if ast.unparse(self.history[at].node).startswith(f"import {name}.")]
        patches = [
            at
            for at in range(setting[0], when)
            if any(isinstance(change, ast.Attribute) for change in self.history[at].changes.get(name, []))
        ]
        return [*dotted, setting[-1], *patches]

    def _is_true(self, name: str, making: list[Statement]) -> bool:
        """Whether running these again gives what the notebook holds, and does no more than that."""
        value = self.notebook[name]
        if not making or any(one.running or (name in one.sets and isinstance(one.node, ast.For)) for one in making):
            return False
        calls = [change for one in making for change in one.changes.get(name, []) if isinstance(change, ast.Call)]
        if not all(_BUILDS.fullmatch(getattr(call.func, "attr", "")) for call in calls):
            return False
        match making:
            case [Statement(node=ast.Assign(value=ast.Constant(value=written)))]:
                return type(value) is type(written) and value == written
        return _defines(making[0].node, making[0].cell, value)

    def _literal(self, name: str) -> str:
        value = self.notebook[name]
        with suppress(ValueError, TypeError, SyntaxError):
            if type(copy := ast.literal_eval(repr(value))) is type(value) and copy == value:
                return repr(value)
        raise BadInput(
            f"`{name}` cannot be made again in the store's process: no import, definition or assignment in a"
            f" cell made it as it is now. Make it inside your function, or {_BY_FILE}"
        )


def _defines(node: ast.AST, cell: str, value: Any) -> bool:
    """Not if it is from elsewhere: a later cell may have failed before its `def`, or hidden one in a magic."""
    if isinstance(node, ast.ClassDef):
        members = [one for one in node.body if isinstance(one, DEFINITIONS)]
        return all(_defines(one, cell, vars(value).get(one.name)) for one in members)
    code = getattr(inspect.unwrap(value), "__code__", None) if isinstance(node, DEFINITIONS) else None
    if code is None or code.co_name != getattr(node, "name", ""):
        return True
    return "".join(linecache.getlines(code.co_filename)).strip() == cell.strip()


def _folders(statement: ast.stmt) -> set[str]:
    """Where the notebook finds those of its imports that are the user's own files."""
    nodes = list(ast.walk(statement))
    names = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    tops = {name.partition(".")[0] for name in names}
    installed = (sys.prefix, sys.base_prefix)
    return {
        str(folder)
        for folder in (Path(entry).absolute() for entry in sys.path)
        if not any(map(folder.is_relative_to, installed)) and folder.name != "site-packages"
        if any((folder / top).is_dir() or (folder / f"{top}.py").is_file() for top in tops - {"", "amibench"})
    }
