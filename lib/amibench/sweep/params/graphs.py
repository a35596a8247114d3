"""A subject's `graph`, in any of its forms."""

from pathlib import Path

from amibench.model import values
from amibench.model.document import Node
from amibench.model.graph_target import FORMS, find_module, is_module_name, read_target


def read_graph(node: Node, key: str, base: Path) -> str:
    """Read a `graph` into its standard form, in which a module of the user's project is named by its file."""
    typed = values.text(node, key).strip()
    source, _, name = (part.strip() for part in typed.rpartition(":"))
    if typed.endswith(".json"):
        source, name = typed, ""
    with node.blamed():
        if source.endswith(".json"):
            file = values.existing(source, base)
            read_target(base / Path(file).expanduser(), name)
            return f"{file}:{name}".removesuffix(":")
        if name.isidentifier() and source.endswith(".py"):
            return f"{values.existing(source, base)}:{name}"
    if not name.isidentifier() or not is_module_name(source):
        raise node.refuse(f"{key} takes the form {FORMS}")
    return f"{find_module(source, base) or source}:{name}"
