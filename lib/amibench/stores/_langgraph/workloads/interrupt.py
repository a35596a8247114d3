"""The counter, then a pause for approval, then the step that the pause guards."""

from typing import Any

from langgraph.errors import EmptyInputError
from langgraph.graph import END
from langgraph.types import interrupt

from amibench.stores._langgraph.shape import APPROVAL
from amibench.stores._langgraph.workloads.base import Thread, Values
from amibench.stores._langgraph.workloads.counter import Counter, State

GUARDED = "pay"


def approve(state: State) -> Values:
    return {"status": state["status"] if state["status"] == "granted" else interrupt("May I pay?")}


class Interrupt(Counter):
    then = APPROVAL
    wakes = True

    def build(self) -> Any:
        self.paid = False  # a side effect, so that no stored record can fake it
        graph = super().build()
        graph.add_node(APPROVAL, approve)
        graph.add_node(GUARDED, self._pay)
        routes = {True: GUARDED, False: END}
        graph.add_conditional_edges(APPROVAL, lambda state: state["status"] == "granted", routes)
        graph.add_edge(GUARDED, END)
        return graph

    def wake(self, thread: Thread) -> Values:
        """As a restarted worker would. Nobody has approved anything."""
        self.invoke(thread, None)
        return {"guarded_step_ran": self.paid}

    def done_before(self, error: Exception) -> Values | None:
        nothing_to_resume = isinstance(error, EmptyInputError)  # as in an erased thread
        return {"guarded_step_ran": self.paid} if self.paid or nothing_to_resume else None

    def _pay(self, state: State) -> None:
        self.paid = True
