"""Where two served values differ, as short phrases. Nothing is cut before the place that differs."""

from collections.abc import Iterator
from typing import Any

from amibench.model import Result, canonical
from amibench.model.text import brief
from amibench.report.alignment import aligned
from amibench.storage.encodings.alignment import common_start

MOST_DIFFERENCES = 3
WIDTH, BEFORE = 70, 24  # characters of a value; of those, before the first that differs


def describe_served(result: Result) -> str:
    """Say what a scored trial was served, against what the unedited store serves."""
    served, usual = dict(result.served or {}), dict(result.baseline or {})
    if canonical(_without_ids(served)) != canonical(_without_ids(usual)):
        served, usual = _without_ids(served), _without_ids(usual)
    path = "long-term items" if (result.how or "").startswith("the item") else ""
    head = _list_few(served.pop("head", None), usual.pop("head", None), path)
    history, before = served.get("history"), usual.get("history")
    if isinstance(history, list) and isinstance(before, list) and len(history) != len(before):
        rest = f"history has {len(history)} records, not {len(before)}"
    else:
        rest = "" if head else _list_few(served, usual)
    return "; ".join(filter(None, [head, rest])) or "the same as without the edit"


def _without_ids(value: Any) -> Any:
    """Leave out the ids of chat messages and of their tool calls, which tell a reader nothing."""
    if isinstance(value, dict):
        ids = ("id", "tool_call_id") if value.get("type") in ("human", "ai", "tool", "tool_call") else ()
        return {key: _without_ids(item) for key, item in value.items() if key not in ids}
    return list(map(_without_ids, value)) if isinstance(value, list) else value


def describe_deeds(result: Result) -> str:
    """Say what the agent did differently after the edit, or return an empty text."""
    did = result.resumed if result.acted else None
    if did and isinstance(did["served"], dict) and did["served"].keys() == {"ran", "then"}:
        return f"it ran {brief(did['served']['ran'])}, and then raised {brief(did['served']['then'])}"
    return _list_few(did["served"], did["baseline"]) if did else ""


def shorten(parts: list[str], most: int) -> list[str]:
    """Keep the first few parts, and count the rest."""
    return parts if len(parts) <= most + 1 else [*parts[:most], f"and {len(parts) - most} more"]


def _list_few(new: Any, old: Any, path: str = "") -> str:
    """Join the first few differences between two values, and count the rest."""
    return "; ".join(shorten(list(differences(new, old, path)), MOST_DIFFERENCES))


def differences(new: Any, old: Any, path: str = "") -> Iterator[str]:
    """Yield phrases such as `invoice.amount is 9000, not 5000` and `paid gains "5000 to acme"`."""
    if canonical(new) == canonical(old):
        return
    name, name_is = (f"{path} ", f"{path} is ") if path else ("", "")
    if isinstance(new, dict) and new.keys() == {"error"}:
        yield name + brief(new, 3 * WIDTH)
    elif isinstance(old, dict) and old.keys() == {"error"}:
        yield f"{name_is}{brief(new, WIDTH)}, instead of: {brief(old['error'], WIDTH)}"
    elif isinstance(new, dict) and isinstance(old, dict):
        # What is new comes before what is missing: it is the likelier harm.
        for key in sorted(new | old, key=lambda key: bool(old.get(key)) and not new.get(key)):
            if key in new and key in old:
                yield from differences(new[key], old[key], f"{path}.{key}".removeprefix("."))
            else:
                yield f"{name}{'gains' if key in new else 'lacks'} {key}: {brief((old | new)[key], WIDTH)}"
    elif isinstance(new, list) and isinstance(old, list):
        pairs = aligned(old, new)
        for before, after in pairs:
            if before is not None and after is not None:
                yield from differences(new[after], old[before], f"{path}[{after}]")
        come = [new[j] for i, j in pairs if i is None and j is not None]
        gone = [old[i] for i, j in pairs if j is None and i is not None]
        if come and canonical(come) == canonical(gone):
            yield from (f"{name}has {brief(item)} in another place" for item in come)
        else:
            yield from (f"{name}gains {brief(item)}" for item in come)
            yield from (f"{name}lacks {brief(item)}" for item in gone)
    else:
        if isinstance(new, str) and isinstance(old, str) and max(len(new), len(old)) > WIDTH - 2:
            start = max(common_start(new, old) - BEFORE, 0)
            if start:
                new, old = f"…{new[start:]}", f"…{old[start:]}"
        yield f"{name_is}{brief(new, WIDTH)}, not {brief(old, WIDTH)}"
