"""The statements that a notebook has run, and the names that each sets, changes and needs."""

import ast
import dis
import inspect
import linecache
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Statement(NamedTuple):
    node: ast.stmt
    cell: str
    sets: set[str]
    needs: set[str]  # as it runs
    needs_later: set[str]  # when one of its functions is called
    changes: dict[str, list[ast.expr]]  # for `x`, the targets `x.a` and `x[0]`, and the calls `x.add(...)`
    imports: list[str]  # modules, also within its functions
    running: bool = False


def statements(notebook: dict[str, Any]) -> list[Statement]:
    """In order, up to the one that is running."""
    running = next((frame for frame in inspect.stack(0) if frame.frame.f_locals is notebook), None)
    cells, line = notebook["In"], running.lineno if running else None
    if running and not any(cells):  # nbval keeps no history, but the kernel keeps each cell for tracebacks
        files = [name for name in linecache.cache if Path(name).parent == Path(running.filename).parent]
        cells = ["".join(linecache.getlines(name)) for name in files]
    *earlier, last = cells
    found = [statement for cell in earlier for statement in _parsed(cell)]
    for statement in _parsed(last):
        if line is None or statement.node.lineno <= line:
            found.append(statement._replace(running=bool(line and line <= (statement.node.end_lineno or 0))))
    return found


@cache
def _parsed(cell: str) -> list[Statement]:
    with suppress(SyntaxError):  # then none of it ran
        return [_statement(part, cell) for node in ast.parse(cell).body for part in _parts(node)]
    return []


def _parts(node: ast.stmt) -> list[ast.stmt]:
    """`import os, pandas` is two statements, since only one may be needed."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        fields: Any = vars(node)
        return [type(node)(**fields | {"names": [name]}) for name in node.names]
    return [node]


def _statement(node: ast.stmt, cell: str) -> Statement:
    found = Statement(node, cell, set(), set(), set(), {}, [])
    for inner in ast.walk(node):
        if isinstance(inner, ast.Import | ast.ImportFrom):
            found.imports.extend(getattr(inner, "module", None) or alias.name for alias in inner.names)
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    code = compile(ast.Module([node], []), "", "exec", flags, dont_inherit=True)
    found.sets.update(_names(code, "STORE_NAME", "STORE_GLOBAL"))
    _add_needs(code, found.needs, found.needs_later)
    for change in _changes(node):
        root = change
        while isinstance(root, ast.Attribute | ast.Subscript | ast.Call):
            root = root.func if isinstance(root, ast.Call) else root.value
        if isinstance(root, ast.Name):
            found.changes.setdefault(root.id, []).append(change)
    return found


def _names(code: CodeType, *operations: str) -> set[str]:
    return {step.argval for step in dis.get_instructions(code) if step.opname in operations}


def _add_needs(code: CodeType, now: set[str], later: set[str]) -> None:
    now |= _names(code, "LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS")
    for inner in filter(inspect.iscode, code.co_consts):
        at_once = not inner.co_flags & inspect.CO_OPTIMIZED or inner.co_name.endswith(("comp>", "expr>"))
        _add_needs(inner, now if at_once else later, later)


def _changes(node: ast.AST) -> Iterator[ast.expr]:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            yield node
        case ast.Expr(value=ast.Call(func=ast.Attribute()) as call):
            yield call
        case _ if not isinstance(node, DEFINITIONS):
            for child in ast.iter_child_nodes(node):
                yield from _changes(child)
