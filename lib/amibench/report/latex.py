"""verdicts.tex: the verdicts with their marks and scores, for a paper. It needs no package."""

import re
import unicodedata

from amibench.analysis.cells import CAVEAT
from amibench.analysis.overview import Overview
from amibench.model.text import printable
from amibench.report.evidence import templates


def latex(run: Overview) -> str:
    """Render the run's verdicts as a LaTeX table."""
    # LaTeX needs the braces, so the template uses other delimiters.
    blocks = {"block_start_string": "<%", "block_end_string": "%>"}
    tex = templates(
        **blocks, variable_start_string="<<", variable_end_string=">>", keep_trailing_newline=True
    )
    tex.filters = {**tex.filters, "text": text}
    return tex.get_template("verdicts.tex").render(
        run=run, CAVEAT=CAVEAT, made_by=_name_commits(run), versions=_list_versions(run)
    )


def _name_commits(run: Overview) -> str:
    """Name amibench's version, and the commits at which the subjects were measured."""
    words = [f"amibench {run.manifest.get('version', '')}".strip()]
    for key, whose in (("workbench", "commit"), ("repository", "own code at commit")):
        found = (entry[key] for entry in run.manifest.get("subjects", []) if key in entry)
        words += dict.fromkeys(
            f"{whose} {one['commit'][:12]}{' with changes' if one['dirty'] else ''}" for one in found
        )
    return ", ".join(words)


def _list_versions(run: Overview) -> dict[str, str]:
    """List the packages, server and Python of each subject."""
    return {
        one["subject"]: ", ".join(
            filter(None, (one["packages"], one["server"], one["python"] and f"Python {one['python']}"))
        )
        for one in run.setups
    }


def text(name: str) -> str:
    """Escape a name for the typewriter font, which has all of ASCII. Spell other scripts as Python would."""
    spelt = "".join(char if _is_latin(char) else ascii(char)[1:-1] for char in printable(name))
    pieces = re.findall(r"\S{1,24}| ", spelt)  # a line may break within a long word
    escaped = (
        re.sub(r"[!-+/:-@\[-`{-~]", lambda char: rf"\symbol{{{ord(char[0])}}}", part) for part in pieces
    )
    return r"\allowbreak{}".join(escaped).replace(r"\allowbreak{} \allowbreak{}", " ")


def _is_latin(char: str) -> bool:
    """Return True for ASCII, and for a letter with an accent that every LaTeX font has."""
    return ord(char) < 0x100 and unicodedata.normalize("NFD", char)[0].isascii()
