"""Anybody's text in a chart: it stays text, it can be read, and it fits."""

import textwrap
from functools import cache, lru_cache
from typing import NamedTuple

from matplotlib.font_manager import FontProperties, findfont, fontManager
from matplotlib.ft2font import FT2Font, LoadFlags
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

NARROW = 0.84  # DejaVu Sans is wide
_WANTED = ("DejaVu Sans", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Arial Unicode MS")
_FAMILIES = [family for family in _WANTED if family in fontManager.get_font_names()]


class Word(NamedTuple):
    """A piece of text in a chart, with its size, weight and colour."""

    text: str
    size: float
    bold: bool
    ink: str
    narrow: float = 0  # condensed by this factor and drawn as outlines; 0 for plain text

    @property
    def width(self) -> float:
        """Return the width in points, as it is drawn."""
        return width(self.text, self.size, self.bold) * (self.narrow or 1)


def font(size: float, bold: bool) -> FontProperties:
    """Return the charts' font, with fallbacks for other scripts."""
    return FontProperties(family=_FAMILIES, style="normal", weight="bold" if bold else "normal", size=size)


def legible(text: str) -> str:
    """Replace each character that no installed font can draw with its code, to avoid an empty box."""
    return "".join(
        c
        if c.isprintable() and _measure_character(c, False) and _measure_character(c, True)
        else ascii(c)[1:-1]
        for c in text
    )


@lru_cache(maxsize=4096)
def width(text: str, size: float, bold: bool = False) -> float:
    """Return the width of a text in points."""
    return size * sum(_measure_character(char, bold) for char in legible(text))


def shortened(text: str, room: float, size: float, bold: bool = False) -> str:
    """Cut the middle out of a text that is too wide, since labels that start alike differ at the end."""
    keep, shown = min(len(text) // 2, int(room / size * 2)), text
    while keep and width(shown, size, bold) > room:
        keep, shown = keep - 1, f"{text[:keep]}…{text[-keep:]}"
    return shown


def wrapped(text: str, room: float, size: float, bold: bool = False) -> list[str]:
    """Wrap a text into at most four lines, keeping its last. A word breaks only at a hyphen."""
    lines = []
    for part in text.split("\n"):
        letters = max(1, int(len(part) * room / max(width(part, size, bold), 1)))
        letters = letters if letters >= len(part) else max(1, int(letters * 0.97))
        lines += textwrap.wrap(part, letters, break_long_words=False) or [""]
    lines[3:] = ["…" + lines[-1]] if len(lines) > 4 else lines[3:]
    return [shortened(line, room * 1.1, size, bold) for line in lines]


@lru_cache(maxsize=512)
def outline(word: Word) -> Path:
    """Return a word's letters as one path, condensed by its `narrow` factor."""
    letters = TextPath((0, 0), legible(word.text).replace("$", r"\$"), prop=font(word.size, word.bold))
    return Affine2D().scale(word.narrow, 1).transform_path(Path(letters.vertices, letters.codes))


@cache
def _measure_character(char: str, bold: bool) -> float:
    """Return a character's width in ems, in the first font that has it, or 0 if none has."""
    for family in _FAMILIES:
        face = FT2Font(findfont(FontProperties(family=[family], weight="bold" if bold else "normal")))
        if face.get_char_index(ord(char)):
            face.set_size(100, 72)
            return max(face.load_char(ord(char), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100, 1e-3)
    return 0
