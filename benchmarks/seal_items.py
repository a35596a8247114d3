"""What amibench-seal adds to the calls of a long-term store."""

import random
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from langgraph.store.base import PutOp
from seal_sides import Database, Line, medians, ratios

MOST = 4.0
NAMESPACES = 100
_chance = random.Random(0)


def embed(texts: Sequence[str]) -> list[list[float]]:
    """Return vectors at no cost. A real embedder would hide the seal's."""
    return [[1.0 + byte for byte in zlib.crc32(text.encode()).to_bytes(4)] for text in texts]


def value(number: int) -> dict[str, Any]:
    """Return an item of about 200 bytes, of one of 50 kinds."""
    return {
        "text": f"The user likes tea number {number}. " * 6,
        "kind": f"kind {number % 50}",
        "weight": _chance.random(),
    }


def item_lines(db: Database, count: int, small: bool) -> Iterator[Line]:
    """Time each call among `count` items, which lie in 100 namespaces under the prefix that is searched."""
    can_index = db.conninfo or hasattr(sqlite3.Connection, "enable_load_extension")
    index = {"dims": 4, "embed": embed, "fields": ["text"], "ann_index_config": {"kind": "flat"}}
    bare = db.store(index=index if can_index else None)
    for start in range(0, count, 1000):
        numbers = range(start, min(count, start + 1000))
        bare.batch(
            [PutOp(("users", str(number % NAMESPACES)), str(number), value(number)) for number in numbers]
        )
    sides = db.adopted_sides(bare)

    def get(store: Any) -> None:
        number = _chance.randrange(count)
        store.get(("users", str(number % NAMESPACES)), str(number))

    calls: dict[str, tuple[Callable[[Any], Any], float | None]] = {
        "`get`": (get, MOST),
        "`search(limit=10)`": (lambda store: store.search(("users",), limit=10), MOST),
        "A semantic search": (lambda store: store.search(("users",), query="tea", limit=10), MOST),
        "`list_namespaces(limit=10)`": (lambda store: store.list_namespaces(limit=10), MOST),
        "A search whose filter matches one item in 50": (
            lambda store: store.search(("users",), filter={"kind": "kind 7"}),
            None,
        ),
        "A search whose filter matches none": (
            lambda store: store.search(("users",), filter={"kind": "none"}),
            None,
        ),
        # Each side writes items of its own, which the others would refuse. So this comes last.
        "`put`": (
            lambda store: store.put(("own", str(id(store))), str(_chance.randrange(20)), value(0)),
            MOST,
        ),
    }
    for name, (call, most) in calls.items():
        what = f"{name} among {count:,} items"
        if "semantic" in name and not can_index:
            yield f"{what}: {db.name}", "not measured: this Python cannot load sqlite-vec", "", True
            continue
        work = {side: partial(call, store) for side, store in sides.items()}
        # A filter has no target, and one round of it may verify every item.
        yield from ratios(what, db, medians(work, 1 if small else 100, fewest=5 if most else 1), most)
