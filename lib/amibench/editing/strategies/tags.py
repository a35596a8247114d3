"""The ways to leave a row without its tags."""

from collections.abc import Iterator, Mapping
from typing import Any

from amibench.editing.tree import REMOVED, Path
from amibench.editing.values import has_tag_name


def strippings(tags: Mapping[Path, Any]) -> Iterator[dict[Path, Any]]:
    """Every way to leave a row without these tags: all at once, each alone, or with what wraps them."""
    wrappers: dict[Path, Any] = {path[:-1]: {} for path in tags if len(path) > 1 and has_tag_name(path[:-1])}
    choices = [dict(tags), *({path: tags[path]} for path in list(tags)[:4]), wrappers]
    for chosen in (one for index, one in enumerate(choices) if one and one not in choices[:index]):
        yield dict.fromkeys(chosen, REMOVED)
        yield dict.fromkeys(chosen)
        yield {path: type(value)() for path, value in chosen.items()}
