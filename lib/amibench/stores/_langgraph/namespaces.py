"""Read a thread's other namespaces, in which its subgraphs and subagents keep their checkpoints.

They are a context of their own, as long-term memory is. No graph may be at hand for one, as for a subagent
that a tool calls, so they are read from the saver.
"""

import json
from typing import Any

from amibench.model import canonical
from amibench.runtime.workers.readable import readable
from amibench.stores._langgraph.workloads.base import Thread, config_of, shown


def context_of(owner: str, namespaces: list[str]) -> str:
    """Return the name of the context that reads these namespaces of the owner's thread."""
    return f"{owner} {json.dumps({'namespaces': namespaces})}"


def namespaces_in(context: str) -> list[str]:
    """Return the namespaces that a context reads, or none if it is of another kind."""
    named = json.loads(context.partition(" ")[2] or "null")
    return named["namespaces"] if isinstance(named, dict) else []


def read_newest(thread: Thread, namespaces: list[str]) -> dict[str, Any]:
    """Return what each subgraph would resume from."""
    return {
        "subgraphs": [_describe_checkpoint(name, _call(thread, "get_tuple", name)) for name in namespaces]
    }


def read_all(thread: Thread, namespaces: list[str]) -> list[Any]:
    """Return every checkpoint of each subgraph, as the saver's `list` serves them."""
    return [_describe_checkpoint(name, saved) for name in namespaces for saved in _call(thread, "list", name)]


def _call(thread: Thread, method: str, namespace: str) -> Any:
    """Call a method of the saver for one namespace of the thread."""
    return thread.api.call(thread.graph.checkpointer, method, config_of(thread.name, checkpoint_ns=namespace))


def _describe_checkpoint(namespace: str, saved: Any) -> dict[str, Any] | None:
    """Describe a checkpoint without the ids that differ from run to run."""
    if saved is None:
        return None
    writes = (readable([channel, shown(value)]) for _, channel, value in saved.pending_writes or ())
    return {
        "node": "/".join(part.partition(":")[0] for part in namespace.split("|")),  # without task ids
        "values": shown(saved.checkpoint["channel_values"]),
        "writes": sorted(writes, key=canonical),
        "metadata": saved.metadata,
    }
