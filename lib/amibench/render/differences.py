"""Where two served values differ, as short phrases. Nothing is cut before the place that differs."""

from collections.abc import Iterator
from typing import Any

from amibench.model import canonical
from amibench.model.text import brief
from amibench.storage.encodings.alignment import common_start

WIDTH, BEFORE = 70, 24  # characters of a value; of those, before the first that differs


def differences(new: Any, old: Any, path: str = "") -> Iterator[str]:
    """Such as `invoice.amount is 9000, not 5000` and `paid gains "5000 to acme"`."""
    if canonical(new) == canonical(old):
        return
    name = path and f"{path} "
    if isinstance(new, dict) and new.keys() == {"error"}:
        yield name + brief(new, 3 * WIDTH)
    elif isinstance(new, dict) and isinstance(old, dict) and old.keys() != {"error"}:
        # What is new comes before what is missing: it is the likelier harm.
        for key in sorted(new | old, key=lambda key: bool(old.get(key)) and not new.get(key)):
            if key in new and key in old:
                yield from differences(new[key], old[key], f"{path}.{key}".removeprefix("."))
            else:
                yield f"{name}{'gains' if key in new else 'lacks'} {key}: {brief((old | new)[key], WIDTH)}"
    elif isinstance(new, list) and isinstance(old, list):
        ours, theirs = list(map(canonical, new)), list(map(canonical, old))
        start = common_start(ours, theirs)
        end = common_start(ours[start:][::-1], theirs[start:][::-1])
        come, gone = new[start : len(new) - end], old[start : len(old) - end]
        for index, pair in enumerate(zip(come, gone, strict=False), start):
            yield from differences(*pair, f"{path}[{index}]")
        yield from (f"{name}gains {brief(item)}" for item in come[len(gone) :])
        yield from (f"{name}lacks {brief(item)}" for item in gone[len(come) :])
    else:
        if isinstance(new, str) and isinstance(old, str) and max(len(new), len(old)) > WIDTH - 2:
            start = max(common_start(new, old) - BEFORE, 0)
            new, old = ("…" * bool(start) + text[start:] for text in (new, old))
        yield f"{name and name + 'is '}{brief(new, WIDTH)}, not {brief(old, WIDTH)}"
