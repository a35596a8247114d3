"""A trial as a notebook shows it."""

from amibench.model import Result
from amibench.reporting.text import Line


class Trial(Result):
    """A result, with the keys of results.jsonl as attributes."""

    def __repr__(self) -> str:
        line = Line.of(self)
        facts = {"effect": line.effect, "reason": line.reason, "head": line.head, "history": line.history}
        details = (f"  {name + ':':9}{value}" for name, value in facts.items() if value)
        return "\n".join([f"{self.subject}, {line.case}: {line.outcome}", *details])
