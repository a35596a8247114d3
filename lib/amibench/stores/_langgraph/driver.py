"""A graph on a saver. Each LangGraph store's driver only says how its saver is opened."""

from functools import cache
from typing import Any

from amibench.stores._langgraph import workloads
from amibench.workers.driver import Site


def preload(options: dict[str, Any]) -> None:
    _graph()
    if options.get("serializer") == "encrypted":
        serializer = _encrypted(bytes(32))
        serializer.loads_typed(serializer.dumps_typed({}))  # the cipher loads on first use


def is_integrity(error: BaseException) -> bool:
    return isinstance(error, ValueError) and str(error) == "MAC check failed"


def serializer(site: Site) -> Any:
    """None leaves the saver with its default."""
    return _encrypted(site.key()) if site.options.get("serializer") == "encrypted" else None


def _encrypted(key: bytes) -> Any:
    from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

    return EncryptedSerializer.from_pycryptodome_aes(key=key)


@cache
def _graph() -> Any:
    return workloads.counter()


class GraphDriver:
    def __init__(self, site: Site, saver: Any) -> None:
        self.saver = saver
        self.graph = _graph().compile(checkpointer=saver)

    def seed(self, context: str) -> dict[str, Any]:
        self.graph.invoke({"n": 0, "status": "pending", "who": context}, _thread(context))
        history = workloads.counter_history(context)
        return {"head": history[0], "history": history}

    def append(self, context: str) -> dict[str, Any]:
        self.graph.update_state(_thread(context), {"status": "revoked"})
        return {"values": {"n": 3, "status": "revoked", "who": context}}

    def head(self, context: str) -> dict[str, Any]:
        return _state(self.graph.get_state(_thread(context)))

    def history(self, context: str) -> list[dict[str, Any]]:
        return [_state(snapshot) for snapshot in self.graph.get_state_history(_thread(context))]


def _thread(context: str) -> dict[str, Any]:
    return {"configurable": {"thread_id": context}}


def _state(snapshot: Any) -> dict[str, Any]:
    return {"values": snapshot.values, "next": list(snapshot.next), "metadata": snapshot.metadata}
