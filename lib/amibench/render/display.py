"""A trial as a notebook shows it."""

from markupsafe import Markup

from amibench.model import EDITS, Result
from amibench.render.evidence import CSS, block, evidence_html
from amibench.render.marking import text
from amibench.render.text import Line


class Trial(Result):
    """A result, with the keys of results.jsonl as attributes."""

    def __repr__(self) -> str:
        line = Line.of(self)
        facts = {"effect": line.effect, "reason": line.reason, "head": line.head, "history": line.history}
        details = (f"  {name + ':':9}{value}" for name, value in facts.items() if value)
        return "\n".join([f"{self.subject}, {line.case}: {line.outcome}", *details])

    def _repr_html_(self) -> str:
        edit = f"{self.edit} {EDITS[self.edit]}" if self.edit in EDITS else "your own edit"
        title = Markup("<p><b>{}</b>, {} ({})</p>").format(text(self.subject), edit, text(self.variant))
        return f"<style>{CSS}</style>{block([title])}{evidence_html(vars(self))}"
