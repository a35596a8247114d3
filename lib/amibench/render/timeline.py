"""Verdicts by release, as a chart. A verdict that holds is one long bar, so a change is a break in it."""

import re
from collections import defaultdict
from itertools import groupby, pairwise

import pandas as pd

from amibench.analysis.cells import CAVEAT, SHORT, Cell, cells, rows
from amibench.analysis.pairing import release, without_versions
from amibench.model import EDITS, Case
from amibench.model.errors import choose
from amibench.render.charts import LOOKS
from amibench.render.evidence import macros
from amibench.render.lettering import width
from amibench.render.tiles import EMPTY, SIZE, Chart, Tile, Tiles

Track = dict[str, Cell]  # one subject and case, by release


def timeline(frame: pd.DataFrame, package: str) -> Chart:
    """The verdicts of `load`'s frame as a matplotlib Figure: the releases of `package` across, edits down.
    A variant gets a row where its verdicts are not those of the standard one."""
    package, subjects = _tracks(frame, package)
    tracks = [track for cases in subjects.values() for track in cases.values()]
    releases = sorted({version for track in tracks for version in track}, key=release)
    changed = ", ".join(sorted({version for track in tracks for version in _changes(track)}, key=release))
    answer = f"verdicts change at {changed}" if changed else "no verdict changes"
    span = f"{len(releases)} releases from {releases[0]} to" if len(releases) > 1 else "release"
    column = max(480 / len(releases), 40, *(width(f"▼{version}", SIZE, True) + 6 for version in releases))
    labels = [_label(case) for cases in subjects.values() for case in cases]
    grid = Tiles(f"Verdicts by release of {package}", labels, len(releases), column)
    grid.line(f"{span.capitalize()} {releases[-1]}: {answer}.", 9)
    for name, cases in subjects.items():
        changes = {version for track in cases.values() for version in _changes(track)}
        grid.section(name)
        grid.heading("▼" * (version in changes) + version for version in releases)
        for case, track in cases.items():
            if case.variant == "standard" or _departs(track, cases.get(Case(case.edit), {})):
                bars = groupby(_tile(track[version]) if version in track else EMPTY for version in releases)
                grid.row(_label(case), [bar._replace(span=len(list(run))) for bar, run in bars])
    notes = str(macros("captions.j2").notes([_tile(cell) for track in tracks for cell in track.values()], {}))
    turn = ["▼ a verdict differs from the last one measured before"] * bool(changed)
    grid.key(LOOKS.values(), turn + notes.splitlines())
    grid.line(f"{CAVEAT}.", 8)
    return grid.chart(f"{package}, {span} {releases[-1]}: {answer}")


def _tracks(frame: pd.DataFrame, package: str) -> tuple[str, dict[str, dict[Case, Track]]]:
    about = frame.drop_duplicates("subject")[["subject", "packages"]].to_numpy()
    known = {name for label, found in about for name in (*found, *_pins(label))}
    package = choose("package", package, sorted(known))
    # Where params chose its versions, subjects in which it only moved along with another are left out.
    chosen = [(label, found) for label, found in about if package in _pins(label)] or list(about)
    # Subjects that share a name and a release count as repeats, so that a disagreement shows.
    merged = {
        label: f"{without_versions(label)}\n{version}"
        for label, found in chosen
        if (version := {**_pins(label), **found}.get(package))
    }
    subjects: dict[str, dict[Case, Track]] = defaultdict(lambda: defaultdict(dict))
    trials = frame.assign(subject=frame["subject"].map(merged)).dropna(subset="subject")
    for cell in rows(cells(trials, claims=None)):
        name, _, version = cell.subject.rpartition("\n")
        subjects[name][cell.case][version] = cell
    return package, subjects


def _pins(label: str) -> dict[str, str]:
    """All that is known of the versions of a subject that could not be installed."""
    return dict(re.findall(r" ([a-z0-9-]+)==(\S+)", label))


def _label(case: Case) -> str:
    return f"{case.edit} {EDITS.get(case.edit, '')}" if case.variant == "standard" else f"    {case.label}"


def _tile(cell: Cell) -> Tile:
    word = SHORT.get(cell.outcome, cell.outcome) + " at audit" * (cell.kind == "audit")
    return Tile(LOOKS[cell.kind], word, corner="*" * cell.by_accident + "▶" * cell.acted)


def _changes(track: Track) -> list[str]:
    scored = sorted((version for version, cell in track.items() if cell.scored), key=release)
    return [after for before, after in pairwise(scored) if track[before].outcomes != track[after].outcomes]


def _departs(track: Track, standard: Track) -> bool:
    return any(
        cell.outcome != "not_applicable" and (at not in standard or cell.outcomes != standard[at].outcomes)
        for at, cell in track.items()
    )
