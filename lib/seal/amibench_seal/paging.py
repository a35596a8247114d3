"""Paging through what a saver has stored, so that memory does not grow with a thread."""

from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

from amibench_seal.calls import Api
from amibench_seal.layouts import Layout
from amibench_seal.records import Record, config_of

PAGE = 32  # checkpoints
STAGE = "amibench-seal-stage-"  # begins the id of a thread's copy during a rewrite


async def pages(
    api: Api, layout: Layout, config: Any, before: str | None, size: int | None, grow: bool = False
) -> AsyncGenerator[tuple[list[Record], str | None], None]:
    """Yield each page, newest first, with the id of its last record, or with None if no page follows.

    Pages overlap, since checkpoints of different namespaces may share an id.
    """
    while True:
        page = await layout.page(api, config, before, size)
        if size is None or size <= 0 or len(page) < size:
            yield page, None
            return
        yield page, page[-1].name
        newer = [record.name for record in page if record.name != page[-1].name]
        if layout.on_redis:  # Redis ignores `before`, so the rest must come in one page
            size = None
        elif grow or not newer:
            size *= 4
        if newer:
            before = newer[-1]


async def stored_records(api: Api, layout: Layout, thread: str) -> AsyncIterator[Record]:
    """Yield each record of a thread once, unverified."""
    seen = set()
    async for page, _ in pages(api, layout, config_of(thread), None, PAGE):
        for record in page:
            if record.thread == thread and record[1:3] not in seen:  # Redis ignores the case of letters
                seen.add(record[1:3])
                yield record
