"""Verdicts by release, as a chart. A verdict that holds is one long bar, so a change is a break in it."""

import re
from collections import defaultdict
from itertools import groupby, pairwise

import pandas as pd

from amibench.analysis.grid import CAVEAT, KINDS, SHORT, Cell
from amibench.analysis.pairing import release, without_versions
from amibench.analysis.tables import cells
from amibench.model import EDITS, REJECTED, Case
from amibench.model.errors import choose
from amibench.render.charts import LOOKS, MARGIN, RULE
from amibench.render.drawing import FAINT, INK, Chart, Drawing, Shape, shortened, width

LEFT, ROW, GAP, NARROWEST = 150.0, 16.0, 2.0, 560.0
Track = dict[str, Cell]  # one subject and case, by release


def timeline(frame: pd.DataFrame, package: str) -> Chart:
    """The verdicts of `load`'s frame as a matplotlib Figure: the releases of `package` across, edits down.
    A variant gets a row where its verdicts are not those of the standard one."""
    about = frame.drop_duplicates("subject")[["subject", "packages"]].to_numpy()
    known = sorted({name for label, found in about for name in (*found, *_pins(label))})
    package = choose("package", package, known)
    # Where params chose its versions, subjects in which it only moved along with another are left out.
    chosen = [(label, found) for label, found in about if package in _pins(label)] or list(about)
    # Subjects that share a name and a release count as repeats, so that a disagreement shows.
    merged = {
        label: f"{without_versions(label)}\n{version}"
        for label, found in chosen
        if (version := {**_pins(label), **found}.get(package))
    }
    trials = frame.assign(subject=frame["subject"].map(merged)).dropna(subset="subject")
    table = cells(trials)[["subject", "edit", "variant", "outcome", "detected_at", "effect", "refusal"]]
    subjects: dict[str, dict[Case, Track]] = defaultdict(lambda: defaultdict(dict))
    for label, edit, variant, *found in table.to_numpy():
        name, _, version = label.rpartition("\n")
        subjects[name][Case(edit, variant)][version] = Cell(name, Case(edit, variant), *found)
    return Timeline(package, subjects).chart()


class Timeline:
    def __init__(self, package: str, subjects: dict[str, dict[Case, Track]]) -> None:
        self.package, self.subjects, self.page = package, subjects, Drawing()
        tracks = [track for cases in subjects.values() for track in cases.values()]
        self.releases = sorted({version for track in tracks for version in track}, key=release)
        self.changes = {version for track in tracks for version in _changes(track)}
        widest = max(width(version, 8, True) for version in self.releases)
        self.column = max(widest + 10, 40, (NARROWEST - LEFT - MARGIN) / len(self.releases))
        self.across = LEFT + self.column * len(self.releases) + MARGIN
        self.kinds: set[str] = set()

    def chart(self) -> Chart:
        changed = ", ".join(sorted(self.changes, key=release))
        answer = f"verdicts change at {changed}" if changed else "no verdict changes"
        span = f"{len(self.releases)} releases from {self.releases[0]} to {self.releases[-1]}"
        span = span if len(self.releases) > 1 else f"release {self.releases[0]}"
        self.page.text(f"Verdicts by release of {self.package}", MARGIN, MARGIN + 13, 15, bold=True)
        self.page.text(f"{span.capitalize()}: {answer}.", MARGIN, MARGIN + 30, 9, FAINT)
        y = MARGIN + 40
        for name, cases in self.subjects.items():
            y = self._subject(name, cases, y)
        y = self._legend(y)
        self.page.text(f"{CAVEAT}.", MARGIN, y + 8, 8, FAINT)
        return self.page.chart(f"{self.package}, {span}: {answer}", self.across, y + 8 + MARGIN)

    def _subject(self, name: str, cases: dict[Case, Track], y: float) -> float:
        self.page.stamp(Shape("box", self.across - 2 * MARGIN, 0.6, RULE), MARGIN, y)
        self.page.text(shortened(name, self.across - 2 * MARGIN, 9, True), MARGIN, y + 14, 9, bold=True)
        changes = {version for track in cases.values() for version in _changes(track)}
        for number, version in enumerate(self.releases):
            words, middle = "▼ " * (version in changes) + version, LEFT + (number + 0.5) * self.column
            self.page.word(words, middle, y + 26, 8, INK, bold=version in changes, mid=True)
            self.page.stamp(Shape("disc", 2, 2, FAINT), middle, y + 30)
        y += 33
        for case, track in cases.items():
            standard = cases.get(Case(case.edit), {})
            if case.variant == "standard" or any(
                _departs(cell, standard.get(v)) for v, cell in track.items()
            ):
                self._track(case, track, y)
                y += ROW
        return y + 10

    def _track(self, case: Case, track: Track, y: float) -> None:
        standard = case.variant == "standard"
        self.page.word(case.edit, MARGIN, y + 10, 8.5, INK, bold=standard)
        words = EDITS.get(case.edit, "") if standard else f"variant {case.variant}"
        self.page.word(words, MARGIN + 18, y + 10, 8.5, INK if standard else FAINT)
        x = LEFT
        for _, run in groupby(map(track.get, self.releases), key=lambda cell: cell and _words(cell)):
            alike = list(run)
            if alike[0]:
                self._bar(alike[0], x, y, self.column * len(alike) - GAP)
            x += self.column * len(alike)

    def _bar(self, cell: Cell, x: float, y: float, across: float) -> None:
        look = LOOKS[cell.kind]
        self._box(cell.kind, x, y, across)
        words = _words(cell)
        if width(words, 8, True) > across - 4:
            words = look.short or words[:7]
        self.page.word(words, x + 4, y + 10, 8, look.ink, bold=cell.scored)
        self.kinds.add(cell.kind)

    def _box(self, kind: str, x: float, y: float, across: float) -> None:
        look, dashed = LOOKS[kind], kind in ("blank", "fault")
        line = 0 if look.edge == "none" else 0.7
        self.page.stamp(Shape("box", across, ROW - GAP, look.fill, look.edge, line, dashed=dashed), x, y)

    def _legend(self, y: float) -> float:
        self.page.stamp(Shape("box", self.across - 2 * MARGIN, 0.6, RULE), MARGIN, y)
        y += 8
        for kind, look in LOOKS.items():
            if kind in self.kinds:
                self._box(kind, MARGIN, y, 26)
                self.page.word(look.short, MARGIN + 13, y + 10, 7.2, look.ink, bold=True, mid=True)
                self.page.text(KINDS[kind], MARGIN + 32, y + 10, 8)
                y += ROW
        if self.changes:
            self.page.word("▼", MARGIN + 13, y + 10, 8, INK, mid=True)
            self.page.text("a verdict differs from the last one measured before", MARGIN + 32, y + 10, 8)
            y += ROW
        return y + 4


def _pins(label: str) -> dict[str, str]:
    """All that is known of the versions of a subject that could not be installed."""
    return dict(re.findall(r" ([a-z0-9-]+)==(\S+)", label))


def _words(cell: Cell) -> str:
    if (cell.outcome, cell.refusal) == (REJECTED, "incidental"):
        return f"{REJECTED} by accident"
    return SHORT.get(cell.outcome, cell.outcome) + " at audit" * (cell.kind == "audit")


def _changes(track: Track) -> list[str]:
    scored = sorted((version for version, cell in track.items() if cell.scored), key=release)
    return [after for before, after in pairwise(scored) if track[before].outcome != track[after].outcome]


def _departs(cell: Cell, standard: Cell | None) -> bool:
    return cell.outcome != "not_applicable" and (standard is None or cell.outcome != standard.outcome)
