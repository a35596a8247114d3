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
    """The file of this name in a run's folder, or else its compressed form. `run` may be the file itself."""
    for file in (run, run / name, run / f"{name}.gz"):
        if file.is_file():
            return file
    raise BadInput(f"{run} is not a run's folder: it has no {name}")


def holds(folder: Path, name: str) -> bool:
    return any(os.access(folder / file, os.R_OK) for file in (name, f"{name}.gz"))


def read_results(run: Path) -> Iterator[dict[str, Any]]:
    """One line at a time, so that a large run need not fit in memory."""
    file, found = saved_file(run, RESULTS), defaultdict(list)
    manifest = read_manifest(run)
    for place, result in read_lines(file, FORMAT):
        if not isinstance(result, dict) or "format" not in result:
            raise BadInput(f"{place}: not a result of amibench")
        if missing := _NEEDED - result.keys():
            raise BadInput(f"{place}: the key {min(missing)!r} is missing")
        found[str(result["subject"])].append(f"{result['edit']} {result['repeat']}")
        yield upgrade(result)
    # A sweep may have replaced both files meanwhile.
    if manifest.get("complete") and (short := _cut_short(manifest, found)) and read_manifest(run) == manifest:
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


def _cut_short(manifest: dict[str, Any], found: dict[str, list[str]]) -> str | None:
    """Return a subject that lacks lines. Where the manifest gives no `trials`, the longest subject does."""
    settings = manifest.get("settings", {})
    needed = {f"{edit} {settings.get('repeats')}" for edit in settings.get("edits", [])}
    each = manifest.get("trials") or max(map(len, found.values()), default=0)
    labels = (entry["subject"] for entry in manifest.get("subjects", []))
    return next((label for label in labels if len(found[label]) < each or needed - {*found[label]}), None)


def read_manifest(run: Path) -> dict[str, Any]:
    """run.json, or nothing where there is none of ours."""
    try:
        manifest = json.loads((run / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) and manifest.get("tool") == "amibench" else {}


def read_lines(file: Path, known: int) -> Iterator[tuple[str, Any]]:
    """The place and value of each line of JSON. Refuses one that names a format other than `known`."""
    number = 0
    try:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield f"{file}:{number}", _value(f"{file}:{number}", line, known)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadInput(f"{file}:{number + 1}: the compressed file is damaged or cut short") from None


def _value(place: str, line: bytes, known: int) -> Any:
    try:
        value = json.loads(line)
    except ValueError:
        raise BadInput(f"{place}: not a line of JSON; the file is damaged or cut short") from None
    found = value.get("format", known) if isinstance(value, dict) else known
    if found != known:
        raise BadInput(f"{place}: format {found!r} is unknown to this release, which reads {known}")
    return value
