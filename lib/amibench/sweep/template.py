"""The parameters of the template notebook, and how they name a subject."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from amibench.model import Settings, Subject
from amibench.model.errors import BadInput, choose
from amibench.sweep.repeat import entry_of

PARAMETERS = (
    *("store", "serializer", "version", "packages", "options"),
    *("edits", "repeats", "settings", "out", "job_file"),
)


def arguments_of(notebook: dict[str, Any]) -> dict[str, Any]:
    """For `measure`, from a notebook's globals. papermill itself only warns of an unknown parameter."""
    cells = [cell for cell in notebook["In"] if cell.startswith("# Parameters")]
    for name in re.findall(r"(?m)^(\w+) = ", "".join(cells[-1:])):
        if (proper := choose("parameter", name, PARAMETERS)) != name:
            raise BadInput(f"unknown parameter {name!r}; did you mean {proper!r}?")
    given = {name: notebook[name] for name in PARAMETERS if notebook[name] not in (None, {})}
    return read_job(given["job_file"]) if "job_file" in given else given


def parameters_of(entry: dict[str, Any], settings: Settings, out: str) -> dict[str, Any]:
    """From one subject's keys in a params file."""
    options, others = json.loads(json.dumps([entry, asdict(settings)]))  # papermill turns a tuple into text
    named = {key: options.pop(key) for key in ("store", "serializer", "packages") if key in options}
    named |= {key: others.pop(key) for key in ("edits", "repeats")}
    return {**named, "options": options, "settings": others, "out": out}


def read_job(file: str) -> dict[str, Any]:
    """The first release described the subject in a file, and saved the results beside it."""
    job = json.loads(Path(file).read_bytes())
    entry = entry_of(Subject(**job["subject"]), Path.cwd())
    return parameters_of(entry, Settings(**job["settings"]), str(Path(file).parent))
