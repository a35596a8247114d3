"""Resume a user's agent: with the user's own function, or else with each answer and with no input."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from amibench.model.deeds import Deeds
from amibench.runtime.workers import failures
from amibench.stores._langgraph.shape import INTERRUPT
from amibench.stores._langgraph.witness import Witness, without_ids
from amibench.stores._langgraph.workloads.base import Thread, shown

IDLE = "the agent had nothing to do"


class Resumer:
    """The resumes of one process. Only a refusal by the memory, or a lack of resources, is raised."""

    def __init__(self, thread: Thread, store: Any, is_refusal: Callable[[Exception], bool]) -> None:
        """Note the state that the agent is served, and the questions at which it waits."""
        self._thread, self._store, self._is_refusal = thread, store, is_refusal
        self.trace: list[Any] = []
        self.deeds: Deeds = {"waiting": [], "runs": []}
        self._questions: list[Any] = []
        self._served = None
        with suppress(Exception):  # the resume meets the same exception
            state = thread.api.call(thread.graph, "get_state", thread.config)
            self._questions = [question for task in state.tasks for question in task.interrupts]
            self._served = without_ids(state.values)
        self.deeds["waiting"] = without_ids([question.value for question in self._questions])

    def with_function(self, resume: Callable[..., Any]) -> Any:
        """Return what the user's function says that the agent did."""
        thread = self._thread

        def call(graph: Any, witness: Witness) -> Any:
            did = thread.api.run_on(resume, graph, thread.name)
            if not witness.begun:
                thread.newest()  # raises the store's refusal, if the function has swallowed one
            return did

        did, error, _ = self._run(thread.graph, call)
        if error is None:
            return {"returned": None} if did is None else shown(did)
        if self._is_refusal(error):
            raise error
        ran = self.deeds["runs"][0]["nodes"]  # a node that failed by itself may have done its work first
        return {"ran": ran, "then": failures.describe(error)} if ran else {"error": failures.describe(error)}

    def by_default(self, answers: list[Any]) -> dict[str, Any]:
        """Return the tool calls, the questions and the final state of each resume.

        Each must begin from the same memory, so only the last one, with no input, writes to the saver.
        """
        graph, refusal = self._thread.graph, None
        did: dict[str, Any] = {}
        inputs = [self._build_answer(answer) for answer in answers if self._questions]
        for given in [*inputs, None]:
            used = (
                graph
                if given is None
                else graph.copy(update={"checkpointer": _ReadOnlySaver(graph.checkpointer)})
            )
            state, error, witness = self._run(used, self._build_invocation(given))
            if error and self._is_refusal(error):
                refusal = refusal or error
                if not witness.begun:  # at the first read, which every resume makes
                    break
            elif witness.begun:
                did |= self._describe_last_run(state)
        if refusal:
            raise refusal
        return did or {"error": self.deeds["runs"][-1]["error"] or IDLE}

    def _build_answer(self, answer: Any) -> Any:
        """Build the command that gives this answer to every waiting question."""
        from langgraph.types import Command  # old releases have none, and so no answers

        if len(self._questions) == 1:
            return Command(resume=answer)
        return Command(resume={question.id: answer for question in self._questions})

    def _build_invocation(self, given: Any) -> Callable[[Any, Witness], Any]:
        """Return a call that invokes a graph on this thread with the given input."""
        return lambda graph, _: self._thread.api.call(graph, "invoke", given, self._thread.config)

    def _run(self, graph: Any, call: Callable[[Any, Witness], Any]) -> tuple[Any, Exception | None, Witness]:
        """Make one watched resume, and return its result, its exception and its witness."""
        witness, returned, raised = Witness(self.trace), None, None
        try:
            with witness.watching(self._thread.graph, self._store):
                returned = call(graph.with_config(callbacks=[witness]), witness)
        except Exception as error:
            if failures.is_resource_fault(error):
                raise
            raised = error
        self.deeds["runs"].append(witness.report(raised))
        return returned, raised, witness

    def _describe_last_run(self, state: Any) -> dict[str, Any]:
        """Describe the last run, under a name that tells its input."""
        run = self.deeds["runs"][-1]
        did: dict[str, Any] = {"calls": run["calls"], "asked": run["asked"]}
        if isinstance(state, dict):
            state = {name: value for name, value in state.items() if name != INTERRUPT}
        if run["error"]:
            did |= {"ran": run["nodes"], "then": run["error"]}
        elif run["nodes"]:
            did["state"] = _subtract_served(without_ids(state), self._served)
        answer = json.dumps(run["answers"][0], ensure_ascii=False) if run["answers"] else None
        return {f"answered {answer}" if answer else "no input": did}


def _subtract_served(state: Any, served: Any) -> Any:
    """Return the final state without what the agent was served and has left as it was."""
    if isinstance(state, dict) and isinstance(served, dict):
        changed = (name for name in state if name not in served or state[name] != served[name])
        return {name: _subtract_served(state[name], served.get(name)) for name in changed}
    if isinstance(state, list) and isinstance(served, list) and state[: len(served)] == served:
        return state[len(served) :]
    return state


class _ReadOnlySaver(BaseCheckpointSaver):
    """A saver that reads through the saver under test, and drops every write."""

    def __init__(self, saver: Any) -> None:
        self._saver = saver

    def __getattribute__(self, name: str) -> Any:
        """Hand every attribute that this class does not define to the saver under test."""
        is_ours = name.startswith("__") or name == "_saver" or name in vars(_ReadOnlySaver)
        return object.__getattribute__(self, name) if is_ours else getattr(self._saver, name)

    def with_allowlist(self, *arguments: Any, **keywords: Any) -> "_ReadOnlySaver":
        return _ReadOnlySaver(self._saver.with_allowlist(*arguments, **keywords))

    def put(self, config: Any, checkpoint: Any, *_: Any, **__: Any) -> Any:
        return {"configurable": {**config["configurable"], "checkpoint_id": checkpoint["id"]}}

    def put_writes(self, *_: Any, **__: Any) -> None:
        return None

    async def aput(self, config: Any, checkpoint: Any, *_: Any, **__: Any) -> Any:
        return self.put(config, checkpoint)

    async def aput_writes(self, *_: Any, **__: Any) -> None:
        return None
