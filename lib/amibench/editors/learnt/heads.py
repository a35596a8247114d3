"""Learn and repair the values that follow from a store's records: pointers, counts and lists of ids."""

import re
from collections.abc import Iterator
from typing import Any

from amibench.editors.learnt.items import Item, drop_home, items
from amibench.editors.learnt.layout import Layout, check_names, mistake
from amibench.editors.learnt.naming import NAMED, is_name, labelled
from amibench.editors.tree import Path
from amibench.editors.values import is_time
from amibench.model import A, B
from amibench.storage.tables import Tables, content

# As in "count of A", "last id of B", "last seq + 1" and "every id of A". Without "of", of the whole store.
_RULE = re.compile(r"(?P<kind>count|last|every)( (?P<field>.+?))??(?P<next> \+ 1)?(?: of (?P<context>[AB]))?")
_COUNTS = re.compile(r"count|len|size|total|num|\.n$", re.IGNORECASE)
Owned = dict[str | None, list[Item]]  # each context's records, oldest first; under None, all of them


def outside(tables: Tables, layout: Layout) -> dict[str, tuple[Path, Any]]:
    """Return the path and the value of everything that is no part of a record, by name."""
    records = {item.at for item in items(tables, layout)}
    holders = {at[:-1] for at in records}

    def walk(value: Any, path: Path, name: str) -> Iterator[tuple[str, tuple[Path, Any]]]:
        if len(path) > 2 and path not in holders and _is_one_value(NAMED.inside(value)):
            yield name, (path, value)
            return
        for key, label, child in labelled(value):
            if (*path, key) not in records:
                yield from walk(child, (*path, key), f"{name}.{label}")

    return dict(found for name in content(tables) for found in walk(tables[name], (name,), name))


def _is_one_value(node: Any) -> bool:
    """Tell whether a node is a plain value, or a list of plain values such as ids."""
    if isinstance(node, list):
        return all(isinstance(item, int | float | str) for item in node)
    return not isinstance(node, dict)


def parsed(rule: Any) -> dict[str, Any]:
    """Split a rule such as "last id of A" into its `kind`, `field`, `next` and `context`."""
    if not (found := _RULE.fullmatch(str(rule))):
        raise mistake(f'head: {rule!r} is not like "count of A", "last id of A" or "every id of A"')
    return found.groupdict()


def due(rule: str, owned: Owned, stored: Any) -> Any:
    """Return what the rule demands, spelt like the stored value, or None if there is nothing to point at."""
    parts = parsed(rule)
    values = [item.fields.get(parts["field"]) for item in owned[parts["context"]]]
    if parts["kind"] == "every":
        return NAMED.with_fields(stored, {(): lambda listed: values})
    if parts["kind"] == "last" and not values:
        return stored if is_time(stored) else None
    value = len(values) if parts["kind"] == "count" else values[-1]
    if parts["next"] and isinstance(value, int):
        value += 1
    return str(value) if isinstance(stored, str) and isinstance(value, int) else value


def mend(tables: Tables, layout: Layout, owned: Owned) -> None:
    """Give each value in the layout's `head` what its rule demands, in place."""
    for name, rule in layout.head.items():
        path, stored = outside(tables, layout).get(name, ((), None))
        value = due(rule, owned, stored) if path else stored
        if value is None and path and layout.tidy and parsed(rule)["context"]:
            drop_home(tables, path)
        elif value != stored:
            NAMED.set_fields(tables, {path: value})


def readings(
    states: list[Tables], owned: list[Owned], layout: Layout, declared: dict[str, Any]
) -> list[dict[str, str]]:
    """Return three candidates for the layout's `head`: the likeliest rules, the least likely, and none."""
    seen = [outside(state, layout) for state in states]
    check_names(declared, ["head"], seen[-1])
    for rule in declared.get("head", {}).values():
        check_names({"head": parsed(rule)["field"]}, ["head"], owned[-1][A][-1].fields)
    # SQLite's counter for another table can match the number of records only by chance.
    own = layout.table.replace(":", ":sqlite_sequence.") + ".seq"
    fitting = {
        n: rules
        for n, rules in _find_fitting_rules(seen, owned).items()
        if n == own or ":sqlite_sequence." not in n
    }
    return [*({name: rules[end] for name, rules in fitting.items()} for end in (0, -1)), {}]


def _find_fitting_rules(seen: list[dict[str, tuple[Path, Any]]], owned: list[Owned]) -> dict[str, list[str]]:
    """Return the rules that each changing value has obeyed in every state, the likeliest first."""
    found = {}
    for name, (_, last) in seen[-1].items():
        held = [(values[name][1], then) for values, then in zip(seen, owned, strict=True) if name in values]
        # When a context is seeded in one call, its own pointer is seen with only one value.
        own = len(seen) == 2 and any(map(is_name, name.split(".")))
        if not own and all(stored == last for stored, _ in held):
            continue
        fitting = [
            rule
            for rule in _list_rules(owned[-1][A], last)
            if all(
                due(rule, then, stored) == stored for stored, then in held if then[parsed(rule)["context"]]
            )
        ]
        if fitting and last is not None:
            found[name] = fitting[::-1] if _COUNTS.search(name) else fitting
    return found


def _list_rules(samples: list[Item], stored: Any) -> Iterator[str]:
    """Yield every rule that could explain a stored value of this type."""
    fields = [n for n in samples[-1].fields if len({str(s.fields.get(n)) for s in samples}) == len(samples)]
    if isinstance(NAMED.inside(stored), list):
        kinds = [f"every {name}" for name in fields]
    else:
        steps = ("", " + 1") if str(stored).isdigit() else ("",)
        kinds = [kind + step for kind in (*(f"last {name}" for name in fields), "count") for step in steps]
    return (kind + scope for kind in kinds for scope in (f" of {A}", f" of {B}", ""))
