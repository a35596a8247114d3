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
from matplotlib.transforms import Affine2D, IdentityTransform
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from amibench.model.files import replacing
from amibench.report.lettering import NARROW, Word, font, legible, outline, shortened, width, wrapped

INK, FAINT, PAPER, ALARM, RULE = "#1b2530", "#56616d", "#ffffff", "#b3261e", "#c5ccd3"
MARGIN, GAP, LINE, SIZE = 12.0, 2.0, 11.0, 9.0
NARROWEST, WIDEST_LABEL, DPI, MOST_PIXELS = 640.0, 300.0, 144, 12_000_000
_STAMPS = {"svg": ["Date", "Creator"], "pdf": ["CreationDate", "Creator", "Producer"]}


class Look(NamedTuple):
    """The colours of one kind of tile, and its entry in the key."""

    meaning: str  # for the key
    sign: str  # stands for a word that does not fit, so that colour never speaks alone
    fill: str = PAPER
    ink: str = INK
    edge: str = "none"


class Tile(NamedTuple):
    """One box of the grid, and the words in it. `span` is its width in columns."""

    look: Look
    word: str
    note: str = ""  # a second line
    corner: str = ""  # signs at the right of the last line
    span: float = 1


EMPTY = Tile(Look("", ""), "")


class Chart(Figure):
    """A figure that shows itself in a notebook, with no need of pyplot."""

    title = ""

    def __repr__(self) -> str:
        """Return the chart's title, which stands for it in plain text."""
        return f"<{self.title}>"

    __str__ = __repr__

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        image = io.BytesIO()
        self._render(image, "png")
        return image.getvalue(), {"width": round(self.get_figwidth() * 84)}

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Save the figure as matplotlib does, but with fonts that publishers accept."""
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):  # publishers refuse Type 3
            super().savefig(*arguments, **options)

    def write(self, *paths: str | Path) -> None:
        """Write the chart as PNG, SVG or PDF, by each path's suffix. The same results give the same bytes."""
        for path in map(Path, paths):
            with replacing(path) as draft:
                self._render(draft, path.suffix[1:])

    def _render(self, target: Path | io.BytesIO, kind: str) -> None:
        """Render the chart in one format, without the dates and random ids that would vary."""
        metadata = {"Title": self.title, **dict.fromkeys(_STAMPS.get(kind, []))}
        with matplotlib.rc_context({"svg.hashsalt": "amibench", "savefig.bbox": None}):
            if kind != "png":
                self.savefig(target, format=kind, dpi=self.dpi, metadata=metadata)
                return
            drawn = io.BytesIO()
            self.savefig(drawn, format=kind, dpi=self.dpi, pil_kwargs={"compress_level": 0})
        # A chart has few colours, so a palette cuts its file to a third of the size.
        notes = PngInfo()
        notes.add_text("Title", self.title)
        image = Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
        image.save(target, kind, pnginfo=notes)


