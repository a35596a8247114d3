"""A matplotlib figure laid out by hand, in points from its top left corner.

Each distinct shape or word is one collection, however often it is stamped: a Text for each cell
would take most of a report's time.
"""

import io
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path as File
from typing import Any, NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font, LoadFlags
from matplotlib.patches import Rectangle
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, IdentityTransform

from amibench.model.files import replacing

INK, FAINT, PAPER = "#1b2530", "#56616d", "#ffffff"
DPI, MOST_PIXELS = 144, 12_000_000
_NARROW = 0.9  # DejaVu Sans is wide; this is the width of its Condensed cut
_FAMILIES = ("DejaVu Sans", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS")


class Chart(Figure):
    """A figure that shows itself in a notebook, with no need of pyplot."""

    title = ""

    def __repr__(self) -> str:
        return f"<{self.title}>"

    __str__ = __repr__

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        image = io.BytesIO()
        self._render(image, "png")
        return image.getvalue(), {"width": round(self.get_figwidth() * 84)}

    def write(self, *paths: File) -> None:
        """As PNG or SVG. The same results give the same bytes."""
        for path in paths:
            with replacing(path) as draft:
                self._render(draft, path.suffix[1:])

    def _render(self, target: File | io.BytesIO, kind: str) -> None:
        unstamped = {"Date": None, "Creator": None} if kind == "svg" else {"Software": None}
        with matplotlib.rc_context({"svg.hashsalt": "amibench", "savefig.bbox": None}):
            self.savefig(target, format=kind, dpi="figure", metadata={"Title": self.title, **unstamped})


class Shape(NamedTuple):
    """`form` is a "box", "disc" or "corner" of that size, or a "word" or "bold" word of that height."""

    form: str
    width: float
    height: float
    fill: str = "none"
    edge: str = "none"
    line: float = 0
    text: str = ""
    dashed: bool = False


class Drawing:
    def __init__(self) -> None:
        self._stamps: dict[tuple[int, Shape], list[tuple[float, float]]] = defaultdict(list)
        self._texts: list[tuple[float, float, str, dict[str, Any]]] = []

    def stamp(self, shape: Shape, x: float, y: float, layer: int = 1) -> None:
        self._stamps[layer, shape].append((x, y))

    def word(
        self, text: str, x: float, y: float, size: float, ink: str, *, bold: bool = False, mid: bool = False
    ) -> None:
        """Condensed text for what is written many times. `y` is its baseline; `mid` centres it on `x`."""
        if text.strip():
            left = x - width(text, size, bold) * _NARROW / 2 if mid else x
            self.stamp(Shape("bold" if bold else "word", 0, size, ink, text=legible(text)), left, y, layer=3)

    def text(self, text: str, x: float, y: float, size: float, ink: str = INK, *, bold: bool = False) -> None:
        self._texts.append((x, y, legible(text), {"color": ink, "fontproperties": _font(size, bold)}))

    def chart(self, title: str, across: float, down: float) -> Chart:
        dpi = min(DPI, 72 * (MOST_PIXELS / (across * down)) ** 0.5)
        figure = Chart(figsize=(across / 72, down / 72), dpi=int(dpi), facecolor=PAPER)
        figure.set_layout_engine("none")
        figure.title = title
        place = Affine2D().scale(1 / across, -1 / down).translate(0, 1) + figure.transFigure
        figure.add_artist(Rectangle((0, 0), 1, 1, color=PAPER, zorder=0))  # what bbox_inches="tight" keeps
        for (layer, shape), offsets in self._stamps.items():
            stamps = PathCollection(
                [_outline(shape)],
                sizes=[1],
                offsets=offsets,
                offset_transform=place,
                transform=IdentityTransform(),
                facecolors=shape.fill,
                edgecolors=shape.edge,
                linewidths=shape.line,
                linestyles=(0, (3, 3)) if shape.dashed else "solid",
                snap=False,
                zorder=layer,
            )
            figure.add_artist(stamps)
        for x, y, text, style in self._texts:
            figure.text(x, y, text, transform=place, parse_math=False, usetex=False, **style)
        return figure


def legible(text: str) -> str:
    """A character that no installed font can draw is written as its code, not as an empty box."""
    return "".join(char if _has_glyph(char) else ascii(char)[1:-1] for char in text)


def width(text: str, size: float, bold: bool = False) -> float:
    return size * sum(_advance(char, bold) for char in legible(text))


def shortened(text: str, room: float, size: float, bold: bool = False) -> str:
    """Without its middle if it is too wide: labels that start alike differ at the end."""
    if width(text, size, bold) <= room:
        return text
    keep = min(len(text) // 2, int(room / size * 2))
    while keep > 1 and width(f"{text[:keep]}…{text[-keep:]}", size, bold) > room:
        keep -= 1
    return f"{text[:keep]}…{text[-keep:]}"


@lru_cache(maxsize=512)
def _outline(shape: Shape) -> Path:
    w, h = shape.width, shape.height
    if shape.form == "disc":
        return Path.circle((0, 0), w / 2)
    if shape.form == "corner":
        return Path([(0, 0), (-w, 0), (0, h), (0, 0)], closed=True)
    if shape.form == "box":
        r = min(2.0, h / 2)
        points = [(r, 0), (w - r, 0), (w, 0), (w, -r), (w, r - h), (w, -h), (w - r, -h), (r, -h), (0, -h)]
        points += [(0, r - h), (0, -r), (0, 0), (r, 0), (r, 0)]
        side = [Path.LINETO, Path.CURVE3, Path.CURVE3]
        return Path(points, [Path.MOVETO, *side * 4, Path.CLOSEPOLY])
    letters = TextPath((0, 0), shape.text.replace("$", r"\$"), prop=_font(h, shape.form == "bold"))
    return Affine2D().scale(_NARROW, 1).transform_path(Path(letters.vertices, letters.codes))


@cache
def _families() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [family for family in _FAMILIES if family in installed]


@cache
def _font(size: float, bold: bool) -> FontProperties:
    return FontProperties(family=_families(), style="normal", weight="bold" if bold else "normal", size=size)


@cache
def _face(family: str, bold: bool) -> FT2Font:
    face = FT2Font(
        font_manager.findfont(FontProperties(family=[family], weight="bold" if bold else "normal"))
    )
    face.set_size(100, 72)
    return face


@cache
def _has_glyph(char: str) -> bool:
    return char.isprintable() and any(
        all(_face(family, bold).get_char_index(ord(char)) for bold in (False, True)) for family in _families()
    )


@cache
def _advance(char: str, bold: bool) -> float:
    face = _face(_FAMILIES[0], bold)
    if not face.get_char_index(ord(char)):
        return 1.0  # ideographs are square
    return face.load_char(ord(char), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100
