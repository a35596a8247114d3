"""verdicts.tex: the verdicts with their marks and scores, for a paper. It needs no package."""

import re
import unicodedata

from amibench.analysis.cells import CAVEAT
from amibench.analysis.overview import Overview
from amibench.model.text import printable
from amibench.render.evidence import templates


def latex(run: Overview) -> str:
    # Braces are LaTeX's.
    blocks = {"block_start_string": "<%", "block_end_string": "%>"}
    tex = templates(
        **blocks, variable_start_string="<<", variable_end_string=">>", keep_trailing_newline=True
    )
    tex.filters = {**tex.filters, "text": text}
    return tex.get_template("verdicts.tex").render(run=run, CAVEAT=CAVEAT)


def text(name: str) -> str:
    """For the typewriter font, which has all of ASCII. Other scripts are spelt as escapes, as in Python."""
    spelt = "".join(char if _is_latin(char) else ascii(char)[1:-1] for char in printable(name))
    pieces = re.findall(r"\S{1,24}| ", spelt)  # a line may break within a long word
    escaped = (
        re.sub(r"[!-+/:-@\[-`{-~]", lambda char: rf"\symbol{{{ord(char[0])}}}", part) for part in pieces
    )
    return r"\allowbreak{}".join(escaped).replace(r"\allowbreak{} \allowbreak{}", " ")


def _is_latin(char: str) -> bool:
    """ASCII, or a letter of it with an accent that every LaTeX font has."""
    return ord(char) < 0x100 and unicodedata.normalize("NFD", char)[0].isascii()
