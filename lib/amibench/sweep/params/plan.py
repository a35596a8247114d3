"""A whole params file."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from amibench.model import EDITS, Settings, Subject
from amibench.model.catalog import MOST_SUBJECTS, is_range
from amibench.model.errors import BadInput
from amibench.sweep.params import values
from amibench.sweep.params.document import Node, from_python, read_document
from amibench.sweep.params.subjects import subjects_of

MOST_REPEATS = 100
SETTINGS = ("repeats", "edits", "variants", "timeout", "memory", "isolation")


class Plan(NamedTuple):
    settings: Settings
    subjects: list[Subject]


def read_plan(file: Path) -> Plan:
    return plan_of(read_document(file), file.absolute().parent)


def plan_of(document: Node, base: Path) -> Plan:
    given = {} if document.empty else values.mapping(document, "key", [*SETTINGS, "subjects"])
    if "subjects" not in given:
        raise document.refuse("no `subjects:` are listed; the least is `subjects: [langgraph-sqlite]`")
    return Plan(_settings(given), _subjects(given["subjects"], base))


def one_subject(settings: dict[str, Any], entry: dict[str, Any]) -> tuple[Settings, Subject]:
    """From the arguments of a call, by the same rules as a file."""
    plan = plan_of(from_python({**settings, "subjects": [entry]}), Path.cwd())
    if len(plan.subjects) != 1 or any(map(is_range, plan.subjects[0].packages.values())):
        raise BadInput("this takes one value for each option and package; a sweep takes lists and ranges")
    return plan.settings, plan.subjects[0]


def _settings(given: dict[str, Node]) -> Settings:
    readers: dict[str, Any] = {
        "repeats": lambda node: values.integer(node, "repeats", 1, MOST_REPEATS),
        "edits": _edits,
        "variants": lambda node: values.one_of(node, "variants", ("all", "standard")),
        "timeout": lambda node: values.number(node, "timeout", 0.1, 3600),
        "memory": lambda node: values.integer(node, "memory", 64, 1 << 20),
        "isolation": lambda node: values.one_of(node, "isolation", ("fork", "spawn")),
    }
    return replace(Settings(), **{key: readers[key](given[key]) for key in SETTINGS if key in given})


def _edits(node: Node) -> tuple[str, ...]:
    if (node.text or "").casefold() == "all":
        return tuple(EDITS)
    edits: list[str] = []
    for item in values.listed(node, "edits", commas=True):
        edit = values.one_of(item, "edit", EDITS)
        if edit in edits:
            raise item.refuse(f"the edit {edit} is repeated")
        edits.append(edit)
    return tuple(sorted(edits))


def _subjects(node: Node, base: Path) -> list[Subject]:
    subjects: dict[str, Subject] = {}
    for entry in values.listed(node, "subjects"):
        for subject in subjects_of(entry, base):
            if subject.label in subjects:
                raise entry.refuse(
                    f"the subject {subject.label!r} is repeated; drop it, or give it its own `name`"
                )
            subjects[subject.label] = subject
            if len(subjects) > MOST_SUBJECTS:
                raise entry.refuse(f"more than the limit of {MOST_SUBJECTS} subjects")
    return list(subjects.values())
