"""The variant `rebuilt`: a thread as its saver serves it, and an edited history written through a saver.

A transcript passes only between our own workers, which share an environment, so it is a pickle. Whatever
the saver adds is left out of it, for the saver that writes it to add anew.
"""

import pickle
from base64 import b64decode, b64encode
from bisect import bisect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from enum import Enum
from inspect import signature
from itertools import groupby
from typing import Any

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.base.id import uuid6

from amibench.model.words import Words
from amibench.stores._langgraph.shape import relabelled
from amibench.stores._langgraph.workloads.base import Thread, config_of

VALUES, VERSIONS = "channel_values", "channel_versions"
PROBE = "amibench_probe"  # a channel that no graph has


@dataclass
class Saved:
    """A checkpoint, as it was given to `put`, and the writes that are filed under it."""

    namespace: str
    checkpoint: dict[str, Any]
    metadata: dict[str, Any]
    writes: list[tuple[str, str, Any]]  # task, channel, value
    parent: str | None
    inherited: dict[str, Any] = field(default_factory=dict)  # the parent's channel versions
    paths: dict[str, str] = field(default_factory=dict)  # by task: MongoDB finds a write by its path too

    @property
    def id(self) -> str:
        return self.checkpoint["id"]


@dataclass
class Transcribed:
    """An entry of the history, and what is written with it."""

    thread: str
    own: Saved
    previous: str | None  # the entry before it, which after a fork is not its parent
    beside: list[Saved] = field(default_factory=list)  # of the thread's other namespaces


def transcribe(thread: Thread) -> list[str]:
    """Also appends to the thread, so the store must be restored afterwards."""
    states = list(thread.api.call(thread.graph, "get_state_history", thread.config))[::-1]
    own = [_saved(thread, state.config) for state in states]
    takes_paths = "task_path" in signature(thread.graph.checkpointer.put_writes).parameters
    for saved, state in zip(own, states, strict=True):
        saved.paths = {task.id: _spelt(task.path) for task in state.tasks if takes_paths}
        _materialize_deltas(thread, saved)
    previous = [None, *(ids := [saved.id for saved in own])]
    records = [Transcribed(thread.name, *pair) for pair in zip(own, previous, strict=False)]
    others = [_saved(thread, config) for config in _other_configs(thread, set(ids))]
    for saved in others:
        records[max(bisect(ids, saved.id) - 1, 0)].beside.append(saved)
    added = _added_by_the_saver(thread, own[-1])
    versions = {saved.id: saved.checkpoint[VERSIONS] for saved in own + others}
    for saved in own + others:
        _drop(saved, added)
        saved.inherited = versions.get(saved.parent or "", {})
    return [b64encode(pickle.dumps(record)).decode() for record in records]


def rewrite(thread: Thread, entries: list[dict[str, Any]], written: dict[str, dict[str, Any]]) -> None:
    """Write the entries. Read nothing: a saver may refuse what the thread holds, and still append to it.

    `written` keeps the channel versions of each checkpoint, as they are now, from call to call.
    """
    for entry in entries:
        place, content, after = (
            entry[key] and pickle.loads(b64decode(entry[key])) for key in ("place", "content", "after")
        )
        saved = _placed(place, after)
        saved.inherited = written.get(saved.parent or "", saved.inherited)
        saved.checkpoint = _filled(thread, saved, content, entry["tamper"])
        if entry["relabel"]:
            saved.metadata = relabelled(saved.metadata)
        written[saved.id] = saved.checkpoint[VERSIONS]
        for one in sorted([saved, *(place.beside if place else ())], key=lambda one: one.id):
            _put(thread, one)


def _placed(place: Transcribed | None, after: Transcribed | None) -> Saved:
    """Where the entry goes. Pending writes stay there, as they do under the editor's edits."""
    if after is None or (place and place.previous == after.own.id):
        assert place
        return place.own if after else replace(place.own, parent=None, inherited={})
    parent = after.own
    if place:
        return replace(place.own, parent=parent.id, inherited=parent.checkpoint[VERSIONS])
    step = parent.metadata.get("step", 0) + 1
    checkpoint = {**parent.checkpoint, "id": str(uuid6(clock_seq=step))}
    metadata = {**parent.metadata, "step": step}
    return Saved(parent.namespace, checkpoint, metadata, [], parent.id, checkpoint[VERSIONS])


def _filled(
    thread: Thread, saved: Saved, content: Transcribed, tamper: Mapping[str, str] | None
) -> dict[str, Any]:
    """Its checkpoint with that content. A saver may store a value once for each version, so a changed
    value must not keep the version that it has in the parent."""
    source = content.own.checkpoint
    values, versions = _changed(source[VALUES], Words(tamper or {})), dict(source[VERSIONS])
    if tamper and values is source[VALUES]:
        raise NotImplementedError("the record does not say the text that `tamper` names")
    for channel, value in values.items():
        differs = value is not source[VALUES][channel] or content.thread != thread.name
        if differs and channel in versions and versions[channel] == saved.inherited.get(channel):
            versions[channel] = thread.graph.checkpointer.get_next_version(versions[channel], None)
    return {**source, "id": saved.id, "ts": saved.checkpoint["ts"], VALUES: values, VERSIONS: versions}


