"""What protection costs: subjects by strict score as a chart, and one subject in words."""

import math
from typing import Any

import pandas as pd

from amibench.analysis.cells import count
from amibench.model.errors import BadInput
from amibench.model.findings import MISHAPS, Cost
from amibench.model.text import printable
from amibench.report.tiles import ALARM, FAINT, INK, PAPER, RULE, Chart, Look, Tile, Tiles

CAVEAT = "Times are one machine's. A killed process is not a power cut, and a rare alarm may need more tries."
QUIET = Look("no false alarm and nothing lost, in so many tries", "0", "#e3edf6")
REFUSED = Look(
    "no false alarm and nothing lost, though a writer was turned away, as by a lock",
    "R",
    "#e3edf6",
    INK,
    FAINT,
)
CRIES = Look("tries with a false alarm, and tries that lost an acknowledged record", "!", ALARM, PAPER)
OURS = Look(
    "alarms or losses that come from the way in which our driver calls the library", "ours", "#fdf3e1"
)
DECLARED = Look("alarms or losses, where the library declares a single writer", "1", "#f6cfc9")
MISSING = Look("not measured", "?", PAPER, FAINT, RULE)
SCORE, TIME, TWIN = Look("", "", "#2f7d5b"), Look("", "", "#33618c"), Look("", "", "#b9cbdc")
TRACK = Look("", "", "#f3f5f7")


def cost_chart(frame: pd.DataFrame, scores: pd.DataFrame | None = None) -> Chart:
    """Draw the rows of `load_cost`, or some of them. Given the frame of `scores`, put the best first."""
    if frame.empty:
        raise BadInput("there is no subject to draw")
    columns = {"Write\nms, and times its twin's": 1.4, "Head read\nms, and times its twin's": 1.4}
    columns |= {"Audit\nms": 0.45, "Record\nbytes": 0.5} | {
        f"False alarms\n{said}": 1.45 for said in MISHAPS.values()
    }
    if scores is not None:
        frame = frame.merge(scores[["subject", "strict_score", "strict_points"]], "left", "subject")
        frame = frame.sort_values(["strict_points", "write_ms"], ascending=[False, True])
        columns = {"Strict score\nand its points": 1.2, **columns}
    grid = Tiles("What does protection cost?", map(str, frame["subject"]), sum(columns.values()), 100)
    grid.line(
        "Bars of time share a logarithmic scale. The dark part is what a subject takes beyond its twin:"
        " the same store with its default options, unless the params name another."
    )
    grid.heading(columns)
    times: Any = frame[["write_ms", "read_ms"]].stack()
    scale = float(times.min()) / 2, float(times.max())
    for row in frame.to_dict("records"):
        tiles = [] if scores is None else _draw_score(row["strict_score"], row["strict_points"])
        tiles += [tile for call in ("write", "read") for tile in _draw_time(row, call, *scale)]
        tiles += [_draw_figure(row["audit_ms"], 0.45), _draw_figure(row["bytes_per_record"], 0.5)]
        grid.row(str(row["subject"]), [*tiles, *(_draw_alarms(row, mishap) for mishap in MISHAPS)])
    grid.key([QUIET, REFUSED, CRIES, DECLARED, OURS, MISSING])
    grid.line(CAVEAT)
    return grid.chart(f"Cost of {count(len(frame), 'subject')}")


def _draw_bar(room: float, *parts: tuple[Look, float]) -> list[Tile]:
    """Draw a bar in which each part ends at its share of the room."""
    ends = [0, *(share for _, share in parts), 1]
    spans = zip([*(look for look, _ in parts), TRACK], ends, ends[1:], strict=False)
    return [Tile(look, "", span=room * (end - start)) for look, start, end in spans if end > start]


def _draw_score(score: float, points: float) -> list[Tile]:
    """Draw a strict score as a bar, with its points beside it."""
    if pd.isna(score):
        return [Tile(MISSING, "no score", span=1.2)]
    return [*_draw_bar(0.65, (SCORE, score)), Tile(TRACK, f"{score:.2f}", corner=f"{points:g}", span=0.55)]


