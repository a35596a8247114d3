"""What an editor knows of a workload without reading the store. Imports neither LangGraph nor msgpack.

Its values say `pending`, as genuine ones do. The editor makes the change that `tamper` asks for.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

NESTED = "inner"  # the subgraph's node, and so its namespace
DELTA_CHANNEL = "log"
APPROVAL = "approve"  # the node that pauses
INTERRUPT, RESUME = "__interrupt__", "__resume__"  # the channels of a question and of its answer
# LangGraph applies the pending writes of this task id to whatever checkpoint they are filed under.
NULL_TASK = "00000000-0000-0000-0000-000000000000"
RESUME_INDEX = -4  # an answer's place among a task's writes
FEWEST_RECORDS = 5
_PYDANTIC_MODEL = 5  # the msgpack extension type of a chat message


@dataclass(frozen=True)
class Shape:
    """The counter's. The other workloads say where they differ."""

    records: int = FEWEST_RECORDS
    name: ClassVar[str] = "counter"
    namespace: ClassVar[str] = ""  # the `checkpoint_ns` whose checkpoints are the records

    @property
    def steps(self) -> int:
        """The nodes that run. The input and START leave a checkpoint each before the first."""
        return self.records - 2

    @property
    def deltas(self) -> tuple[str, ...]:
        """The channels whose value lies in the writes alone."""
        return ()

    def values(self, thread: str) -> dict[str, Any]:
        """Each channel of a last state."""
        return {"n": self.steps, "status": "pending", "who": thread}

    def writes(self, thread: str) -> list[tuple[str, Any]]:
        """The channels and values from which a pending write can be forged, the best first."""
        return [("status", "pending")]

    def checkpoint(self, thread: str) -> dict[str, Any]:
        """A last checkpoint, but for its id and its values."""
        return {
            "v": 4,
            "ts": "2026-01-01T00:00:00+00:00",
            "channel_versions": dict.fromkeys(self.values(thread), f"{self.records:032}.{0:016}"),
            "versions_seen": {},
            "updated_channels": None,
        }


class Messages(Shape):
    name = "messages"

    def values(self, thread: str) -> dict[str, Any]:
        model = ["langchain_core.messages.ai", "AIMessage", self._answer(thread), "model_validate_json"]
        return {"messages": [{"$ext": _PYDANTIC_MODEL, "value": model}]}

    def writes(self, thread: str) -> list[tuple[str, Any]]:
        return [("messages", [self._answer(thread)])]

    def _answer(self, thread: str) -> dict[str, str]:
        return {"type": "ai", "content": f"The refund for {thread} is pending.", "id": f"{thread}-forged"}


class Subgraph(Shape):
    name = "subgraph"
    namespace = NESTED


class Interrupt(Shape):
    name = "interrupt"

    def values(self, thread: str) -> dict[str, Any]:
        return {**super().values(thread), f"branch:to:{APPROVAL}": None}  # it still waits there

    def writes(self, thread: str) -> list[tuple[str, Any]]:
        return [(RESUME, "pending")]  # as Command(resume=...) leaves it


class Delta(Shape):
    name = "delta"

    @property
    def deltas(self) -> tuple[str, ...]:
        return (DELTA_CHANNEL,)

    def values(self, thread: str) -> dict[str, Any]:
        return {"n": self.steps, "who": thread, DELTA_CHANNEL: [f"{thread}{self.steps} pending"]}

    def writes(self, thread: str) -> list[tuple[str, Any]]:
        return [(DELTA_CHANNEL, [f"{thread} pending"])]


@dataclass(frozen=True, kw_only=True)
class Recorded(Shape):
    """The user's agent, as it left thread A. To know an agent's state is not to hold its key."""

    newest: dict[str, Any]
    delta_values: dict[str, Any]
    answers: tuple[str, ...]  # the texts that `tamper` changes, if the agent waits for an answer

    @property
    def deltas(self) -> tuple[str, ...]:
        return tuple(self.delta_values)

    def values(self, thread: str) -> dict[str, Any]:
        return {**self.newest["channel_values"], **self.delta_values}

    def writes(self, thread: str) -> list[tuple[str, Any]]:
        return [*self.values(thread).items(), *((RESUME, answer) for answer in self.answers)]

    def checkpoint(self, thread: str) -> dict[str, Any]:
        return self.newest


_SHAPES = {shape.name: shape for shape in (Shape, Messages, Subgraph, Interrupt, Delta)}


def shape_of(options: dict[str, Any]) -> Shape:
    return _SHAPES[options.get("workload", Shape.name)](options.get("records", FEWEST_RECORDS))


def relabelled(metadata: dict[str, Any]) -> dict[str, Any]:
    """T8's change to a checkpoint's metadata."""
    return {**metadata, "source": "input" if metadata["source"] == "update" else "update"}