def _changed(value: Any, words: Words) -> Any:
    """With the words changed in whatever it holds. The very same value if it holds none."""
    if isinstance(value, dict):
        items = {key: _changed(item, words) for key, item in value.items()}
        return value if all(items[key] is item for key, item in value.items()) else items
    if isinstance(value, list | tuple | set | frozenset):
        if (changed := _changed(listed := dict(enumerate(value)), words)) is listed:
            return value
        return getattr(value, "_make", type(value))(changed.values())
    if isinstance(value, Enum | type):
        return value
    if hasattr(value, "__dict__"):  # a chat message, a model or a dataclass
        if (fields := _changed(vars(value), words)) is not vars(value):
            vars(value := copy(value)).update(fields)
        return value
    return new if (new := words.replace(value)) is not value and new != value else value


def _put(thread: Thread, saved: Saved) -> None:
    parent = {"checkpoint_id": saved.parent} if saved.parent else {}
    config = config_of(thread.name, checkpoint_ns=saved.namespace, **parent)
    versions = saved.checkpoint[VERSIONS].items()
    new = {channel: version for channel, version in versions if saved.inherited.get(channel) != version}
    _call(thread, "put", config, saved.checkpoint, saved.metadata, new)
    config = config_of(thread.name, checkpoint_ns=saved.namespace, checkpoint_id=saved.id)
    # One call for each task, since a write is numbered by its place in the call.
    for task, writes in groupby(sorted(saved.writes, key=lambda write: write[0]), lambda write: write[0]):
        path = [saved.paths[task]] if task in saved.paths else []
        _call(thread, "put_writes", config, [write[1:] for write in writes], task, *path)


def _spelt(path: Any) -> str:
    """As LangGraph hands a task's path to a saver."""
    if isinstance(path, tuple | list):
        return "~" + ", ".join(map(_spelt, path))
    return f"{path:010d}" if isinstance(path, int) else str(path)


def _saved(thread: Thread, config: dict[str, Any]) -> Saved:
    """By `get_tuple`, since RedisSaver lists messages in their stored form."""
    where = {key: config["configurable"].get(key, "") for key in ("checkpoint_ns", "checkpoint_id")}
    found = _call(thread, "get_tuple", config_of(thread.name, **where))
    if found.checkpoint["id"] != where["checkpoint_id"]:  # a simple saver gets only the newest
        listed = _call(thread, "list", config_of(thread.name, checkpoint_ns=where["checkpoint_ns"]))
        found = next(one for one in listed if one.checkpoint["id"] == where["checkpoint_id"])
    checkpoint = {**found.checkpoint, **{name: dict(found.checkpoint[name]) for name in (VALUES, VERSIONS)}}
    parent = found.parent_config and found.parent_config["configurable"]["checkpoint_id"]
    return Saved(
        where["checkpoint_ns"], checkpoint, dict(found.metadata), [*(found.pending_writes or ())], parent
    )


def _materialize_deltas(thread: Thread, saved: Saved) -> None:
    """A delta channel lies in earlier writes. With its whole value, a record serves the same anywhere."""
    if deltas := thread.deltas & saved.checkpoint[VERSIONS].keys():
        config = config_of(thread.name, checkpoint_ns=saved.namespace, checkpoint_id=saved.id)
        values = thread.api.call(thread.graph, "get_state", config).values
        saved.checkpoint[VALUES].update({channel: values[channel] for channel in deltas & values.keys()})


def _other_configs(thread: Thread, known: set[str]) -> Iterator[dict[str, Any]]:
    with suppress(KeyError):  # LangGraph always names a namespace, so a saver may rely on it
        listed = list(_call(thread, "list", config_of(thread.name)))
        yield from (found.config for found in listed if found.checkpoint["id"] not in known)


def _added_by_the_saver(thread: Thread, newest: Saved) -> set[tuple[str, str]]:
    """The keys that come back from one more checkpoint, and were not put: a wrapper's tags."""
    step, version = newest.metadata.get("step", 0) + 1, thread.graph.checkpointer.get_next_version(None, None)
    checkpoint = {**empty_checkpoint(), VALUES: {PROBE: 0}, VERSIONS: {PROBE: version}}
    metadata = {"source": "loop", "step": step, "parents": {}}
    probe = Saved(newest.namespace, checkpoint, metadata, [(str(uuid6()), PROBE, 0)], newest.id)
    put = _keys(probe)  # first, since a saver may add to what it is given
    _put(thread, probe)
    return _keys(_saved(thread, config_of("", checkpoint_ns=probe.namespace, checkpoint_id=probe.id))) - put


def _drop(saved: Saved, keys: set[tuple[str, str]]) -> None:
    saved.writes = [write for write in saved.writes if ("writes", write[1]) not in keys]
    for name, key in keys:
        _parts(saved).get(name, {}).pop(key, None)


def _keys(saved: Saved) -> set[tuple[str, str]]:
    parts = {**_parts(saved), "writes": [channel for _, channel, _ in saved.writes]}
    return {(name, key) for name, part in parts.items() for key in part}


def _parts(saved: Saved) -> dict[str, Any]:
    inner = {name: saved.checkpoint[name] for name in (VALUES, VERSIONS)}
    return {"metadata": saved.metadata, "checkpoint": saved.checkpoint, **inner}


def _call(thread: Thread, method: str, *arguments: Any) -> Any:
    return thread.api.call(thread.graph.checkpointer, method, *arguments)
