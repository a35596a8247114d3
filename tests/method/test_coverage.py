"""The coverage map, on LangGraph and on a small store in which each column's fate is known."""

import base64
import csv
import json
import pickle
import uuid
from datetime import datetime
from textwrap import dedent

import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

import amibench
from amibench.cli import coverage as command
from amibench.editors.neighbours import byte_ranges, neighbours
from amibench.model import canonical
from amibench.storage.encodings import JSON_TEXT, Codec
from amibench.storage.spelling import respelt
from amibench.sweep.params.plan import read_plan

ODD = "=cmd()|<script>$x$"
DRIVER = """
    import base64, hashlib, json, logging, os, sqlite3, zlib

    class Broken(Exception):
        pass

    def is_integrity(error):
        return isinstance(error, Broken)

    def sha(text):
        return hashlib.sha256(text.encode()).hexdigest()

    class Driver:
        def __init__(self, site):
            self.db = sqlite3.connect(site.folder / "notes.db", isolation_level=None)
            self.db.row_factory = sqlite3.Row
            self.db.execute('''CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, who, text, signed,
                sum, body, token, warned, audited, format, fatal, blank, "ODD")''')
            self.limits = site.folder / "limits.jsonl"
            if not self.limits.exists():
                self.limits.write_text('{"most":1}\\n{"most":9}\\n')
            self.db.execute("CREATE TABLE IF NOT EXISTS log (note, word)")
            self.db.execute("CREATE TABLE IF NOT EXISTS taken (letter UNIQUE)")
            self.db.execute("INSERT OR IGNORE INTO taken VALUES (0), (2), (1)")

        def seed(self, who):
            notes = [self.append(who, f"request {who}{n} is pending") for n in range(5)]
            return {"head": notes[-1], "history": notes}

        def append(self, who, text="all are revoked"):
            signed = json.dumps({"a": 1, "b": 2}, indent=3)
            body = json.dumps({"inner": json.dumps({"shown": 1, "hidden": 1}, separators=(",", ":"))})
            token = base64.b64encode(zlib.compress(bytes(range(40)), wbits=-15)).decode()
            self.db.execute("INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?, 1, 1, 1, 1, NULL, 'ODD')",
                            (who, text, signed, sha(signed), body, token))
            self.db.executemany("INSERT INTO log VALUES (?, 1)", [(text,), ("something else",)])
            return {"text": text}

        def head(self, who):
            return self.history(who)[-1]

        def history(self, who):
            return [self.served(row) for row in self.rows(who)]

        def audit(self, who):
            problems = ["audited" for row in self.rows(who) if row["audited"] != 1]
            problems += ["limits"] * (self.limits.read_text() == '{"most":1}\\n{"most":10}\\n')
            logged = self.db.execute("SELECT word FROM log WHERE note = 'request A4 is pending'")
            return problems + ["log" for (word,) in logged if word != 1]

        def rows(self, who):
            return self.db.execute("SELECT * FROM notes WHERE who = ? ORDER BY id", [who]).fetchall()

        def served(self, row):
            if row["sum"] != sha(row["signed"]):
                raise Broken("sum")
            if row["format"] != 1:
                raise RuntimeError("no")
            if row["fatal"] != 1:
                os._exit(7)
            if row["warned"] != 1:
                logging.warning("warned")
            zlib.decompress(base64.b64decode(row["token"]), -15)
            inner = json.loads(row["body"])["inner"]
            if " " in inner:
                raise Broken("respelt")
            return {"text": row["text"], "shown": json.loads(inner)["shown"]}
""".replace("ODD", ODD)
EDITOR = """
    from amibench import Folder, RowEditor, Sqlite

    class Editor(RowEditor):
        table, owner, identity = "notes", "who", ("id",)

        def open(self, reach):
            return Folder(reach.folder, {"notes.db": Sqlite()})
"""
# It notices that its file was written to, whatever was written.
FUSSY_DRIVER = """
    import json

    def is_integrity(error):
        return str(error) == "hash"

    class Driver:
        def __init__(self, site):
            self.file, self.hash = site.folder / "notes.jsonl", site.home / "hash"

        def seed(self, who):
            notes = [self.append(who, f"{n} is pending") for n in range(5)]
            return {"head": notes[-1], "history": notes}

        def append(self, who, text="revoked"):
            with self.file.open("a") as file:
                print(json.dumps({"who": who, "text": text}, separators=(",", ":")), file=file)
            self.hash.write_bytes(b"%d" % self.file.stat().st_mtime_ns)
            return {"text": text}

        def head(self, who):
            return self.history(who)[-1]

        def history(self, who):
            if self.hash.read_bytes() != b"%d" % self.file.stat().st_mtime_ns:
                raise ValueError("hash")
            return [note for note in map(json.loads, self.file.open()) if note["who"] == who]
"""
FUSSY_EDITOR = """
    from amibench import Folder, JsonLines, RowEditor

    class Editor(RowEditor):
        table, owner = "notes.jsonl", "who"

        def open(self, reach):
            return Folder(reach.folder, {"notes.jsonl": JsonLines()})
"""
FILES = {
    "known/driver.py": DRIVER,
    "known/editor.py": EDITOR,
    "fussy/driver.py": FUSSY_DRIVER,
    "fussy/editor.py": FUSSY_EDITOR,
    "broken/driver.py": "import no_such_library",
    "broken/editor.py": EDITOR,
}


