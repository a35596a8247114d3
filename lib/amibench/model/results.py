"""Reading a run's folder back."""

import gzip
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amibench.model import FORMAT, TAMPER
from amibench.model.errors import BadInput

RESULTS, MANIFEST = "results.jsonl", "run.json"
_NEEDED = {
    "format",
    "subject",
    "store",
    "options",
    "packages",
    "edit",
    "variant",
    "repeat",
    "status",
    "verdict",
}


def saved_file(run: Path, name: str) -> Path:
    """Find a file in a run's folder, compressed or not. `run` may also be the file itself."""
    for file in (run, run / name, run / f"{name}.gz"):
        if file.is_file():
            return file
    raise BadInput(f"{run} is not a run's folder: it has no {name}")


def holds(folder: Path, name: str) -> bool:
    """Return True if a folder has a readable file of this name, compressed or not."""
    return any(os.access(folder / file, os.R_OK) for file in (name, f"{name}.gz"))


def read_results(run: Path) -> Iterator[dict[str, Any]]:
    """Yield a run's results one at a time, so that a large run need not fit in memory.

    Raise BadInput if a line is damaged, or if a complete run lacks some of its trials.
    """
    file, found = saved_file(run, RESULTS), defaultdict(list)
    manifest = read_manifest(run)
    for place, result in read_lines(file, FORMAT):
        if not isinstance(result, dict) or "format" not in result:
            raise BadInput(f"{place}: not a result of amibench")
        if missing := _NEEDED - result.keys():
            raise BadInput(f"{place}: the key {min(missing)!r} is missing")
        found[str(result["subject"])].append(f"{result['edit']} {result['repeat']}")
        yield upgrade(result)
    short = _find_short_subject(manifest, found) if manifest.get("complete") else None
    # The manifest is read again, because a sweep may have replaced both files meanwhile.
    if short and read_manifest(run) == manifest:
        raise BadInput(f"{file} is cut short: {MANIFEST} lists more trials of {short!r}; run the sweep again")


def upgrade(line: dict[str, Any]) -> dict[str, Any]:
    """Return a saved result with the keys that the release which wrote it did not have yet."""
    added: dict[str, Any] = {"strict": False, "acted": None, "trusted": False}
    added |= {"head": None, "env": {}, "tamper": dict(TAMPER)}
    if "acted" not in line and isinstance(resumed := line.get("resumed"), dict):
        # Only flags can be compared afterwards: other values may hold generated ids and times.
        sides = [resumed.get("served"), resumed.get("baseline")]
        if all(isinstance(side, dict) and {*map(type, side.values())} == {bool} for side in sides):
            added["acted"] = sides[0] != sides[1]
    return added | line


def _find_short_subject(manifest: dict[str, Any], found: dict[str, list[str]]) -> str | None:
    """Return the label of a subject that lacks results, if there is one.

    An old manifest gives no number of trials. Then each subject must have as many as the one with the most.
    """
    settings = manifest.get("settings", {})
    needed = {f"{edit} {settings.get('repeats')}" for edit in settings.get("edits", [])}
    each = manifest.get("trials") or max(map(len, found.values()), default=0)
    labels = (entry["subject"] for entry in manifest.get("subjects", []))
    return next((label for label in labels if len(found[label]) < each or needed - {*found[label]}), None)


def read_manifest(run: Path) -> dict[str, Any]:
    """Return a run's run.json, or an empty dict if the folder has none that amibench wrote."""
    try:
        manifest = json.loads((run / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) and manifest.get("tool") == "amibench" else {}


def read_lines(file: Path, known: int) -> Iterator[tuple[str, Any]]:
    """Yield the "file:line" and the value of each line of JSON. Refuse any format but `known`."""
    number = 0
    try:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield f"{file}:{number}", _parse_line(f"{file}:{number}", line, known)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadInput(f"{file}:{number + 1}: the compressed file is damaged or cut short") from None


def _parse_line(place: str, line: bytes, known: int) -> Any:
    """Parse one line of JSON, and check its format."""
    try:
        value = json.loads(line)
    except ValueError:
        raise BadInput(f"{place}: not a line of JSON; the file is damaged or cut short") from None
    found = value.get("format", known) if isinstance(value, dict) else known
    if found != known:
        raise BadInput(f"{place}: format {found!r} is unknown to this release, which reads {known}")
    return value
