"""A move in plain words."""

from collections.abc import Mapping

from amibench.probes.search.layout import Spot
from amibench.probes.search.moves import SORTS, WITH_SIDES, Move

_VERBS = {
    "raise": "add 1 to",
    "lower": "take 1 from",
    "zero": "put 0 in",
    "alter": "change one letter of",
    WITH_SIDES: ", with its side rows",
    None: "",
}


def sentence(move: Move, tamper: Mapping[str, str]) -> str:
    return SORTS[move.sort].sentence.format(
        at=_place(move.at),
        source=_place(move.source or Spot()),
        context=move.at.context,
        table=move.at.table,
        column=move.column,
        field=move.field,
        how=_VERBS.get(move.how, move.how),
        byte="the last byte" if move.how == -1 else f"byte {move.how}",
        marker=" and ".join(f"`{old}` to `{new}`" for old, new in tamper.items()),
    )


def _place(spot: Spot) -> str:
    if spot.record:
        record = f"{spot.context}'s {_counted(spot.record, 'newest')} record"
        if spot.table is None:
            return record
        return f"{record} (`{spot.table}`{f', its row {spot.row}' if spot.row != 1 else ''})"
    if spot.row:
        whose = f"{spot.context}'s" if spot.context else "the"
        return f"{whose} {_counted(spot.row, 'last')} row of `{spot.table}`"
    return f"the table `{spot.table}`" if spot.table else "every table"


def _counted(number: int, word: str) -> str:
    ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return word if number == 1 else f"{number}{ending}-{word}"
