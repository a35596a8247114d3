"""A grid of labelled tiles as a matplotlib figure, built from the top down. Lengths are in points."""

import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, IdentityTransform, ScaledTranslation

from amibench.model.files import replacing
from amibench.render.lettering import font, legible, outline, shortened, width, wrapped

INK, FAINT, PAPER, ALARM, RULE = "#1b2530", "#56616d", "#ffffff", "#b3261e", "#c5ccd3"
MARGIN, GAP, LINE, SIZE = 16.0, 2.0, 11.0, 8.5
NARROWEST, WIDEST_LABEL, DPI, MOST_PIXELS = 640.0, 300.0, 144, 12_000_000


class Look(NamedTuple):
    meaning: str  # for the key
    sign: str  # stands for a word that does not fit, so that colour never speaks alone
    fill: str = PAPER
    ink: str = INK
    edge: str = "none"


class Tile(NamedTuple):
    look: Look
    word: str
    note: str = ""  # a second line
    corner: str = ""  # signs at the right of the word
    span: float = 1


EMPTY = Tile(Look("", ""), "")


class Chart(Figure):
    """A figure that shows itself in a notebook, with no need of pyplot."""

    title = ""

    def __repr__(self) -> str:
        return f"<{self.title}>"

    __str__ = __repr__

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        self._render(image := io.BytesIO(), "png")
        return image.getvalue(), {"width": round(self.get_figwidth() * 84)}

    def write(self, *paths: str | Path) -> None:
        """As PNG or SVG. The same results give the same bytes."""
        for path in map(Path, paths):
            with replacing(path) as draft:
                self._render(draft, path.suffix[1:])

    def _render(self, target: Path | io.BytesIO, kind: str) -> None:
        unstamped = {"Date": None, "Creator": None} if kind == "svg" else {"Software": None}
        with matplotlib.rc_context({"svg.hashsalt": "amibench", "savefig.bbox": None}):
            self.savefig(target, format=kind, dpi=self.dpi, metadata={"Title": self.title, **unstamped})