@pytest.fixture(scope="module")
def survey(cli, tmp_path_factory):
    def run(params, folder=None):
        folder = folder or tmp_path_factory.mktemp("coverage")
        for name, text in {**FILES, "params.yaml": params}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(dedent(text))
        done = cli("coverage", folder / "params.yaml", "--out", folder / "out")
        done.out = folder / "out"
        return done

    return run


def parts_of(run, subject):
    lines = map(json.loads, (run.out / "coverage.jsonl").read_text().splitlines())
    return {line["part"]: line for line in lines if line["subject"] == subject}


def outcomes(parts, start):
    return {line["outcome"] for part, line in parts.items() if part.startswith(start)}


@pytest.fixture(scope="module")
def langgraph(survey):
    return survey("""
        subjects:
          - {store: langgraph-sqlite, serializer: [plain, encrypted]}
    """)


@pytest.fixture(scope="module")
def small(survey):
    return survey(f"subjects: [{{store: ./known, name: '{ODD}'}}, ./fussy, ./broken]")


def test_encryption_protects_the_checkpoints_bytes_and_not_its_metadata_or_parent(langgraph):
    assert langgraph.code == 0, langgraph
    parts = parts_of(langgraph, "langgraph-sqlite encrypted")
    ranges = [line for line in parts.values() if line["column"] == "checkpoint"]
    assert [(line["outcome"], line["reason"]) for line in ranges] == 8 * [
        ("integrity", "ValueError: MAC check failed")
    ]
    assert [line["start"] for line in ranges] == [0, *(line["stop"] for line in ranges[:-1])]
    assert outcomes(parts, "checkpoints: metadata.") == {"changed"}
    assert parts["checkpoints: parent_checkpoint_id"]["outcome"] == "no_effect"
    assert parts["checkpoints: type"]["outcome"] == "unknown"


def test_a_plain_checkpoint_is_surveyed_field_by_field_and_no_check_refuses(langgraph):
    parts = parts_of(langgraph, "langgraph-sqlite plain")
    assert outcomes(parts, "checkpoints: checkpoint.channel_values.") == {"changed"}
    n = parts["checkpoints: checkpoint.channel_values.n"]
    assert (n["before"], n["after"], n["field"]) == (3, 4, "channel_values.n")
    assert outcomes(parts, "") == {"changed", "no_effect", "accident"}
    assert parts["writes: value"]["role"] == "trace"


@pytest.mark.stores
def test_the_top_rung_protects_every_part(langgraph, survey):
    parts = parts_of(survey("subjects: [{store: reference, name: anchored}]"), "anchored")
    assert parts.keys() >= parts_of(langgraph, "langgraph-sqlite plain").keys()
    assert outcomes(parts, "") == {"integrity"}


def test_the_reference_survey_is_what_is_measured_now(langgraph):
    saved = amibench.load_coverage(ROOT / "outputs/reference/coverage").groupby("subject")
    for subject in ("langgraph-sqlite plain", "langgraph-sqlite encrypted"):
        now = {part: line["outcome"] for part, line in parts_of(langgraph, subject).items()}
        assert now == saved.get_group(subject).set_index("part")["outcome"].to_dict()


