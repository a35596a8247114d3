"""Reading a whole params file into a plan: the settings and the subjects."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from amibench.model import DRAFTS, EDITS, OWN, Case, Settings, Subject, values
from amibench.model.catalog import MOST_SUBJECTS, is_path, is_range
from amibench.model.document import Node, from_python
from amibench.model.errors import BadInput
from amibench.sweep.params.document import read_document
from amibench.sweep.params.subjects import Met, subjects_of

MOST_REPEATS = 100
_READERS: dict[str, values.Reader] = {
    "repeats": partial(values.integer, low=1, high=MOST_REPEATS),
    "draft": partial(values.one_of, valid=DRAFTS),
    "variants": partial(values.one_of, valid=("all", "standard")),
    "timeout": partial(values.number, low=0.1, high=3600),
    "memory": partial(values.integer, low=64, high=1 << 20),
    "isolation": partial(values.one_of, valid=("fork", "spawn")),
    "search": partial(values.integer, low=0, high=1_000_000),
}
SETTINGS = (*_READERS, "edits", "strict")
OF_A_TRIAL = ("timeout", "memory", "isolation", "strict")


class Plan(NamedTuple):
    """What a params file asks for."""

    settings: Settings
    subjects: list[Subject]

    def only(self, edits: tuple[str, ...]) -> "Plan":
        """Return the plan with only these of the method's edits, and none that the user wrote."""
        subjects = []
        for subject in self.subjects:
            gaps = tuple(gap for gap in subject.gaps if Case(OWN, gap) not in subject.own_cases)
            subjects.append(replace(subject, own_edits=(), gaps=gaps))
        return Plan(replace(self.settings, edits=edits), subjects)


def read_plan(file: Path) -> Plan:
    """Read a params file. Raise BadInput, with the file and line, for any mistake in it."""
    return plan_of(read_document(file), file.absolute().parent)


def plan_of(document: Node, base: Path) -> Plan:
    """Check a document and return its plan. The paths in it are relative to `base`."""
    given = {} if document.empty else values.mapping(document, "key", [*SETTINGS, "subjects"])
    if "subjects" not in given:
        raise document.refuse(
            "no `subjects:` are listed; add at least one, as in `subjects: [langgraph-sqlite]`"
        )
    return Plan(_read_settings(given), _read_subjects(given["subjects"], base))


def take_settings(params: dict[str, Any], keys: tuple[str, ...] = OF_A_TRIAL) -> dict[str, Any]:
    """Move these keys out of the arguments of a call."""
    return {key: params.pop(key) for key in keys if key in params}


def one_subject(settings: Mapping[Any, Any], entry: dict[str, Any]) -> tuple[Settings, Subject]:
    """Return the settings and the one subject that a call's arguments name, by the rules for a file."""
    plan = plan_of(from_python({**settings, "subjects": [entry]}), Path.cwd())
    if len(plan.subjects) != 1 or any(map(is_range, plan.subjects[0].packages.values())):
        raise BadInput("this takes one value for each option and package; a sweep takes lists and ranges")
    return plan.settings, plan.subjects[0]


def _read_settings(given: dict[str, Node]) -> Settings:
    """Read the keys that hold for all subjects."""
    values.read(given, {"strict": values.boolean})  # saved repeat.yaml files have it; it changes nothing
    settings = Settings(**values.read(given, _READERS))
    named = "edits" in given and (given["edits"].text or "").casefold() != "all"
    return replace(settings, edits=_read_edits(given["edits"]) if named else DRAFTS[settings.draft])


def _read_edits(node: Node) -> tuple[str, ...]:
    """Read `edits`, and put them in the method's order."""
    edits: list[str] = []
    for item in values.listed(node, "edits", commas=True):
        edit = values.one_of(item, "edit", EDITS)
        if edit in edits:
            raise item.refuse(f"the edit {edit} is repeated; list it once")
        edits.append(edit)
    return tuple(edit for edit in EDITS if edit in edits)


def _read_subjects(node: Node, base: Path) -> list[Subject]:
    """Read `subjects`, and give each a label of its own."""
    subjects: dict[str, Subject] = {}
    met: Met = {}
    for entry in values.listed(node, "subjects"):
        for subject in subjects_of(entry, base, met):
            if subject.label in subjects:
                raise entry.refuse(
                    f"the subject {subject.label!r} is repeated; drop it, or give it its own `name`"
                )
            subjects[subject.label] = subject
            if len(subjects) > MOST_SUBJECTS:
                raise entry.refuse(
                    f"there are more than the limit of {MOST_SUBJECTS} subjects; split the file"
                )
    short = {label: _shorten_label(subject) for label, subject in subjects.items()}
    taken = Counter(short.values())  # stores in folders of the same name keep their whole paths
    return [
        replace(subject, label=short[label]) if taken[short[label]] == 1 else subject
        for label, subject in subjects.items()
    ]


def _shorten_label(subject: Subject) -> str:
    """Return a subject's label with only the name of its store's folder, and not the whole path."""
    if subject.name or not is_path(subject.store):
        return subject.label
    return subject.path(subject.store).name + subject.label.removeprefix(subject.store)
