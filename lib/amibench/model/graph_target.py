"""What the option `graph` names: an object in a file or a module, or an entry of a langgraph.json."""

import json
from pathlib import Path
from typing import NamedTuple

from amibench.model.errors import BadInput, choose

FORMS = "file.py:name, module:name, langgraph.json or langgraph.json:NAME"


class Target(NamedTuple):
    """Where a graph is defined."""

    source: Path | str  # a file, or the name of a module
    name: str
    folders: tuple[Path, ...] = ()  # the folders that it imports from


def read_target(file: Path, graph_id: str) -> Target:
    """Return one graph of a langgraph.json. Its `env` holds real keys and addresses, and is never used."""
    try:
        described = json.loads(file.read_bytes())
        graphs = {
            key: entry["path"] if isinstance(entry, dict) else entry
            for key, entry in described["graphs"].items()
        }
        folders = [(file.parent / path).resolve() for path in described.get("dependencies", ["."])]
    except (OSError, ValueError) as error:
        raise BadInput(f"{file.name} cannot be read as JSON: {getattr(error, 'strerror', error)}") from None
    except (AttributeError, KeyError, TypeError):
        raise BadInput(f"{file.name} must have `graphs`, which maps each name to ./file.py:name") from None
    if not graph_id and len(graphs) != 1:
        example = f"; choose one, as in {file.name}:{next(iter(graphs))}" if graphs else ""
        raise BadInput(f"{file.name} has {len(graphs)} graphs{example}")
    target = str(graphs[choose("graph", graph_id, graphs) if graph_id else next(iter(graphs))])
    source, _, name = target.replace("\\", "/").rpartition(":")
    local = tuple(folder for folder in folders if folder.is_dir())  # the others name packages
    if "/" not in source and not source.endswith(".py"):
        if not is_module_name(source):
            raise BadInput(f"{file.name}: {target!r} is neither ./file.py:name nor module:name")
        return Target(source, name, local)
    if not source.endswith(".py") or not (file.parent / source).is_file():
        raise BadInput(f"{file.name} names {source}, which is no Python file")
    return Target((file.parent / source).resolve(), name, local)


def is_module_name(text: str) -> bool:
    """Return True if a text is a valid dotted name of a module."""
    return all(part.isidentifier() for part in text.split("."))


def find_module(module: str, base: Path) -> str | None:
    """Return the file of a module that lies in this folder or in its src/, relative to the folder."""
    path = module.replace(".", "/")
    candidates = (f"{root}{path}{ending}" for root in ("", "src/") for ending in (".py", "/__init__.py"))
    return next((file for file in candidates if (base / file).is_file()), None)
