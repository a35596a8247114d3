"""Watch the library write, and find where it puts the records."""

import secrets
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from amibench.editors.learnt.heads import Owned
from amibench.editors.learnt.items import Item, is_record, neighbourhood, tables_of
from amibench.editors.learnt.layout import Layout, check_names
from amibench.editors.learnt.naming import NAMED, is_name
from amibench.editors.learnt.view import OpenFolder
from amibench.editors.tree import Path
from amibench.editors.values import is_time, says
from amibench.model import A, B
from amibench.model.errors import NotApplicable, Unavailable
from amibench.runtime.workers.adding import marked
from amibench.storage.formats import unread
from amibench.storage.tables import Tables, content

# Interleaved and unequal, so that what counts for one context differs from what counts for all.
# B first and A last, as in a seeding.
WRITERS = (B, A, B, B, A, A, A)
# The write at index LONG has PADDING more random bytes. A field that grows with it is the ciphertext.
LONG, PADDING = 2, 48


class WrittenText(NamedTuple):
    """One text that the library was asked to store."""

    context: str
    text: str
    state: int  # the index of the first state that holds it


class Trace(NamedTuple):
    """What the library was asked to write, and the states that the store went through."""

    written: list[WrittenText]
    states: list[Tables]  # the raw store after each write

    @property
    def one_by_one(self) -> bool:
        """Tell whether the store was observed after every single write."""
        return len(self.states) == len(self.written)

    @property
    def contexts(self) -> list[str]:
        """List the context of each write, in order."""
        return [write.context for write in self.written]

    def owned(self, samples: list[Item]) -> list[Owned]:
        """List the records that each state holds, by context. `samples` has the item of each write."""
        pairs = list(zip(samples, self.written, strict=True))
        return [
            {who: [s for s, w in pairs if w.state <= n and who in (None, w.context)] for who in (A, B, None)}
            for n in range(len(self.states))
        ]

    def texts(self, context: str) -> list[str]:
        """List the texts that were written for a context, oldest first."""
        return [write.text for write in self.written if write.context == context]


def watch(lab: Any, storage: OpenFolder, word: str) -> Trace:
    """Have the library write to an empty store, and record the raw store after each write.

    A driver without `add` seeds whole contexts instead. A record is then known by its longest text that
    contains `word`.
    """
    written, states = [], []
    lab.reset()
    try:
        for state, context in enumerate(WRITERS):
            padding = secrets.token_hex(PADDING) if state == LONG else ""
            written.append(
                WrittenText(context, marked(context, WRITERS[: state + 1].count(context), padding), state)
            )
            lab.add(context, written[-1].text)
            states.append(storage.unopened())
    except NotApplicable:
        written = []
        for state, context in enumerate((B, A)):
            lab.seed(context)
            texts = [_find_text(record, word) for record in lab.read(context).served.get("history", [])]
            written += [WrittenText(context, text, state) for text in texts if text]
            states.append(storage.unopened())
    storage.like = storage.view(states[-1])
    return Trace(written, list(map(storage.view, states)))


def _find_text(record: Any, word: str) -> str:
    """Return the longest text in a served record that contains `word`."""
    texts = (value for _, value in NAMED.fields(record) if isinstance(value, str) and word in value)
    return max(texts, key=len, default="")


def record_tables(trace: Trace, declared: dict[str, Any]) -> list[tuple[Layout, list[Item]]]:
    """List each place that has one item for each write, with those items in the order of writing."""
    tables = trace.states[-1]
    origins = _locate_texts(trace)
    found: dict[str, tuple[Layout, list[Item]]] = {}
    places = list(dict.fromkeys(_list_places(tables, origins)))
    if "table" in declared:
        if not tables_of(tables, Layout(declared["table"])):
            check_names(declared, ["table"], content(tables))
        withins = [declared["within"]] if "within" in declared else [within for _, within in places]
        places = [(declared["table"], within) for within in withins] + places
    for table, within in places:
        new = not any(fnmatchcase(samples[0].at[0], table) for _, samples in found.values())
        if new and (candidate := _try_place(tables, Layout(table, within), origins, trace)):
            found[table] = candidate
    if declared.get("table", next(iter(found), None)) not in found:
        raise Unavailable(_explain_no_records(tables))
    return list(found.values())


def _explain_no_records(tables: Tables) -> str:
    """Explain why no records were found, and what the user can do."""
    if not tables:
        return "the library wrote nothing in site.folder: have the driver open its store there"
    for name, form in unread(tables).items():
        return f"no records can be told apart in {name} ({form}): that format needs an editor.py"
    names = ", ".join(list(content(tables))[:5])
    return (
        f"no row, line, list item or file holds just one record in {names}: "
        "declare `table` and `within` under [layout], or write an editor.py"
    )


