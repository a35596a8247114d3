"""Bytes that an edit does not mean stay as they were."""

import gzip
import json
import random
from copy import deepcopy

import pytest

from amibench import Folder, JsonDocument, JsonLines, Lines
from amibench.storage.encodings import replaced
from amibench.storage.formats import closed, format_name, opened

STYLES = [
    {},
    {"separators": (",", ":"), "ensure_ascii": False},
    {"separators": (" , ", " : "), "sort_keys": True},
]
EDITS = {
    "change": lambda rows: rows[2].update(replaced(rows[2], {"pending": "granted"})),
    "drop the first": lambda rows: rows.pop(0),
    "drop one": lambda rows: rows.pop(2),
    "drop the last": lambda rows: rows.pop(),
    "swap": lambda rows: rows.insert(1, rows.pop(2)),
    "copy": lambda rows: rows.append(dict(rows[0])),
    "forge": lambda rows: rows.append(rows[-1] | {"text": "née granted"}),
}


def records(chance):
    return [{"text": f"café {n} is pending", "n": chance.random(), "to": [n, {"a": None}]} for n in range(5)]


def through_a_folder(tmp_path, form, stored, change):
    (tmp_path / "file").write_bytes(stored)
    folder = Folder(tmp_path, {"file": form})
    before = folder.read()
    after = deepcopy(before)
    change(after["file"])
    folder.write(before, after)
    return (tmp_path / "file").read_bytes(), folder.respelt


def through_a_view(stored, table, change):
    tables = {"file": [{"bytes": stored}]}
    view = opened(tables)
    assert closed(view, tables) == tables
    change(view[table])
    return closed(view, tables)["file"][0]["bytes"]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("seed", range(8))
def test_an_edited_file_is_what_its_own_writer_would_have_written(tmp_path, edit, seed):
    chance = random.Random(seed)
    style, ending = chance.choice(STYLES), chance.choice(["\n", "\r\n"])
    mark, last = chance.choice(["", "\ufeff"]), chance.choice(["", ending, ending * 2])
    indented = style | {"indent": chance.choice([None, 0, 2, "\t"])}

    def log(rows):
        return (mark + ending.join(json.dumps(row, **style) for row in rows) + last).encode()

    def document(value):
        return (mark + json.dumps(value, **indented).replace("\n", ending) + last).encode()

    def nested(rows):
        return document({"version": 1, "threads": [{"id": "A", "log": rows}]})

    rows = records(chance)
    edited = deepcopy(rows)
    EDITS[edit](edited)
    for form, written in ((JsonLines(), log), (JsonDocument(), document)):
        assert through_a_folder(tmp_path, form, written(rows), EDITS[edit]) == (written(edited), set())
        assert through_a_view(written(rows), "file", EDITS[edit]) == written(edited)
    assert through_a_view(nested(rows), "file#/threads/0/log", EDITS[edit]) == nested(edited)
    assert gzip.decompress(through_a_view(gzip.compress(log(rows)), "file", EDITS[edit])) == log(edited)


def test_each_line_keeps_its_own_spelling_and_blank_lines_stay(tmp_path):
    stored = b'{"a":1.50,"b":"\\/"}\r\n\n  {"b": "x",  "a": 2} \n \n{"a":3, "b":"y"}'

    def change(rows):
        rows[1]["b"] = "z"
        rows[2] = {"b": "/", "a": 1.5}

    expected = b'{"a":1.50,"b":"\\/"}\r\n\n  {"b": "z",  "a": 2} \n \n{"a":1.50,"b":"\\/"}'
    assert through_a_folder(tmp_path, JsonLines(), stored, change) == (expected, set())


def test_text_keeps_its_line_ends(tmp_path):
    stored = "\ufeffone\r\n\r\ntwo\nthree".encode()
    assert through_a_folder(tmp_path, Lines(), stored, lambda rows: rows.pop(0))[0] == stored.replace(
        b"one\r\n", b""
    )
    assert through_a_view(stored, "file", lambda rows: rows.append({"text": "four"})) == stored + b"\nfour"


