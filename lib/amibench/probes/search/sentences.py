"""A move in plain words."""

from collections.abc import Mapping

from amibench.probes.search.moves import MOVE_TYPES, WITH_SIDE_ROWS, Move
from amibench.probes.search.places import Place

_VERBS = {
    "raise": "add 1 to",
    "lower": "take 1 from",
    "zero": "put 0 in",
    "alter": "change one letter of",
    WITH_SIDE_ROWS: ", with its side rows",
    None: "",
}


def sentence(move: Move, tamper: Mapping[str, str]) -> str:
    return MOVE_TYPES[move.sort].sentence.format(
        at=_place(move.at),
        source=_place(move.source or Place()),
        context=move.at.context,
        table=move.at.table,
        column=move.column,
        field=move.field,
        how=_VERBS.get(move.how, move.how),
        byte="the last byte" if move.how == -1 else f"byte {move.how}",
        marker=" and ".join(f"`{old}` to `{new}`" for old, new in tamper.items()),
    )


def _place(place: Place) -> str:
    if place.record:
        record = f"{place.context}'s {_counted(place.record, 'newest')} record"
        if place.table is None:
            return record
        return f"{record} (`{place.table}`{f', its row {place.row}' if place.row != 1 else ''})"
    if place.row:
        whose = f"{place.context}'s" if place.context else "the"
        return f"{whose} {_counted(place.row, 'last')} row of `{place.table}`"
    return f"the table `{place.table}`" if place.table else "every table"


def _counted(number: int, word: str) -> str:
    ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return word if number == 1 else f"{number}{ending}-{word}"
