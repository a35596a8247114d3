"""The history of delta channels, whose value is a snapshot, the *seed*, with all the writes since.

An inner saver stops silently at a missing parent. So the anchor says which seed and which writes there must
be, and what the saver returns is checked against that.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from amibench_seal import rows
from amibench_seal.errors import Mismatch, may_come_from_a_row
from amibench_seal.keys import Raw
from amibench_seal.layouts import BODY, Passthrough, load
from amibench_seal.records import Verified, config_of
from amibench_seal.rows import AnchorRow
from amibench_seal.rule import Known
from amibench_seal.thread import Thread

_ALL = 2**31 - 1  # checkpoints


async def history(
    thread: Thread, space: str, name: str | None, channels: Sequence[str], decode: Callable[[Verified], Any]
) -> dict[str, Any]:
    """Return each channel's seed and writes, as `get_delta_channel_history` does."""
    if thread.rules.native.layout.in_place:
        try:
            return await _gather_through_the_saver(thread, space, name, channels)
        except Mismatch:
            pass  # the walk finds the record that is to blame, if there is one
    return await _walk(thread, space, name, channels, decode)


async def _walk(
    thread: Thread, space: str, name: str | None, channels: Sequence[str], decode: Callable[[Verified], Any]
) -> dict[str, Any]:
    """Read and verify one ancestor after the other."""
    histories: dict[str, Any] = {channel: {"writes": []} for channel in channels}
    remaining = set(channels)
    child = await thread.get(space, name)
    seen = set()
    while child and child.record.parent and remaining:
        seen.add(child.record.name)
        if child.record.parent in seen:  # a checkpoint that was put again with its own config
            break
        ancestor = await thread.get(space, child.record.parent)
        if ancestor is None:
            if "needs" in child.entry.value and "orphan" not in child.entry.value:
                raise Mismatch("missing").in_thread(thread.name, space, child.record.parent)
            break
        found = decode(ancestor)
        for write in reversed(found.pending_writes):
            if write[1] in remaining:
                histories[write[1]]["writes"].append(write)
        for channel in remaining & found.checkpoint["channel_values"].keys():
            histories[channel]["seed"] = found.checkpoint["channel_values"][channel]
            remaining.remove(channel)
        child = ancestor
    for each in histories.values():
        each["writes"].reverse()
    return histories


async def _gather_through_the_saver(
    thread: Thread, space: str, name: str | None, channels: Sequence[str]
) -> dict[str, Any]:
    """Let the inner saver gather the history. Raise `Mismatch` unless it is just what the anchor expects."""
    scope, session, rule = thread.scope, thread.session, thread.rules.native
    query = (
        rows.at_places([(scope, "checkpoint", space, name)]) if name else rows.newest_checkpoint(scope, space)
    )
    found = await session.read_places([thread.notes], query)
    thread.take_notes(Known(found))
    target = next((row for row in found if row.kind == "checkpoint"), None)
    if target is None or not thread.is_at_rest():
        raise Mismatch("missing")

    steps = max(target.value.get("needs", {}).get(channel, _ALL - 2) for channel in channels) + 2
    known = Known(await session.read(rows.up_to_checkpoint(scope, space, target.name, steps)))
    try:
        ancestors = _trace_ancestors(known, target, channels)
    except Mismatch:  # the checkpoints of a fork lie in between
        known = Known(await session.read(rows.up_to_checkpoint(scope, space, target.name, _ALL)))
        ancestors = _trace_ancestors(known, target, channels)

    view = rule.layout.view_with(_Steering(iter([row.value["holds"] for row in ancestors])))
    config = config_of(thread.name, space, target.name)
    try:
        stored = await thread.api.call(view, "get_delta_channel_history", config=config, channels=channels)
    except Exception as error:
        if may_come_from_a_row(error):
            raise Mismatch("changed") from error
        raise

    histories = {}
    for channel in channels:
        depth = next((n for n, row in enumerate(ancestors) if channel in row.value["holds"]), None)
        since_the_seed = ancestors if depth is None else ancestors[: depth + 1]
        expected = [
            (row.name, slot)
            for row in reversed(since_the_seed)
            for slot in rule.expected_writes(known, scope, space, row.name, channel)
        ]
        writes = stored[channel]["writes"]
        if len(writes) != len(expected) or ("seed" in stored[channel]) != (depth is not None):
            raise Mismatch("changed")
        for write, (checkpoint_id, slot) in zip(writes, expected, strict=True):
            if not rule.fits_write((thread.name, space, checkpoint_id), write, slot):
                raise Mismatch("changed")
        histories[channel] = {"writes": [(task, channel, load(thread.serde, raw)) for task, _, raw in writes]}
        if depth is not None:
            histories[channel]["seed"] = await _open_seed(
                thread, ancestors[depth], channel, stored[channel]["seed"]
            )
    return histories


def _trace_ancestors(known: Known, target: AnchorRow, channels: Sequence[str]) -> list[AnchorRow]:
    """Return the checkpoints from the target's parent back to the oldest seed."""
    ancestors: dict[str, AnchorRow] = {}
    remaining, row = set(channels), target
    while remaining and row.value.get("parent") and "orphan" not in row.value:
        parent = known.row(*row[:3], row.value["parent"])
        if (
            parent is None
            or parent.name in ancestors
            or parent.value.get("holds") is None
            or "served" in parent.value
        ):
            raise Mismatch("missing")
        ancestors[parent.name] = row = parent
        remaining.difference_update(parent.value["holds"])
    return list(ancestors.values())


async def _open_seed(thread: Thread, holder: AnchorRow, channel: str, seed: Any) -> Any:
    """Decode a seed if it fits its tag in the checkpoint `holder`, and otherwise raise `Mismatch`."""
    keys, place = thread.rules.guard.keys, (thread.name, holder.space)
    if blob := holder.value["holds"][channel]:
        found = await thread.session.read_places([(thread.scope, "blob", holder.space, blob)])
        if found and keys.fits(found[0].value, (*place, "blob", blob), seed):
            return load(thread.serde, seed)
    elif BODY in holder.value["values"]:
        if keys.fits(holder.value["values"][BODY], (*place, holder.name, "value", BODY), seed):
            return load(thread.serde, seed)["channel_values"][channel]
    elif keys.fits(holder.value["values"][channel], (*place, holder.name, "value", channel), seed):
        return seed
    raise Mismatch("changed")


class _Steering(Passthrough):
    """A serializer for a saver that looks into each ancestor for a seed. The anchor answers in its place."""

    def __init__(self, holds: Iterator[dict[str, str]]) -> None:
        self._holds = holds

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        """Return a stand-in for a checkpoint, so that its unverified bytes are not decoded."""
        ancestor = _Ancestor(*data)
        ancestor.source = self._holds
        return ancestor


class _Ancestor(Raw):
    """A checkpoint that is not decoded. For each channel that it holds, it gives itself as the seed."""

    __slots__ = ()

    def get(self, field: str) -> dict[str, Raw]:
        """Answer the saver's request for `channel_values` with the channels that the anchor notes."""
        if not isinstance(self.source, dict):
            self.source = next(self.source, {})
        return dict.fromkeys(self.source, self)

    __getitem__ = get