class Tiles:
    def __init__(self, title: str, labels: Iterable[str], columns: float, column: float) -> None:
        """Room for these row labels, and for that many columns of that width."""
        lines = (width(line, SIZE, True) for label in labels for line in label.split("\n"))
        self.left = MARGIN + min(max(lines, default=0), WIDEST_LABEL) + 8
        self.column, self.y = column, MARGIN
        self.right = max(self.left + columns * column, NARROWEST) - GAP
        self.figure = figure = Chart(facecolor=PAPER)
        figure.set_layout_engine("none")
        top_left = ScaledTranslation(0, 1, figure.transFigure)  # type: ignore[arg-type]
        self._points = Affine2D().scale(1 / 72, -1 / 72) + figure.dpi_scale_trans + top_left
        self._boxes: dict[Look, list[Any]] = defaultdict(list)
        self._words: dict[tuple[str, float, bool, str], list[tuple[float, float]]] = defaultdict(list)
        self.line(title, 15, INK, bold=True)

    def line(self, text: str, size: float = SIZE, ink: str = FAINT, *, bold: bool = False) -> None:
        self.y += size * 1.5
        self._text(text, MARGIN, self.y - size / 2, self.right, size, bold, ink)

    def section(self, title: str = "") -> None:
        self._box(Look("", "", RULE), MARGIN, self.y + 4, self.right - MARGIN, 0.6)
        self.y += 9
        if title:
            self.line(title, ink=INK, bold=True)

    def heading(self, titles: Mapping[str, float] | Iterable[str]) -> None:
        """The words above each column, or above as many as a mapping says. The first line is bold."""
        x, most = self.left, 0
        for title, span in titles.items() if isinstance(titles, Mapping) else zip(titles, repeat(1)):
            room = span * self.column - GAP
            lines = wrapped(title, room, SIZE)
            for number, line in enumerate(lines):
                middle = x + (room - width(line, SIZE, not number)) / 2
                self._word(line, middle, self.y + LINE * (number + 1), SIZE, not number, INK)
            x, most = x + room + GAP, max(most, len(lines))
        self.y += LINE * most + 4

    def row(self, label: str, tiles: Iterable[Tile], lines: int = 1) -> None:
        for number, line in enumerate(label.split("\n")):
            bold, ink = lines > 1 and not number, FAINT if number else INK
            self._text(line, MARGIN, self.y + LINE * (number + 1) - 1, self.left - 4, SIZE, bold, ink)
        x = self.left
        for tile in tiles:
            room = self.column * tile.span
            self._tile(tile, x, room - min(GAP, room / 8), lines)
            x += room
        self.y += LINE * lines + 3 + GAP

    def key(self, looks: Iterable[Look], notes: Iterable[str] = ()) -> None:
        """Those of `looks` that the chart holds, and beside them the notes."""
        self.section()
        top, middle = self.y, MARGIN + NARROWEST / 2
        for look in [look for look in looks if look in self._boxes]:
            self._tile(Tile(look, look.sign), MARGIN, 28, 1)
            self._text(look.meaning, MARGIN + 34, self.y + LINE - 1, self.right, SIZE, False, INK)
            self.y += LINE + 5
        for note in notes:
            self._text(note, middle, top + LINE - 1, self.right, SIZE, False, INK)
            top += LINE + 2
        self.y = max(self.y, top) + 2

    def chart(self, title: str) -> Chart:
        figure, across, down = self.figure, self.right + MARGIN, self.y + MARGIN
        figure.title = title
        figure.set_size_inches(across / 72, down / 72)
        figure.set_dpi(int(min(DPI, 72 * (MOST_PIXELS / (across * down)) ** 0.5)))
        for look, boxes in self._boxes.items():
            style: dict[str, Any] = {"facecolors": look.fill, "edgecolors": look.edge, "linewidths": 0.7}
            figure.add_artist(PolyCollection(boxes, transform=self._points, **style))
        # A Text for each tile would take most of a report's time, so each distinct word is one collection.
        for (text, size, bold, ink), places in self._words.items():
            style = {"offsets": places, "offset_transform": self._points, "transform": IdentityTransform()}
            style |= {"facecolors": ink, "linewidths": 0, "snap": False, "zorder": 2}
            figure.add_artist(PathCollection([outline(text, size, bold)], sizes=[1], **style))
        return figure

    def _tile(self, tile: Tile, x: float, room: float, lines: int) -> None:
        look, first, last = tile.look, self.y + LINE - 1, self.y + LINE * lines - 1
        self._box(look, x, self.y, room, LINE * lines + 3)
        word = tile.word if width(tile.word, SIZE, True) < room - 4 else look.sign or tile.word[:5]
        inset = min(3.5, (room - width(word, SIZE, True)) / 2)
        self._word(word, x + inset, first, SIZE, True, look.ink)
        self._word(shortened(tile.note, room - inset, SIZE - 1), x + inset, last, SIZE - 1, False, look.ink)
        self._word(tile.corner, x + room - 2 - width(tile.corner, SIZE), first, SIZE, False, look.ink)

    def _box(self, look: Look, x: float, y: float, across: float, down: float) -> None:
        self._boxes[look].append([(x, y), (x + across, y), (x + across, y + down), (x, y + down)])

    def _word(self, text: str, x: float, y: float, size: float, bold: bool, ink: str) -> None:
        if text.strip():
            self._words[text, size, bold, ink].append((x, y))

    def _text(self, text: str, x: float, y: float, end: float, size: float, bold: bool, ink: str) -> None:
        style: dict[str, Any] = {"color": ink, "fontproperties": font(size, bold), "transform": self._points}
        text = legible(shortened(text, end - x, size, bold))
        self.figure.text(x, y, text, parse_math=False, usetex=False, **style)
