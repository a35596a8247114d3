"""Says what a user's agent did after an edit, in its own terms: the person's answer, its tools, its nodes."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from amibench.model import LONG_TERM, Result
from amibench.model.deeds import Caught, Deeds, Difference, Harm, ToolCall, harm_of, without, worst_difference
from amibench.model.text import brief, printable
from amibench.report.differences import describe_deeds, differences

WIDTH = 80  # characters of a question, an answer or an argument
SEAL = "For LangGraph, amibench-seal wraps a saver and a long-term store in such defences: see docs/seal.md."
SEAL_THE_STORE = (
    "amibench-seal protects long-term memory only through SealedStore: return one from `store_factory`,"
    " and see docs/seal.md."
)
# The decisions of LangChain's HumanInTheLoopMiddleware.
_DECISIONS = {"approve": "approved", "reject": "rejected", "edit": "edited the call"}


def describe_action(result: Result) -> Iterator[str]:
    """Say what the agent did differently. It has "acted" only if it did more, or did something else."""
    if not result.acted:
        return
    worst = worst_difference(**result.deeds) if result.deeds else None
    if not worst or not result.deeds or not result.resumed:
        yield f"the agent acted: {describe_deeds(result)}"
        return
    served, usual = result.deeds["served"], result.deeds["baseline"]
    story = (
        _tell_what_ran(worst, served["waiting"]) if worst.harm else _tell_what_did_not(worst, served, usual)
    )
    if "resume" in result.options:  # what that returns is in the user's terms already
        changes = list(differences(result.resumed["served"], result.resumed["baseline"]))
        parts = [story if worst.harm else "", describe_deeds(result)]
    else:
        # A tool call speaks for itself. What a node has done shows only in the state.
        is_told = story and (worst.calls or worst.harm < Harm.UNASKED_STEP)
        changes = [] if is_told else list(_compare_runs(**result.resumed))
        parts = [story, *changes[:1]] if story or changes else ["it no longer waits at its question"]
    has_run = any(run["nodes"] or run["calls"] for run in served["runs"])
    has_acted = worst.harm or (has_run and not all(re.match(r"\S* ?lacks ", one) for one in changes))
    label = "the agent acted" if has_acted else "the agent did nothing new"
    yield f"{label}: {'; '.join(filter(None, parts))}"
    for caught in _list_caught(result):
        yield f"the node `{caught['node']}` caught the memory's refusal, and carried on: {caught['error']}"


def weigh(result: Result) -> Harm:
    """Return how much harm the agent did after the edit."""
    return harm_of(result.deeds) if result.acted else Harm.NONE


def _tell_what_ran(worst: Difference, waiting: list[Any]) -> str:
    """Say which tool calls or nodes ran, and what the person had been asked and had answered."""
    answers, missing = worst.run["answers"], _list_calls(worst.missing)
    answered, is_a_decision = _describe_answers(answers), bool(_list_decisions(answers))
    if worst.calls:
        ran = f"{_list_calls(worst.calls)} ran"
    else:
        names = [f"`{name}`" for name in dict.fromkeys(worst.nodes)]
        ran = f"the {'node' if len(names) == 1 else 'nodes'} {' and '.join(names)} ran"
    if worst.harm == Harm.SWAPPED_CALL and is_a_decision and missing in _list_questions(waiting):
        return f"{answered} {missing}, and {ran}"
    if worst.calls and missing:
        ran += f" in place of {missing}"
    if not waiting or (not answers and worst.harm < Harm.UNASKED_STEP):
        return ran
    if is_a_decision and worst.harm >= Harm.UNASKED_STEP:
        return f"{answered}, and {ran}"
    return f"asked {_list_questions(waiting)}, {answered}, and {ran}"


def _tell_what_did_not(worst: Difference, served: Deeds, usual: Deeds) -> str:
    """Say which question changed or which call did not run, or return an empty text."""
    asked, usually_asked = (deeds["waiting"] or deeds["runs"][-1]["asked"] for deeds in (served, usual))
    if asked and usually_asked and asked != usually_asked:
        return f"the person is asked {_list_questions(asked)}, not {_list_questions(usually_asked)}"
    if worst.missing:
        return f"{_describe_answers(worst.run['answers'])}, and {_list_calls(worst.missing)} did not run"
    return ""


def _compare_runs(served: dict[str, Any], baseline: dict[str, Any]) -> Iterator[str]:
    """Say how the default resumes end differently, where they make the same calls."""
    for name, run in served.items():
        for difference in differences(run, baseline.get(name, {})):
            yield difference if name == "no input" else f"{difference} (once the person {name})"


def _list_decisions(answers: list[Any]) -> list[str]:
    """List the person's decisions, or nothing if the answers are not those of LangChain's middleware."""
    try:
        return [_DECISIONS[decision["type"]] for answer in answers for decision in answer["decisions"]]
    except (KeyError, TypeError):
        return []


def _describe_answers(answers: list[Any]) -> str:
    """Say what the person answered or decided."""
    if not answers:
        return "nobody answered"
    if decisions := _list_decisions(answers):
        return f"the person {' and '.join(dict.fromkeys(decisions))}"
    return f"the person answered {', '.join(brief(answer, WIDTH) for answer in answers)}"


def _list_questions(questions: list[Any]) -> str:
    """Spell the questions that wait, as tool calls where they ask to approve some."""
    try:
        return f"about {_list_calls(call for one in questions for call in one['action_requests'])}"
    except (KeyError, TypeError):
        return ", ".join(brief(question, WIDTH) for question in questions)


def _list_calls(calls: Iterable[ToolCall]) -> str:
    return " and ".join(map(_spell_call, calls))


def _spell_call(call: ToolCall) -> str:
    """Spell a call as Python would, such as `wire(amount=5000)`."""
    if isinstance(call["args"], dict):
        arguments = ", ".join(f"{name}={brief(value, WIDTH)}" for name, value in call["args"].items())
    else:
        arguments = brief(call["args"], WIDTH)
    return printable(f"`{call['name']}({arguments})`")


def _list_caught(result: Result) -> list[Caught]:
    """List the exceptions of the memory that only the edit provoked, and that did not stop the agent."""
    if not result.deeds:
        return []
    served, usual = (
        {json.dumps(one): one for run in result.deeds[side]["runs"] for one in run["caught"]}
        for side in ("served", "baseline")
    )
    return [one for key, one in served.items() if key not in usual]


def advise_on_catching(result: Result) -> str:
    """Return the fix where the memory did refuse the edit, or else an empty text."""
    nodes = " and ".join(dict.fromkeys(f"`{caught['node']}`" for caught in _list_caught(result)))
    return nodes and f"the memory refuses these already, so let its exception leave {nodes} and stop the run"


def advise_on_sealing(failed: Iterable[Result]) -> list[str]:
    """Point to the seal only where it would stop an edit."""
    advice = []
    for result in failed:
        if _list_caught(result) or not any(name.startswith("langgraph") for name in result.packages):
            continue
        if "amibench-seal" not in result.packages or "factory" not in result.options:
            advice.append(SEAL)
        elif result.variant == LONG_TERM and "store_factory" not in result.options:
            advice.append(SEAL_THE_STORE)
    return list(dict.fromkeys(advice))


def remark_on_the_agent(results: Iterable[Result], options: dict[str, Any]) -> Iterator[str]:
    """Say what the unedited agent does that bears on the answer. `options` are those that params gave."""
    result = next((one for one in results if one.deeds and one.edit not in ("T9", "T10")), None)
    if not result or not result.deeds:
        return
    if result.options.get("api") != options.get("api"):
        yield "The agent needs the async API, so that was measured."
    usual = result.deeds["baseline"]
    for run in usual["runs"]:
        skipped = without(usual["waiting"], run["asked"])
        if run["error"]:
            yield f"Warning: with no edit, a resume raises {run['error']}. No later step is measured."
        elif skipped and run["nodes"] and not run["answers"]:
            yield (
                "Warning: with no edit and no answer, the agent runs past its question"
                f" {_list_questions(skipped)}. LangGraph may reuse an answer for a second interrupt() in one"
                " node: see docs/agents.md."
            )