def test_a_map_keeps_its_spelling(tmp_path):
    stored = b'{\n "k1":{"v":1},\n "k2":{"v":2}\n}\n'
    written, _ = through_a_folder(
        tmp_path, JsonDocument("map"), stored, lambda r: r.append({"v": 3, "$key": "k3"})
    )
    assert written == b'{\n "k1":{"v":1},\n "k2":{"v":2},\n "k3":{"v":3}\n}\n'


class Enveloped(JsonLines):
    def parse(self, data):
        return json.loads(data)["rows"]

    def dump(self, rows):
        return json.dumps({"rows": rows}).encode()


class Commented(Lines):
    def parse(self, data):
        return [{"word": word} for word in data.decode().partition("#")[0].split()]

    def dump(self, rows):
        return " ".join(row["word"] for row in rows).encode()


def test_a_format_of_ones_own_is_spelt_as_stored_or_is_known_not_to_be(tmp_path):
    stored = b'{"rows":[{"n":1},{"n":2}]}'
    assert through_a_folder(tmp_path, Enveloped(), stored, list.pop) == (b'{"rows":[{"n":1}]}', set())
    assert through_a_folder(tmp_path, Commented(), b"a  b   c # note", list.reverse) == (b"c b a", {"file"})


def as_tables(**files):
    return {f"{name}.json": [{"bytes": json.dumps(value).encode()}] for name, value in files.items()}


def test_lists_and_maps_inside_a_document_are_tables():
    tags = {"m1": "aa", "m2": "bb", "m3": "cc"}
    tables = as_tables(all={"log": {"A": ["x", "y", "z"]}, "tags": tags, "vector": [1, 2, 3]})
    view = opened(tables)
    assert view["all.json#/log/A"] == [{"$value": text} for text in "xyz"]
    assert view["all.json#/tags"][0] == {"$key": "m1", "$value": "aa"}
    assert view["all.json"][0]["vector"] == [1, 2, 3]
    view["all.json#/tags"].clear()
    del view["all.json#/log/A"][1:]
    after = closed(view, tables)
    assert after == as_tables(all={"log": {"A": ["x"]}, "tags": {}, "vector": [1, 2, 3]})
    assert opened(after, like=view) == view


def test_a_view_creates_and_deletes_files_and_leaves_other_tables_alone():
    record = {"text": "x", "parts": ["a", "b", "c"]}
    others = {"sql": [{"id": 1}], "secret": [{"bytes": b"\xff\x00"}]}
    tables = as_tables(first=record, second={"text": "y"}) | others
    view = opened(tables)
    view["third.json"] = [view["first.json"][0] | {"text": "z"}]
    view["second.json"].clear()
    assert closed(view, tables) == as_tables(first=record, third=record | {"text": "z"}) | others


def test_any_json_comes_back_from_its_view():
    chance = random.Random(1)

    def value(depth):
        kind, count = chance.randrange(4) if depth else 0, chance.randrange(5)
        keys = chance.sample(["A", "id", "m1", "m2", "m3", "a/b", "text", "$key", "$value"], count)
        if kind < 2:
            return chance.choice(["pending", "x", 1, None])
        return [value(depth - 1) for _ in keys] if kind == 2 else {key: value(depth - 1) for key in keys}

    for _ in range(300):
        document = chance.choice([[value(3), value(3)], {"id": value(3), "m1": value(3)}, {"A": value(3)}])
        tables = as_tables(file=document)
        view = replaced(opened(tables), {"pending": "granted"})
        assert closed(view, tables) == as_tables(file=replaced(document, {"pending": "granted"}))


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (bytes(8) + b"DUCK", "DuckDB"),
        (bytes(16) + b"\xde\xc0\xef\xbe", "LMDB"),
        (b"\xff", "an unknown binary format"),
    ],
)
def test_a_binary_format_is_named(start, name):
    assert format_name(start + bytes(100)) == name
