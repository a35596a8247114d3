"""Comparing served values exactly."""

import json
from typing import Any


def _wrap_for_json(value: Any) -> Any:
    """Wrap a value that JSON cannot hold in a mapping that says what it was."""
    return {"$bytes": value.hex()} if isinstance(value, bytes) else {"$repr": repr(value)}


_ENCODER = json.JSONEncoder(sort_keys=True, default=_wrap_for_json)


def canonical(value: Any) -> str:
    """Return a text that is equal only for equal values.

    `==` will not do: it takes True for 1, and finds NaN unequal to itself.
    """
    return _ENCODER.encode(value)
