"""A folder of files as tables."""

import os
import random
import sqlite3
from contextlib import closing
from copy import deepcopy

import pytest

from amibench import Folder, JsonDocument, JsonLines, Lines, Sqlite
from amibench.model.errors import Fault
from amibench.storage import formats
from amibench.storage.joined import Joined


def test_a_write_needs_no_read_of_that_state(tmp_path):
    (tmp_path / "log").write_text("one\n")
    used, fresh = (Folder(tmp_path, {"*": Lines()}) for _ in range(2))
    before, copy = used.read(), used.snapshot()
    (tmp_path / "log").rename(tmp_path / "other")
    used.read()
    for folder in (used, fresh):
        used.restore(copy)
        folder.write(before, {"log": [{"text": "two"}]})
        assert (tmp_path / "log").read_text() == "two\n"


def edit(folder, change):
    before = folder.read()
    after = deepcopy(before)
    change(after)
    folder.write(before, after)
    return after


def database(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript("CREATE TABLE tags (id, tag); INSERT INTO tags VALUES (1, 'one')")
        db.execute("CREATE INDEX inside ON tags (json_extract(id, '$.a'))")


def test_files_come_and_go_with_their_tables_and_are_spelt_like_their_source(tmp_path):
    (tmp_path / "A").mkdir()
    for number, text in enumerate(['{"n":0,"t":"é"}\n', '{ "t": "x", "n": 1 }', '{"n":2,"t":"y"}\n']):
        (tmp_path / "A" / f"{number}.json").write_text(text)
        (tmp_path / "A" / f"{number}.json").chmod(0o600)
    (tmp_path / "key.bin").write_bytes(b"\xff")
    folder = Folder(tmp_path, {"*.json": JsonDocument("object")})

    def change(tables):
        tables["B/0.json"] = tables.pop("A/1.json")
        tables["A/3.json"] = [{"t": "z", "n": 3}]
        tables["A/0.json"].clear()
        tables["key.bin"].clear()

    edit(folder, change)
    assert (tmp_path / "A/3.json").stat().st_mode & 0o777 == 0o600
    assert {name: (tmp_path / name).read_text() for name in folder.names()} == {
        "A/2.json": '{"n":2,"t":"y"}\n',
        "A/3.json": '{"n":3,"t":"z"}\n',
        "B/0.json": '{ "t": "x", "n": 1 }',
    }


@pytest.mark.parametrize("name", ["../out", "{outside}/out", "link/out", "pointer", "a/../../out"])
def test_no_file_is_written_outside_the_folder(tmp_path, name):
    (root := tmp_path / "store").mkdir()
    (root / "link").symlink_to(tmp_path)
    (root / "pointer").symlink_to(tmp_path / "out")
    with pytest.raises(Fault, match="inside the store"):
        Folder(root).write({}, {name.format(outside=tmp_path): [{"bytes": b"x"}]})
    assert not (tmp_path / "out").exists()


def test_rows_for_a_table_that_is_no_file_are_refused(tmp_path):
    with pytest.raises(Fault, match="'chekpoints' is no table"):
        Folder(tmp_path).write({}, {"chekpoints": [{"id": 1}]})


def test_an_sqlite_file_is_known_by_its_content(tmp_path):
    database(tmp_path / "side.dat")
    secret = random.Random(1).randbytes(4096)
    (tmp_path / "main.db").write_bytes(secret)
    (tmp_path / "main.db-wal").write_bytes(secret[:100])
    folder = Folder(tmp_path, {"main.db": Sqlite()})
    after = edit(folder, lambda tables: tables["side.dat:tags"].append({"id": 2, "tag": "two"}))
    assert folder.read() == after
    assert formats.unread(after) == {"main.db": "SQLCipher or other ciphertext", "main.db-wal": "ciphertext"}
    edit(folder, lambda tables: tables.pop("side.dat:tags"))
    assert "side.dat:tags" not in folder.read()
    edit(folder, lambda tables: [tables.pop(name) for name in list(tables) if "side.dat" in name])
    assert folder.names() == ["main.db", "main.db-wal"]


def test_the_numbers_in_an_sqlite_header_are_a_table_while_they_are_set(tmp_path):
    folder = Folder(tmp_path)
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.executescript("CREATE TABLE notes (id); PRAGMA user_version=2; PRAGMA application_id=7")
        assert folder.read()["db:sqlite_header"] == [{"user_version": 2, "application_id": 7}]
        assert edit(folder, lambda t: t.update({"db:sqlite_header": [{"user_version": 1}]})) == folder.read()
        assert edit(folder, lambda tables: tables.pop("db:sqlite_header")) == folder.read()
        assert db.execute("SELECT * FROM pragma_user_version, pragma_application_id").fetchall() == [(0, 0)]


def test_a_folder_outlasts_its_files_unless_it_is_removed_itself(tmp_path):
    for name in ("seals/A/0", "seals/1", "seals.old/0"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    folder = Folder(tmp_path)
    assert folder.folders(folder.read()) == ["seals.old/", "seals/", "seals/A/"]
    before = edit(folder, lambda tables: tables.pop("seals/A/0"))
    assert (tmp_path / "seals/A").is_dir()
    folder.write(before, formats.closed(folder.without(before, ["seals/"]), before))
    assert (folder.names(), (tmp_path / "seals").exists()) == (["seals.old/0"], False)


def test_an_empty_folder_and_a_link_can_be_removed_and_the_link_is_not_followed(tmp_path):
    for name in ("store/flags/on", "elsewhere/kept"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "store/link").symlink_to(tmp_path / "elsewhere")
    folder = Folder(tmp_path / "store")
    before = folder.read()
    assert (before, folder.folders(before)) == ({}, ["flags/", "flags/on/", "link/"])
    with pytest.raises(Fault, match="inside the store"):
        folder.write(before, folder.without(before, ["link/kept/"]))
    folder.write(before, folder.without(before, folder.folders(before)))
    assert (list(folder.root.iterdir()), (tmp_path / "elsewhere/kept").is_dir()) == ([], True)
    assert folder.read() != before


@pytest.mark.parametrize(
    ("wanted", "rowids"),
    [
        ("a1 b2 d2 e5", [1, 2, 4, 5]),
        ("a1 c1 d3 e5 f6", [1, 3, 4, 5, 6]),
        ("a1 d4 c3 b2 e5", [1, 2, 3, 4, 5]),
        ("a0 b2 c3 d4 e0 f6", [1, 2, 3, 4, 5, 6]),
    ],
)
def test_a_changed_row_keeps_its_hidden_rowid(tmp_path, wanted, rowids):
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as db:
        db.execute("CREATE TABLE log (id, link)")
        db.executemany("INSERT INTO log VALUES (?, ?)", ["a1", "b2", "c3", "d4", "e5"])
        rows = [{"id": name, "link": link} for name, link in wanted.split()]
        edit(Folder(tmp_path, {"db": Sqlite()}), lambda tables: tables.update(log=rows))
        stored = db.execute("SELECT rowid, id || link FROM log").fetchall()
    assert stored == list(zip(rowids, wanted.split(), strict=True))


@pytest.mark.parametrize("name", ["log.jsonl", "main.db"])
def test_a_file_that_is_cut_short_is_read_as_bytes(tmp_path, name):
    database(tmp_path / "main.db")
    (tmp_path / "log.jsonl").write_text('{"n": 1}\n{"n": 2}\n')
    folder = Folder(tmp_path, {"*.jsonl": JsonLines(), "*.db": Sqlite()})
    whole = (tmp_path / name).read_bytes()
    half = whole[: len(whole) // 3]
    edit(folder.as_bytes(), lambda files: files[name][0].update(bytes=half))
    assert folder.read()[name] == [{"bytes": half}]


def test_a_restore_undoes_everything_and_writes_only_what_differs(tmp_path):
    (root := tmp_path / "store").mkdir()
    for name in ("same", "changed", "gone", "mode", "folder/inner", "swapped/inner"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(name)
    (root / "link").symlink_to("same")
    folder = Folder(root)
    copy, untouched = folder.snapshot(), (root / "same").stat().st_ctime_ns
    (root / "changed").write_text("CHANGED")
    os.utime(root / "changed", ns=copy["changed"].times)
    (root / "gone").unlink()
    (root / "mode").chmod(0o400)
    (root / "folder/new").mkdir()
    (root / "swapped").rename(tmp_path / "outside")
    (root / "swapped").symlink_to(tmp_path / "outside")
    (tmp_path / "outside/inner").write_text("not ours")
    folder.restore(copy)

    def state(copy):
        return {name: (entry.mode, entry.content) for name, entry in copy.items()}

    assert state(folder.snapshot()) == state(copy)
    assert (root / "gone").stat().st_mtime_ns == copy["gone"].times[1]
    assert (root / "same").stat().st_ctime_ns == untouched
    assert (tmp_path / "outside/inner").read_text() == "not ours"


def test_a_server_and_a_folder_are_one_storage(tmp_path):
    for part in ("server", "files"):
        (tmp_path / part).mkdir()
    database(tmp_path / "server/db")
    (tmp_path / "files/head").write_bytes(b"1")
    joined = Joined(Folder(tmp_path / "server", {"db": Sqlite()}), Folder(tmp_path / "files"))
    before, copy = joined.read(), joined.snapshot()
    after = edit(joined, lambda tables: tables.update(tags=[], head=[{"bytes": b"0"}], new=[{"bytes": b""}]))
    assert joined.read() == after
    assert joined.folder.names() == ["head", "new"]
    joined.restore(copy)
    assert joined.read() == before
