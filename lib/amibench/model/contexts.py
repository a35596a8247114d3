"""Names for contexts that stand for items of long-term memory, and not for records."""

import json
from typing import Any


def items_of(owner: str, places: list[Any]) -> str:
    """Name a context that stands for these items of an owner's long-term memory.

    Its `head` read gets the items, and its `history` read searches for them.
    """
    return f"{owner} {json.dumps(places)}"


def owner_of(context: str) -> str:
    """Return the owner of a context: A or B."""
    return context.partition(" ")[0]


def places_in(context: str) -> list[Any] | None:
    """Return the places of the long-term items that a context names, or None for a context of records."""
    return json.loads(context.partition(" ")[2] or "null")
