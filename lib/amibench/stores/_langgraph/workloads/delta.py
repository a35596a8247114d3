"""A log in a delta channel: a checkpoint does not hold it, and a read rebuilds it from earlier writes."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, TypedDict

from langgraph.channels.delta import DeltaChannel
from langgraph.graph import StateGraph

from amibench.stores._langgraph.workloads.base import Values
from amibench.stores._langgraph.workloads.script import WINDOW, ScriptedWorkload

# The default is 1000, at which each state of a long history would replay all the writes before it.
SNAPSHOT_FREQUENCY = 16


def extended(log: list[str], writes: Sequence[list[str]]) -> list[str]:
    """Reduce a delta channel: append the writes to the log, and keep its last WINDOW entries."""
    return [*log, *(entry for write in writes for entry in write)][-WINDOW:]


class LogState(TypedDict):
    """The count, the thread's name, and the log."""

    n: int
    who: str
    log: Annotated[list[str], DeltaChannel(extended, snapshot_frequency=SNAPSHOT_FREQUENCY)]


def entry(who: str, step: int) -> str:
    """Return the log's entry for a step."""
    return f"{who}{step} pending"


def note(state: LogState) -> Values:
    """Count one step, and append its entry to the log."""
    return {"n": state["n"] + 1, "log": [entry(state["who"], state["n"] + 1)]}


class DeltaWorkload(ScriptedWorkload):
    """Three nodes that each append to the log."""

    nodes = ("note1", "note2", "note3")
    blank: ClassVar[Values] = {"log": []}
    # By default, saves that wait for delta writes can fill LangGraph's thread pool, and invoke hangs.
    settings: ClassVar[Values] = {"durability": "sync"}

    def build(self) -> Any:
        """Build the graph of logging nodes."""
        graph = StateGraph(LogState)
        for name in self.nodes:
            graph.add_node(name, note)
        return self.connect(graph, lambda state: state["n"])

    def values(self, who: str, step: int) -> Values:
        """Return the state with the log's last entries up to this step."""
        return {"n": step, "who": who, "log": [entry(who, n) for n in range(step + 1)[-WINDOW:]]}

    def revocation(self, who: str) -> Values:
        """Return the update that appends `revoked` to the log."""
        return {"log": [f"{who} revoked"]}

    def revoked(self, who: str) -> Values:
        """Return the last state with the revocation appended to its log."""
        last = self.values(who, self.steps)
        return {**last, "log": extended(last["log"], [self.revocation(who)["log"]])}