def _locate_texts(trace: Trace) -> dict[Path, int]:
    """Map each path that holds a written text to the number of its write.

    Where the texts are encrypted, the long values that each write added stand for them.
    """
    final = [(path, value) for path, value in NAMED.fields(content(trace.states[-1])) if path]
    written = list(enumerate(trace.written))
    origins = {path: n for path, value in final for n, write in written if says(value, write.text)}
    if len(set(origins.values())) == len(written) or not trace.one_by_one:
        return origins
    held = [[value for _, value in NAMED.fields(state)] for state in trace.states]
    origin = {path: next(n for n, values in enumerate(held) if value in values) for path, value in final}
    size = {path: len(value) for path, value in final if isinstance(value, str | bytes)}
    return {path: origin[path] for path in size if size[path] >= len(trace.written[origin[path]].text)}


def _list_places(tables: Tables, origins: dict[Path, int]) -> Iterator[tuple[str, str]]:
    """Yield each candidate `table` and `within`: the lists and maps around the texts, outermost first."""
    names = list(dict.fromkeys(path[0] for path in origins))
    for name in names:
        paths = [path[2:] for path in origins if path[0] == name]
        family = [other for other in names if _classify_file(other) == _classify_file(name)]
        writes_here = {origin for path, origin in origins.items() if path[0] == name}
        has_every_write = len(writes_here) == len(set(origins.values()))
        table = name if has_every_write else _build_pattern(family, _classify_file(name)[1])
        for path in paths:
            for depth in range(len(path) + 1):
                steps = [
                    str(key) if _is_format_key(key, n, paths, depth) else "*"
                    for n, key in enumerate(path[:depth])
                ]
                yield table, ".".join([*steps[:-1], "*"]) if steps else ""


def _is_format_key(key: Any, position: int, paths: list[Path], depth: int) -> bool:
    """Tell whether a key is part of the format, and not a position or a context's name."""
    others = {path[position] for path in paths if len(path) > depth}
    return isinstance(key, str) and not is_name(key) and (len(others) == 1 or key.isalpha())


def _classify_file(name: str) -> tuple[int, str]:
    """Return a file's depth and its suffix, which the files of one family share."""
    return name.count("/"), "" if ":" in name else PurePosixPath(name).suffix


def _build_pattern(names: list[str], ending: str) -> str:
    """Return a pattern with `*` that matches all these file names."""
    columns = list(zip(*(name.split("/") for name in names), strict=True))
    steps = [column[0] if len(set(column)) == 1 else "*" for column in columns]
    return "/".join(steps) + (ending if steps[-1] == "*" else "")


def _try_place(
    tables: Tables, layout: Layout, origins: dict[Path, int], trace: Trace
) -> tuple[Layout, list[Item]] | None:
    """Complete the layout and return it with each write's item, or None unless each write has just one."""
    around = neighbourhood(tables, layout)
    # An item that repeats earlier texts belongs to the last of them.
    origin = [
        max((n for path, n in origins.items() if path[: len(i.at)] == i.at), default=-1) for i in around
    ]
    if sorted(n for n in origin if n >= 0) != list(range(len(trace.written))):
        return None
    samples = [around[origin.index(n)] for n in range(len(trace.written))]
    shared = [name for name in samples[-1].fields if all(name in sample.fields for sample in samples)]
    text = [name for name in shared if _is_text([sample.fields[name] for sample in samples], trace)]
    if not text:
        return None
    layout = replace(layout, text=text)
    others = [item for item, n in zip(around, origin, strict=True) if n < 0]
    alike = [item for item in others if is_record(item, layout)]
    if alike:  # other items would pass for records, so look for a value that only the records have
        for name, value in samples[0].fields.items():
            having = [item for item in samples + alike if item.fields.get(name) == value]
            if having == samples and isinstance(value, str | int) and not is_time(value):
                layout = replace(layout, only={name: value})
    return replace(layout, separator=_find_separator(tables, samples)), samples


def _is_text(values: list[Any], trace: Trace) -> bool:
    """Tell whether these values hold the written texts: readably, or as ciphertext that grows with them."""
    if all(says(value, write.text) for value, write in zip(values, trace.written, strict=True)):
        return True
    sizes = [len(value) if isinstance(value, str | bytes) else 0 for value in values]
    return sizes.pop(LONG) >= max(sizes) + PADDING / 2


def _find_separator(tables: Tables, samples: list[Item]) -> list[str]:
    """Return the lines that stand between any two records of a text file."""
    table = samples[-1].at[0]
    rows = sorted({item.at[1] for item in samples if item.at[0] == table})
    gaps = [tables[table][first + 1 : second] for first, second in pairwise(rows)]
    lines = gaps and all(gap == gaps[0] for gap in gaps) and all(list(row) == ["text"] for row in gaps[0])
    return [row["text"] for row in gaps[0]] if lines else []
