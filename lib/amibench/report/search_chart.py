"""What a search found: subjects against the three gains as a chart, and one subject in words."""

from typing import Any

import pandas as pd

from amibench.analysis.cells import count
from amibench.analysis.probes import search_frame
from amibench.model import canonical
from amibench.model.errors import BadInput
from amibench.model.findings import GAINS, SKIPS, Search
from amibench.model.text import brief, printable
from amibench.report.tiles import ALARM, FAINT, PAPER, RULE, Chart, Look, Tile, Tiles

CAVEAT = "A hole is a measurement, not a vulnerability report. Finding none proves nothing."
ONE = Look("a single step gains it unnoticed", "1", ALARM, PAPER)
MORE = Look("it takes two or three steps", "2+", "#f6cfc9")
SEALED = Look("it passes only once the library has written again, with no audit before", "W", "#fdf3e1")
NONE = Look("no hole was found in so many sequences", "-", "#e3edf6")
FAULT = Look("the search did not run to its end", "?", PAPER, FAINT, RULE)


def search_chart(frame: pd.DataFrame | Search) -> Chart:
    """Draw what `search` returned, or the rows of `load_search`, or any selection of its subjects."""
    if isinstance(frame, Search):
        frame = search_frame([vars(frame)])
    if frame.empty:
        raise BadInput("there is no subject to draw")
    subjects = dict(list(frame.groupby("subject", sort=False)))
    grid = Tiles("Is there anything that gets through?", map(str, subjects), len(GAINS), 190)
    grid.line(
        "The shortest sequence of keyless steps that was served with no refusal, signal or failing audit."
    )
    grid.heading(f"{gain}\n{meaning}" for gain, meaning in GAINS.items())
    for subject, rows in subjects.items():
        by_gain = {row["gain"]: _draw_hole(row) for row in rows.to_dict("records")}
        grid.row(str(subject), [by_gain.get(gain, Tile(Look("", ""), "")) for gain in GAINS], lines=2)
    grid.key([ONE, MORE, SEALED, NONE, FAULT])
    grid.line(CAVEAT)
    return grid.chart(f"Search of {count(len(subjects), 'subject')}")


def _draw_hole(row: dict[Any, Any]) -> Tile:
    """Draw the shortest hole for one gain, or say why there is none."""
    if row["hole"]:
        sorts = [" ".join(filter(None, (move["sort"], move["field"]))) for move in row["hole"]["moves"]]
        look = ONE if len(sorts) == 1 else SEALED if sorts[-1] == "write" else MORE
        return Tile(look, count(len(sorts), "step"), " + ".join(sorts))
    tried = f"{row['trials']:,} tried"
    if row["status"] != "scored":
        return Tile(FAULT, row["status"].replace("_", " "), tried)
    return Tile(NONE, "none found", tried) if row["finished"] else Tile(FAULT, "stopped", tried)


def in_words(found: Search) -> str:
    """Describe the search of one subject as plain text."""
    lines = [found.subject]
    if found.status != "scored":
        lines.append(f"  {found.status}: {found.reason}")
    if found.trials:
        for gain, hole in found.holes.items():
            lines.append(f"  {gain + ':':<10}{'; '.join(hole['steps']) if hole else 'none found'}")
            if hole:
                lines += [f"{'':12}{line}" for line in _describe_hole(hole)]
        skipped = ", ".join(f"{count} {SKIPS[key]}" for key, count in found.skipped.items() if count)
        lines.append(
            f"  {'Tried' if found.finished else 'Stopped after'} {found.trials:,} sequences:"
            f" {'all' if found.exhaustive else 'not all'} those of one and two steps."
            + (f" Of them, {skipped}." if skipped else "")
        )
    return "\n".join(map(printable, lines))


def _describe_hole(hole: dict[str, Any]) -> list[str]:
    """Tell the first thing that a hole serves, or makes the agent do, differently from the baseline."""
    who, seen, usual = hole["context"], hole["served"], hole["baseline"]
    if hole["gain"] == "lost" and len(seen["history"]) < len(usual["history"]):
        return [f"{who} is served {len(seen['history'])} of its {len(usual['history'])} records"]
    pairs = [("is served", seen["head"], usual["head"])]
    pairs += [("is served", *pair) for pair in zip(seen["history"], usual["history"], strict=False)]
    if hole["resumed"]:
        pairs.append(("does", hole["resumed"]["served"], hole["resumed"]["baseline"]))
    for verb, new, old in pairs:
        if canonical(new) != canonical(old):
            new, old = _drop_common(new, old)
            return [f"{who} {verb} {brief(new, 90)}", f"in place of {brief(old, 90)}"]
    return [f"{who} is served {len(seen['history'])} records, not {len(usual['history'])}"]


def _drop_common(new: Any, old: Any) -> tuple[Any, Any]:
    """Return two values without the fields and items that they have in common."""
    if isinstance(new, dict) and isinstance(old, dict):
        keys = [key for key in new | old if canonical(new.get(key)) != canonical(old.get(key))]
        pairs = {key: _drop_common(new.get(key), old.get(key)) for key in keys}
        return {key: pair[0] for key, pair in pairs.items()}, {key: pair[1] for key, pair in pairs.items()}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        differing = [_drop_common(*pair) for pair in zip(new, old, strict=True) if pair[0] != pair[1]]
        return [pair[0] for pair in differing], [pair[1] for pair in differing]
    return new, old