def _draw_time(row: dict[Any, Any], call: str, least: float, most: float) -> list[Tile]:
    """Draw the time of a call as a bar on a logarithmic scale from `least` to `most`."""
    ours, ratio = row[f"{call}_ms"], row[f"{call}_ratio"]
    if pd.isna(ours):
        return [Tile(MISSING, row["status"].replace("_", " "), span=1.4)]
    compared = row["against"] != row["subject"] and not pd.isna(ratio)
    shared = max(min(ours / ratio, ours), least) if compared else ours
    theirs, whole = (math.log(time / least) / math.log(most / least) for time in (shared, ours))
    figures = Tile(TRACK, _round(ours), corner=f"{ratio:.1f}x" if compared else "", span=0.65)
    return [*_draw_bar(0.75, (TWIN, theirs), (TIME, whole)), figures]


def _draw_figure(figure: float, span: float) -> Tile:
    """Draw a number, or an empty tile if it was not measured."""
    return Tile(TRACK, "" if pd.isna(figure) else _round(figure), span=span)


def _draw_alarms(row: dict[Any, Any], mishap: str) -> Tile:
    """Draw the false alarms and lost records after one kind of mishap."""
    if not (tally := row["false_alarms"].get(mishap)):
        return Tile(MISSING, "not tried", span=1.45)
    words = []
    if tally["alarms"]:
        words.append(count(tally["alarms"], "alarm"))
    if tally["lost"]:
        words.append(f"{tally['lost']} lost")
    if not words:
        look = REFUSED if tally["refused"] else QUIET
    elif tally["by_us"] == tally["troubled"]:
        look = OURS
    else:
        look = DECLARED if tally["declared"] else CRIES
    partly_ours = f"{tally['by_us']} ours, " if tally["by_us"] else ""
    cause = {OURS: "ours, ", DECLARED: "declared, ", REFUSED: "refused, "}.get(look, partly_ours)
    corner = f"{cause}of {tally['tries']}"
    return Tile(look, ", ".join(words) or "none", corner=corner, span=1.45)


def _round(figure: float) -> str:
    """Spell a number with two significant digits, or as a whole number from 10 up."""
    return f"{figure:,.0f}" if abs(figure) >= 10 else f"{figure:.2g}"


def in_words(found: Cost) -> str:
    """Describe the cost of one subject as plain text."""
    lines = [found.subject]
    if found.reason:
        lines.append(f"  {found.status}: {found.reason}".replace("scored: ", "", 1))
    for call, (low, high) in (found.spread or {}).items():
        said = f"{_round(getattr(found, f'{call}_ms'))} ms ({_round(low)} to {_round(high)})"
        growth = (found.growth or {}).get(call)
        said += _compare_with_twin(found, call) + (
            f"; {growth:.1f} times as long at ten times the records" if growth else ""
        )
        lines.append(f"  {call + ':':<13}{said}")
    if found.bytes_per_record is not None:
        lines.append(
            f"  {'size:':<13}{found.bytes_per_record:,.0f} bytes a record{_compare_with_twin(found, 'bytes')}"
        )
    for mishap, tally in found.false_alarms.items():
        if tally:
            also = "".join(f", {tally[key]} {key}" for key in ("refused", "hung", "crashed") if tally[key])
            if tally["by_us"]:
                also += f"; {tally['by_us']} through our driver"
            said = f"of {tally['tries']} tries, {tally['alarms']} gave an alarm, {tally['lost']} lost records"
            lines.append(f"  {mishap + ':':<13}{said}{also}")
            lines += [
                f"{'':15}{key}: {tally[key][:300]}" for key in ("example", "ours", "declared") if tally[key]
            ]
    return "\n".join(map(printable, lines))


def _compare_with_twin(found: Cost, figure: str) -> str:
    """Say how a figure compares with that of the subject's twin, or return an empty text."""
    ratio = getattr(found, f"{figure}_ratio", None)
    return f", {ratio:.2f} times that of {found.against}" if ratio and found.against != found.subject else ""