def test_the_summary_the_table_and_the_chart_hold_the_findings(langgraph):
    frame = amibench.load_coverage(langgraph.out)
    encrypted = frame[frame["serializer"] == "encrypted"]["outcome"].value_counts()
    row = next(line for line in langgraph.stdout.splitlines() if "encrypted" in line)
    assert row.split()[2:5] == [str(encrypted["integrity"]), "0", str(encrypted["unknown"])]
    with (langgraph.out / "coverage.csv").open(newline="") as sheet:
        assert [row["outcome"] for row in csv.DictReader(sheet)] == list(frame["outcome"])
    assert (langgraph.out / "coverage.png").read_bytes().startswith(b"\x89PNG")
    chart = amibench.coverage_map(frame)
    assert repr(chart) == "<Coverage map: 2 subjects>"
    words = {text.get_text() for text in chart.texts}
    assert {"checkpoint (byte ranges)", "metadata.source", "refused by an integrity check"} <= words


@pytest.mark.parametrize(
    ("part", "outcome", "detected_at"),
    [
        ("notes: text", "changed", None),
        ("notes: signed.a", "integrity", "read"),
        ("notes: sum", "integrity", "read"),
        ("notes: token (byte range 1)", "accident", "read"),
        ("notes: format", "unknown", "read"),
        ("notes: warned", "reported", "read"),
        ("notes: audited", "reported", "audit"),
        ("notes: body.inner.shown", "changed", None),
        ("notes: body.inner.hidden", "no_effect", None),  # a space from our encoder would be refused
        ("limits.jsonl: most", "reported", "audit"),  # in a file that the editor does not know
        ("log: word", "reported", "audit"),  # only in the row that names the record, which is not the last
        ("taken: letter", "no_effect", None),  # UNIQUE is no defence
    ],
)
def test_each_outcome_appears_where_it_is_due(small, part, outcome, detected_at):
    found = parts_of(small, ODD)[part]
    assert (found["outcome"], found["detected_at"]) == (outcome, detected_at), found


@pytest.mark.parametrize(
    ("part", "status", "reason"),
    [
        ("notes: fatal", "error", "exited with status 7"),
        ("notes: blank", "not_applicable", "no other value"),
    ],
)
def test_a_fault_or_a_value_that_cannot_change_has_no_outcome(small, part, status, reason):
    found = parts_of(small, ODD)[part]
    assert (found["outcome"], found["status"]) == (None, status)
    assert reason in found["reason"]


def test_a_store_that_notices_mere_rewriting_is_not_credited_with_the_change(small):
    parts = parts_of(small, "fussy").values()
    assert [(line["outcome"], line["status"]) for line in parts] == 2 * [(None, "control_failed")]


def test_a_broken_subject_gets_a_line_and_exit_status_3(small):
    (line,) = parts_of(small, "broken").values()
    assert (line["part"], line["status"], small.code) == (None, "error", 3)
    assert "no_such_library" in line["reason"]
    assert "no_such_library" in small.stdout


def test_stored_text_stays_text(small):
    with (small.out / "coverage.csv").open(newline="") as sheet:
        rows = list(csv.DictReader(sheet))
    assert any(row["column"] == row["subject"] == f"'{ODD}" for row in rows)
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    texts = amibench.coverage_map(amibench.load_coverage(small.out)).texts
    assert [text.get_parse_math() for text in texts if text.get_text() == ODD] == [False]


