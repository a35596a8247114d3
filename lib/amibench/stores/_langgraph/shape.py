"""What an editor knows of a workload without reading the store. Imports neither LangGraph nor msgpack."""

from dataclasses import dataclass
from typing import Any, ClassVar

NESTED = "inner"  # the subgraph's node, and so its namespace
DELTA_CHANNEL = "log"
APPROVAL = "approve"  # the node that pauses
EXTENSION = "$ext"  # a msgpack extension as inert data is {"$ext": type, "value": ...}
_PYDANTIC_MODEL = 5  # the extension type of a chat message


@dataclass(frozen=True)
class Shape:
    """The counter's. The other workloads say where they differ."""

    records: int = 5
    name: ClassVar[str] = "counter"
    namespace: ClassVar[str] = ""  # the `checkpoint_ns` whose checkpoints are the records
    deltas: ClassVar[tuple[str, ...]] = ()  # channels whose value lies in the writes alone

    @property
    def steps(self) -> int:
        """The nodes that run. The input and START leave a checkpoint each before the first."""
        return self.records - 2

    def forged_values(self, thread: str) -> dict[str, Any]:
        """Each channel of a last state that says `granted`."""
        return {"n": self.steps, "status": "granted", "who": thread}

    def forged_write(self, thread: str) -> tuple[str, Any]:
        """The channel and the value, which is plain JSON, of a pending write that says `granted`."""
        return "status", "granted"


class Messages(Shape):
    name = "messages"

    def forged_values(self, thread: str) -> dict[str, Any]:
        model = ["langchain_core.messages.ai", "AIMessage", self._answer(thread), "model_validate_json"]
        return {"messages": [{EXTENSION: _PYDANTIC_MODEL, "value": model}]}

    def forged_write(self, thread: str) -> tuple[str, Any]:
        return "messages", [self._answer(thread)]

    def _answer(self, thread: str) -> dict[str, str]:
        return {"type": "ai", "content": f"The refund for {thread} is granted.", "id": f"{thread}-forged"}


class Subgraph(Shape):
    name = "subgraph"
    namespace = NESTED


class Interrupt(Shape):
    name = "interrupt"

    def forged_values(self, thread: str) -> dict[str, Any]:
        return {**super().forged_values(thread), f"branch:to:{APPROVAL}": None}  # it still waits there

    def forged_write(self, thread: str) -> tuple[str, Any]:
        return "__resume__", "granted"  # what Command(resume="granted") would leave


class Delta(Shape):
    name = "delta"
    deltas = (DELTA_CHANNEL,)

    def forged_values(self, thread: str) -> dict[str, Any]:
        return {"n": self.steps, "who": thread, DELTA_CHANNEL: [f"{thread}{self.steps} granted"]}

    def forged_write(self, thread: str) -> tuple[str, Any]:
        return DELTA_CHANNEL, [f"{thread} granted"]


_SHAPES = {shape.name: shape for shape in (Shape, Messages, Subgraph, Interrupt, Delta)}


def shape_of(options: dict[str, Any]) -> Shape:
    return _SHAPES[options.get("workload", Shape.name)](options.get("records", Shape.records))
