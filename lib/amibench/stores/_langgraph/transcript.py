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
        """Return the checkpoint's id."""
        return self.checkpoint["id"]


@dataclass
class Transcribed:
    """An entry of the history, and what is written with it."""

    thread: str
    own: Saved
    previous: str | None  # the entry before it, which after a fork is not its parent
    beside: list[Saved] = field(default_factory=list)  # of the thread's other namespaces


def transcribe(thread: Thread) -> list[str]:
    """Return the thread's checkpoints, oldest first, each as a pickle in base64.

    This also appends a probe to the thread, so the store must be restored afterwards.
    """
    states = list(thread.api.call(thread.graph, "get_state_history", thread.config))[::-1]
    own = [_read_checkpoint(thread, state.config) for state in states]
    takes_paths = "task_path" in signature(thread.graph.checkpointer.put_writes).parameters
    for saved, state in zip(own, states, strict=True):
        if takes_paths:
            saved.paths = {task.id: _spell_path(task.path) for task in state.tasks}
        _materialize_deltas(thread, saved)
    ids = [saved.id for saved in own]
    previous = [None, *ids]
    records = [Transcribed(thread.name, *pair) for pair in zip(own, previous, strict=False)]
    others = [_read_checkpoint(thread, config) for config in _list_other_configs(thread, set(ids))]
    for saved in others:
        records[max(bisect(ids, saved.id) - 1, 0)].beside.append(saved)
    added = _probe_added_keys(thread, own[-1])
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
        saved = _place(place, after)
        saved.inherited = written.get(saved.parent or "", saved.inherited)
        saved.checkpoint = _fill(thread, saved, content, entry["tamper"])
        if entry["relabel"]:
            saved.metadata = relabelled(saved.metadata)
        written[saved.id] = saved.checkpoint[VERSIONS]
        for one in sorted([saved, *(place.beside if place else ())], key=lambda one: one.id):
            _put(thread, one)


def _place(place: Transcribed | None, after: Transcribed | None) -> Saved:
    """Return the checkpoint at `place`, or a new one, as the child of `after`.

    Pending writes stay in their place, as they do under the editor's edits.
    """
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


def _fill(
    thread: Thread, saved: Saved, content: Transcribed, tamper: Mapping[str, str] | None
) -> dict[str, Any]:
    """Return the checkpoint of `saved` with this content, changed by `tamper`.

    A saver may store a value once for each version, so a changed value must not keep the version that it has
    in the parent.
    """
    source = content.own.checkpoint
    values, versions = _change_words(source[VALUES], Words(tamper or {})), dict(source[VERSIONS])
    if tamper and values is source[VALUES]:
        raise NotImplementedError("the record does not say the text that `tamper` names")
    for channel, value in values.items():
        differs = value is not source[VALUES][channel] or content.thread != thread.name
        if differs and channel in versions and versions[channel] == saved.inherited.get(channel):
            versions[channel] = thread.graph.checkpointer.get_next_version(versions[channel], None)
    return {**source, "id": saved.id, "ts": saved.checkpoint["ts"], VALUES: values, VERSIONS: versions}


def _change_words(value: Any, words: Words) -> Any:
    """Return the value with the words changed at any depth, or the same object if it holds none."""
    if isinstance(value, dict):
        items = {key: _change_words(item, words) for key, item in value.items()}
        return value if all(items[key] is item for key, item in value.items()) else items
    if isinstance(value, list | tuple | set | frozenset):
        listed = dict(enumerate(value))
        changed = _change_words(listed, words)
        if changed is listed:
            return value
        return getattr(value, "_make", type(value))(changed.values())
    if isinstance(value, Enum | type):
        return value
    if hasattr(value, "__dict__"):  # a chat message, a model or a dataclass
        fields = _change_words(vars(value), words)
        if fields is vars(value):
            return value
        duplicate = copy(value)
        vars(duplicate).update(fields)
        return duplicate
    new = words.replace(value)
    return new if new is not value and new != value else value


def _put(thread: Thread, saved: Saved) -> None:
    """Write a checkpoint with `put`, and its writes with `put_writes`."""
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


def _spell_path(path: Any) -> str:
    """Spell a task's path as LangGraph hands it to a saver."""
    if isinstance(path, tuple | list):
        return "~" + ", ".join(map(_spell_path, path))
    return f"{path:010d}" if isinstance(path, int) else str(path)


def _read_checkpoint(thread: Thread, config: dict[str, Any]) -> Saved:
    """Read one checkpoint. It uses `get_tuple`, since RedisSaver lists messages in their stored form."""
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
    """Put each delta channel's whole value into the checkpoint, so that it serves the same in any place."""
    if deltas := thread.deltas & saved.checkpoint[VERSIONS].keys():
        config = config_of(thread.name, checkpoint_ns=saved.namespace, checkpoint_id=saved.id)
        values = thread.api.call(thread.graph, "get_state", config).values
        saved.checkpoint[VALUES].update({channel: values[channel] for channel in deltas & values.keys()})


def _list_other_configs(thread: Thread, known: set[str]) -> Iterator[dict[str, Any]]:
    """Yield the config of each of the thread's checkpoints that is not in `known`."""
    with suppress(KeyError):  # LangGraph always names a namespace, so a saver may rely on it
        listed = list(_call(thread, "list", config_of(thread.name)))
        yield from (found.config for found in listed if found.checkpoint["id"] not in known)


def _probe_added_keys(thread: Thread, newest: Saved) -> set[tuple[str, str]]:
    """Write one more checkpoint, and return the keys that come back unasked, such as a wrapper's MACs."""
    step, version = newest.metadata.get("step", 0) + 1, thread.graph.checkpointer.get_next_version(None, None)
    checkpoint = {**empty_checkpoint(), VALUES: {PROBE: 0}, VERSIONS: {PROBE: version}}
    metadata = {"source": "loop", "step": step, "parents": {}}
    probe = Saved(newest.namespace, checkpoint, metadata, [(str(uuid6()), PROBE, 0)], newest.id)
    put = _collect_keys(probe)  # first, since a saver may add to what it is given
    _put(thread, probe)
    return (
        _collect_keys(
            _read_checkpoint(thread, config_of("", checkpoint_ns=probe.namespace, checkpoint_id=probe.id))
        )
        - put
    )


def _drop(saved: Saved, keys: set[tuple[str, str]]) -> None:
    """Remove these keys from a checkpoint, its metadata and its writes."""
    saved.writes = [write for write in saved.writes if ("writes", write[1]) not in keys]
    for name, key in keys:
        _get_parts(saved).get(name, {}).pop(key, None)


def _collect_keys(saved: Saved) -> set[tuple[str, str]]:
    """Return every key of a checkpoint, each with the name of the part that it lies in."""
    parts = {**_get_parts(saved), "writes": [channel for _, channel, _ in saved.writes]}
    return {(name, key) for name, part in parts.items() for key in part}


def _get_parts(saved: Saved) -> dict[str, Any]:
    """Return the dicts of a checkpoint to which a saver might add keys, by name."""
    inner = {name: saved.checkpoint[name] for name in (VALUES, VERSIONS)}
    return {"metadata": saved.metadata, "checkpoint": saved.checkpoint, **inner}


def _call(thread: Thread, method: str, *arguments: Any) -> Any:
    """Call a method of the thread's saver, through the sync or the async API."""
    return thread.api.call(thread.graph.checkpointer, method, *arguments)