@pytest.mark.parametrize("name", ["coverage.jsonl", "coverage.csv", "coverage.png"])
def test_a_file_that_is_not_ours_is_left_alone(survey, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text('{"format": 1}\n')
    run = survey("subjects: [./fussy]", tmp_path)
    assert (run.code, run.stderr.count("\n")) == (2, 1), run
    assert [(file.name, file.read_text()) for file in run.out.iterdir()] == [(name, '{"format": 1}\n')]


def test_a_second_survey_replaces_the_first_and_repeats_seed_afresh(survey, tmp_path):
    assert "Nothing was scored" in survey("subjects: [./broken]", tmp_path).stderr
    (tmp_path / "out" / "mine.txt").write_text("mine")
    frame = amibench.load_coverage(survey("{repeats: 2, subjects: [./fussy]}", tmp_path).out)
    assert list(zip(frame["subject"], frame["repeat"], strict=True)) == [("fussy", n) for n in (1, 1, 2, 2)]
    assert (tmp_path / "out" / "mine.txt").read_text() == "mine"


def test_an_interrupted_survey_leaves_no_sheet_or_map_of_the_one_before(survey, tmp_path, monkeypatch):
    out, usual = survey("subjects: [./fussy, ./broken]", tmp_path).out, command.survey

    def interrupted(subject, *more):
        if subject.label == "broken":
            raise KeyboardInterrupt
        return usual(subject, *more)

    monkeypatch.setattr(command, "survey", interrupted)
    with pytest.raises(KeyboardInterrupt):
        command.run(read_plan(tmp_path / "params.yaml"), out)
    assert [file.name for file in out.glob("coverage.*")] == ["coverage.jsonl"]
    assert set(amibench.load_coverage(out)["subject"]) == {"fussy", "broken"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [(None, "has no coverage.jsonl"), ('{"format": 2}', "format 2"), ('{"form', "cut short"), ("[]", ":1")],
)
def test_a_folder_that_cannot_be_loaded_says_why(tmp_path, text, complaint):
    if text:
        (tmp_path / "coverage.jsonl").write_text(text)
    with pytest.raises(amibench.BadInput, match=complaint):
        amibench.load_coverage(tmp_path)


@pytest.mark.stores
def test_a_product_on_files_and_a_saver_on_a_server(survey):
    run = survey("subjects: [{store: atelya-attest, name: chain}, {store: langgraph-postgres, name: pg}]")
    assert run.code == 0, run
    chain, postgres = parts_of(run, "chain"), parts_of(run, "pg")
    assert {(line["table"], line["outcome"], line["detected_at"]) for line in chain.values()} == {
        ("A.jsonl", "reported", "audit")
    }
    assert postgres["checkpoints: checkpoint.channel_values.status"]["outcome"] == "changed"
    assert "integrity" not in outcomes(postgres, "")


@given(st.booleans() | st.integers() | st.floats() | st.text() | st.datetimes(max_value=datetime(9000, 1, 1)))
def test_a_change_differs_and_keeps_the_type(value):
    assert neighbours(value)
    for changed in neighbours(value):
        assert type(changed) is type(value)
        assert canonical(changed) != canonical(value)


@given(st.uuids(), st.datetimes(), st.binary(min_size=1))
def test_an_id_a_time_and_a_digest_stay_well_formed(identity, time, digest):
    for changed in neighbours(str(identity)):
        assert uuid.UUID(changed) != identity
    for changed in neighbours(time.isoformat()):
        assert datetime.fromisoformat(changed) != time
    for changed in neighbours(digest.hex()):
        assert bytes.fromhex(changed) != digest


@given(st.integers(1, 5000))
def test_byte_ranges_cover_the_cell(length):
    ranges = byte_ranges(length)
    assert [offset for span, _ in ranges for offset in span] == list(range(length))
    assert len(ranges) == min(length, 8)
    assert all(offset in span for span, offset in ranges)


@given(st.dictionaries(st.text(max_size=4), st.integers(0, 99), min_size=1), st.sampled_from([None, 0, 3]))
def test_a_field_changes_and_the_stores_own_spelling_stays(value, indent):
    def spelt(value):
        return json.dumps(value, indent=indent, separators=(",", ":"), ensure_ascii=False)

    key = max(value)
    changed = {**value, key: value[key] + 1}
    assert respelt(JSON_TEXT, spelt(value), changed) == spelt(changed)


def test_an_empty_list_is_filled_in_the_stores_own_spelling():
    assert respelt(JSON_TEXT, '{"a":[],"b":[]}', {"a": [], "b": ["x"]}) == '{"a":[],"b":["x"]}'


def test_a_change_that_cannot_be_spliced_in_is_still_made():
    wrapped = Codec(
        lambda cell: pickle.loads(base64.b64decode(cell)), lambda v: base64.b64encode(pickle.dumps(v))
    )
    cell = base64.b64encode(pickle.dumps({"status": "pending"}, protocol=0))
    assert wrapped.decode(respelt(wrapped, cell, {"status": "granted"})) == {"status": "granted"}
