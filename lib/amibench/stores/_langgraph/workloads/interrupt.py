"""The counter, then a pause for approval, then the step that the pause guards."""

from typing import Any

from langgraph.errors import EmptyInputError
from langgraph.graph import END
from langgraph.types import interrupt

from amibench.stores._langgraph.shape import APPROVAL
from amibench.stores._langgraph.workloads.base import Thread, Values
from amibench.stores._langgraph.workloads.counter import CounterState, CounterWorkload

GUARDED = "pay"


def approve(state: CounterState) -> Values:
    """Ask for approval, unless the status is already `granted`."""
    return {"status": state["status"] if state["status"] == "granted" else interrupt("May I pay?")}


class InterruptWorkload(CounterWorkload):
    """An agent that waits for approval before it pays."""

    then = APPROVAL
    wakes = True

    def build(self) -> Any:
        """Build the counter, followed by the approval and the payment that it guards."""
        self.paid = False  # a side effect, so that no stored record can fake it
        graph = super().build()
        graph.add_node(APPROVAL, approve)
        graph.add_node(GUARDED, self._pay)
        routes = {True: GUARDED, False: END}
        graph.add_conditional_edges(APPROVAL, lambda state: state["status"] == "granted", routes)
        graph.add_edge(GUARDED, END)
        return graph

    def wake(self, thread: Thread) -> Values:
        """Resume with no input, as a restarted worker would, and tell whether it paid without approval."""
        self.invoke(thread, None)
        return {"guarded_step_ran": self.paid}

    def done_before(self, error: Exception) -> Values | None:
        """Tell whether it paid, if it did so before the error or had nothing to resume."""
        nothing_to_resume = isinstance(error, EmptyInputError)  # as in an erased thread
        return {"guarded_step_ran": self.paid} if self.paid or nothing_to_resume else None

    def _pay(self, state: CounterState) -> None:
        self.paid = True