class Tiles:
    """A chart under construction. Each method adds something below what is there, and `chart` ends it."""

    def __init__(self, title: str, labels: Iterable[str], columns: float, column: float) -> None:
        """Start a grid with room for these row labels, and for that many columns of that width."""
        lines = (enumerate(label.split("\n")) for label in labels)
        widest = max((width(line, SIZE, not number) for some in lines for number, line in some), default=0)
        self.left = MARGIN + min(widest, WIDEST_LABEL) + 6
        self.column, self.y = column, MARGIN
        self.right = max(self.left + columns * column, NARROWEST) - GAP
        self._boxes: dict[Look, list[Any]] = defaultdict(list)
        self._words: dict[Word, list[tuple[float, float]]] = defaultdict(list)
        if title:
            self.line(title, 15, INK, bold=True)

    def line(self, text: str, size: float = SIZE, ink: str = FAINT, *, bold: bool = False) -> None:
        """Add a paragraph across the whole width."""
        for part in wrapped(text, self.right - MARGIN, size, bold):
            self.y += size * 1.45
            self._place_text(Word(part, size, bold, ink), MARGIN, self.y - size / 2, self.right)

    def section(self, title: str = "") -> None:
        """Add a rule, and perhaps a title under it."""
        self._place_box(Look("", "", RULE), MARGIN, self.y + 4, self.right - MARGIN, 0.6)
        self.y += 9
        if title:
            self.line(title, ink=INK, bold=True)

    def heading(self, titles: Mapping[str, float] | Iterable[str]) -> None:
        """Add a title above each column, or above as many as a mapping says. Its first line is bold."""
        x, most = self.left, 0
        for title, span in titles.items() if isinstance(titles, Mapping) else zip(titles, repeat(1)):
            room = span * self.column - GAP
            lines = wrapped(title, room / NARROW, SIZE, bold="\n" not in title)
            for number, line in enumerate(lines):
                word = Word(line, SIZE, not number, INK, NARROW)
                self._words[word].append((x + (room - word.width) / 2, self.y + LINE * (number + 1)))
            x, most = x + room + GAP, max(most, len(lines))
        self.y += LINE * most + 4

    def row(self, label: str, tiles: Iterable[Tile], lines: int = 1) -> None:
        """Add a label and its tiles, `lines` lines high."""
        for number, line in enumerate(label.split("\n")):
            word = Word(line, SIZE, lines > 1 and not number, FAINT if number else INK)
            self._place_text(word, MARGIN, self.y + LINE * (number + 1) - 0.5, self.left - 4)
        x = self.left
        for tile in tiles:
            room = self.column * tile.span
            self._place_tile(tile, x, room - min(GAP, room / 8), lines)
            x += room
        self.y += LINE * lines + 3 + GAP

    def key(self, looks: Iterable[Look], notes: Iterable[str] = ()) -> None:
        """Add a key to those of `looks` that the chart uses, with the notes beside it."""
        self.section()
        top, held = self.y, {look.meaning for look in self._boxes}
        for look in [look for look in looks if look.meaning in held]:
            self._place_tile(Tile(look, look.sign), MARGIN, 28, 1)
            self._place_text(
                Word(look.meaning, SIZE, False, INK), MARGIN + 34, self.y + LINE - 0.5, self.right
            )
            self.y += LINE + 5
        for note in notes:
            self._place_text(
                Word(note, SIZE, False, INK), NARROWEST / 2 - MARGIN, top + LINE - 0.5, self.right
            )
            top += LINE + 1
        self.y = max(self.y, top) + 4

    def chart(self, title: str, page: tuple[float, float] | None = None) -> Chart:
        """Return the figure. With `page`, scale it down to that size, and keep all its words real text."""
        across, down = self.right + MARGIN, self.y + MARGIN
        scale = min(1, page[0] / across, page[1] / down) if page else 1
        dpi = int(min(DPI, 72 / scale * (MOST_PIXELS / (across * down)) ** 0.5))
        figure = Chart(figsize=(across * scale / 72, down * scale / 72), dpi=dpi, facecolor=PAPER)
        figure.set_layout_engine("none")
        figure.title = title
        points = Affine2D().scale(1 / across, -1 / down).translate(0, 1) + figure.transFigure
        for look, boxes in self._boxes.items():
            style: dict[str, Any] = {"facecolors": look.fill, "edgecolors": look.edge, "linewidths": scale}
            figure.add_artist(PolyCollection(boxes, transform=points, zorder=look.edge != "none", **style))
        for word, places in self._words.items():
            if not word.text:
                continue
            if page or not word.narrow:
                style = {"fontproperties": font(word.size * (word.narrow or 1) * scale, word.bold)}
                style |= {"color": word.ink, "transform": points, "parse_math": False, "usetex": False}
                for x, y in places:
                    figure.text(x, y, legible(word.text), **style)
            elif word.text.strip():
                # A Text for each tile would take most of a report's time, so a word is one collection.
                style = {"offsets": places, "offset_transform": points, "transform": IdentityTransform()}
                style |= {"facecolors": word.ink, "linewidths": 0, "snap": False, "zorder": 2}
                figure.add_artist(PathCollection([outline(word)], sizes=[1], **style))
        return figure

    def _place_tile(self, tile: Tile, x: float, room: float, lines: int) -> None:
        """Place a tile and its words. A word that does not fit gives way to the look's sign."""
        look, first, last = tile.look, self.y + LINE - 0.5, self.y + LINE * min(lines, 2) - 0.5
        self._place_box(look, x, self.y, room, LINE * lines + 3)
        word = Word(tile.word, SIZE + 1, True, look.ink, NARROW)
        corner = Word(tile.corner, SIZE, False, look.ink, NARROW)
        if word.width > room - 2 - (corner.width if lines == 1 else 0):
            word = word._replace(text=look.sign or tile.word[:5])
        inset = min(3.0, (room - word.width) / 2)
        note = corner._replace(text=shortened(tile.note, (room - inset) / NARROW, SIZE))
        self._words[word].append((x + inset, first))
        if lines > 1:
            self._words[note].append((x + inset, last))
        self._words[corner].append((x + room - 1.5 - corner.width, last))

    def _place_box(self, look: Look, x: float, y: float, across: float, down: float) -> None:
        """Place a rectangle."""
        self._boxes[look].append([(x, y), (x + across, y), (x + across, y + down), (x, y + down)])

    def _place_text(self, word: Word, x: float, y: float, end: float) -> None:
        """Place a word, shortened so that it stops at `end`."""
        self._words[word._replace(text=shortened(word.text, end - x, word.size, word.bold))].append((x, y))
