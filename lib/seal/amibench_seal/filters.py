"""LangGraph's filters, applied to verified values. A database that filtered could leave a match out."""

import operator
from collections.abc import Mapping
from typing import Any

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def matches(value: Any, conditions: Mapping[str, Any] | None) -> bool:
    return all(_holds(value, key, wanted) for key, wanted in (conditions or {}).items())


def _holds(value: Any, key: str, wanted: Any) -> bool:
    if key in ("$eq", "$ne"):
        return (value == wanted) == (key == "$eq")
    if key in _ORDERS:
        try:
            return _ORDERS[key](value if isinstance(wanted, str) else float(value), wanted)
        except (TypeError, ValueError):
            return False
    if key.startswith("$"):
        raise ValueError(f"Unsupported operator: {key}")
    for step in [key] if isinstance(value, Mapping) and key in value else key.split("."):
        value = value.get(step) if isinstance(value, Mapping) else None
    if isinstance(wanted, Mapping) and wanted:
        return matches(value, wanted)
    return value == (list(wanted) if isinstance(wanted, tuple) else wanted)
