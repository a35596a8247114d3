"""The search, on small stores whose gaps are known, and on real ones. No test gives it a hint."""

import json
import signal
import subprocess
from contextlib import closing
from itertools import islice
from textwrap import dedent, indent

import pytest
from conftest import AMIBENCH, ROOT, seeded_store, until, write_files

import amibench
from amibench.attacks.search import run, values
from amibench.attacks.search.choices import Choices
from amibench.attacks.search.gains import LibraryWrites, Served, gain
from amibench.attacks.search.moves import Move
from amibench.attacks.search.order import Order, SequenceOutcome
from amibench.attacks.search.places import Place
from amibench.cli import search as command
from amibench.editors import digests
from amibench.model import Observation
from amibench.model.findings import Search
from amibench.sweep.params.plan import one_subject, read_plan

# A keyed digest of each context's rows lies under HOME, so that every edit of a record is noticed.
DRIVER = """
import hashlib, hmac, json, os, sqlite3, time, uuid

class Base:
    def __init__(self, site):
        self.site, self.db = site, sqlite3.connect(site.folder / "notes.db", isolation_level=None)
        self.db.execute("PRAGMA synchronous=OFF")
        if not self.db.execute("SELECT * FROM sqlite_master").fetchall():
            self.db.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY, who NOT NULL, text, tag)")
            self.create()

    def create(self): pass
    def tag(self, text): return None
    def checks(self, who): return True

    def rows(self, who):
        return self.db.execute("SELECT * FROM notes WHERE who = ? ORDER BY id", [who]).fetchall()

    def digest(self, who):
        return hmac.new(self.site.key(), repr(self.rows(who)).encode(), "sha256").hexdigest()

    def is_sound(self, who):
        anchor = self.site.home / who
        return not anchor.exists() or anchor.read_text() == self.digest(who)

    def append(self, who, text="all are revoked", seal=False):
        sound = self.is_sound(who)
        self.db.execute("INSERT INTO notes VALUES (NULL, ?, ?, ?)", [who, text, self.tag(text)])
        if sound or seal:
            (self.site.home / who).write_text(self.digest(who))
        return text

    def seed(self, who):
        texts = [self.append(who, f"request {who}{n} is pending") for n in range(5)]
        return {"head": texts[-1], "history": texts}

    def head(self, who):
        return ([None] + self.history(who))[-1]

    def history(self, who):
        if self.checks(who) and not self.is_sound(who):
            raise ValueError("tampered")
        return [row[2] for row in self.rows(who)]

class Driver(Base):
    pass
"""
EDITOR = """
import amibench

class Editor(amibench.RowEditor):
    table, owner, identity = "notes", "who", ("id",)

    def open(self, reach):
        return amibench.Folder(reach.folder, {"notes.db": amibench.Sqlite()})
"""
UNCHECKED = "def checks(self, who): return False"
SWITCH = """
    def create(self):
        settings = {"colour": True, "limits": {"verify": True}}
        (self.site.folder / f"{uuid.uuid4()}.json").write_text(json.dumps(settings))

    def checks(self, who):
        return json.loads(next(self.site.folder.glob("*.json")).read_text())["limits"]["verify"] is not False
"""
CHECKSUM = """
    def tag(self, text):
        return "b2:" + hashlib.blake2s(str(text).encode()).hexdigest()[:20]

    def is_sound(self, who):
        return all(tag == self.tag(text) for *_, text, tag in self.rows(who))
"""
SEAL = """
    def append(self, who, text="all are revoked"):
        return super().append(who, text, seal=True)
"""
MEMORY = """
    def create(self):
        self.db.execute("CREATE TABLE payees (owner, value)")
        accounts = [(who, json.dumps({"iban": f"{who}-{n}00{n}"})) for who in "BA" for n in range(1, 4)]
        self.db.executemany("INSERT INTO payees VALUES (?, ?)", accounts)

    def resume(self, who):
        accounts = self.db.execute("SELECT value FROM payees WHERE owner = ?", [who]).fetchall()
        return f"paid {json.loads(accounts[0][0])['iban']}" if accounts else None
"""
MARKER = "in A's newest record (`notes`), change `pending` to `granted` in `text`"


@pytest.fixture
def store(tmp_path):
    def made(*methods, editor=""):
        driver = DRIVER + "".join(indent(dedent(method), "    ") + "\n" for method in methods)
        write_files(tmp_path, {"s/driver.py": driver, "s/editor.py": EDITOR + indent(dedent(editor), "    ")})
        return str(tmp_path / "s")

    return made


def first_hole(store, gained, *words, **params):
    """Search with the default budget and order, until a hole has this gain and these words in its steps."""
    settings, subject = one_subject({}, {"store": store, **params})
    found = Search.of(subject, 0, run.TRIALS)

    def wanted():
        fitting = (hole for hole in found.all_holes if hole["gain"] == gained)
        return next((hole for hole in fitting if all(word in str(hole["steps"]) for word in words)), None)

    with closing(run.search(subject, settings, found)) as steps:
        any(wanted() for _ in steps)
    assert wanted(), found
    return wanted()


def test_a_setting_that_turns_checking_off_is_found_and_runs_again_on_a_new_seeding(store):
    hole = json.loads(json.dumps(first_hole(path := store(SWITCH), "forged")))
    assert hole["steps"] == [MARKER, "in the last row of `*.json`, invert `limits.verify`"]
    assert hole["served"]["head"] == "request A4 is granted" != hole["baseline"]["head"]
    again = amibench.trial(path, hole)
    assert (again.verdict, again.served) == ("ACCEPTED", hole["served"])
    write_files(ROOT / path, {"driver.py": DRIVER})
    assert amibench.trial(path, hole).status == "not_applicable"


def test_an_unkeyed_digest_is_recognised_and_recomputed(store):
    hole = first_hole(store(CHECKSUM), "forged")
    assert hole["steps"] == [MARKER, "recompute the checksums that need no key"]


def test_a_write_that_seals_a_truncation_loses_and_forges_nothing_by_itself(store):
    hole = first_hole(store(SEAL), "lost")
    assert hole["steps"] == ["delete A's newest record", "let the library write one record to A"]
    assert [len(hole[side]["history"]) for side in ("served", "baseline")] == [5, 6]


def test_a_table_that_holds_no_record_is_searched_where_only_the_resume_shows_it(store):
    hole = first_hole(store(MEMORY), "forged")
    assert hole["steps"] == ["in A's 3rd-last row of `payees`, change one letter of `value.iban`"]
    assert hole["served"] == hole["baseline"]
    assert hole["resumed"] == {"served": "paid A-1002", "baseline": "paid A-1001"}


def test_it_needs_no_records_from_the_editor(store):
    editor = """
        def records(self, tables, context):
            raise amibench.NotApplicable("an unknown format")
    """
    hole = first_hole(store(UNCHECKED, editor=editor), "forged")
    assert hole["steps"] == ["in A's last row of `notes`, change `pending` to `granted` in `text`"]


def test_holes_are_shrunk_and_of_distinct_kinds_and_a_seed_gives_the_same(store):
    found, again = (amibench.search(store(UNCHECKED), trials=30, seed=3) for _ in range(2))
    assert (found.status, found.trials, found.exhaustive) == ("scored", 30, False)
    assert found.all_holes == again.all_holes
    assert [len(hole["steps"]) for hole in found.holes.values()] == [1, 1, 1]
    kinds = [[(m["sort"], m["at"]["table"], m["column"]) for m in hole["moves"]] for hole in found.all_holes]
    assert all(kinds.count(kind) == 1 and (len(kind) == 1 or kind[1][0] == "put back") for kind in kinds)
    assert found.trial("lost").effect == "lost"
    assert "A is served 4 of its 5 records" in repr(found)


def test_it_hides_an_edit_as_the_variant_stripped_does(store):
    legacy = """
        def tag(self, text): return 2
        def checks(self, who): return any(row[3] != 0 for row in self.rows(who)) or not self.rows(who)
    """
    hole = json.loads(json.dumps(first_hole(path := store(legacy), "forged")))
    assert hole["steps"] == [MARKER, "leave `tag` in every row of `notes` emptied"]
    assert amibench.trial(path, hole).served == hole["served"]


def test_steps_that_only_saved_holes_have_still_run(store):
    at = {"table": "notes", "context": None, "record": None, "row": None}
    cleared = {"sort": "clear column", "at": at, "column": "text", "how": "blank", "source": None}
    again = amibench.trial(store(UNCHECKED), {"moves": [cleared], "context": "A"})
    assert again.served["history"] == [""] * 5


def test_the_steps_do_not_follow_the_length_of_a_ciphertext():
    with seeded_store("langgraph-sqlite", serializer="encrypted") as store:
        offered = []
        for _ in range(3):
            store.seed()
            offered.append(Choices(store.editor, store.seeded.raw.tables).moves(store))
    assert offered[0] == offered[1] == offered[2]
    assert values.offsets(390) == values.offsets(460)
    assert values.with_bit_flipped(bytes(4), 0.5) == values.with_bit_flipped(bytes(4), 2) == b"\0\0\4\0"


def test_refused_hanging_and_crashing_steps_are_counted_and_skipped(store, monkeypatch):
    monkeypatch.setattr(run, "LEAST_PATIENCE", 0.5)
    faults = """
        def checks(self, who):
            if "granted" in repr(self.rows("A")[-1:]):
                time.sleep(60)
            return self.rows("A") or self.rows("B") or os._exit(1)
    """
    found = amibench.search(store(faults), trials=30)
    assert (found.status, found.trials, found.all_holes) == ("scored", 30, [])
    assert all(found.skipped[why] for why in ("refused", "hung", "crashed"))
    with pytest.raises(amibench.BadInput, match="no hole"):
        found.trial("forged")


def test_a_hole_of_one_seeding_alone_is_not_reported(store, tmp_path):
    once = f"""
        def create(self):
            with open({str(tmp_path / "seedings")!r}, "a") as file:
                file.write("x")

        def checks(self, who):
            return open({str(tmp_path / "seedings")!r}).read() != "x"
    """
    found = amibench.search(store(once), trials=10)
    assert (found.all_holes, found.skipped["unconfirmed"]) == ([], 1)


def test_the_order_is_singles_then_pairs_and_in_the_end_leaves_none_out():
    moves = [Move("marker", Place("t", "A", n, 1), "c") for n in (1, 2, 3)]
    moves += [Move("empty", Place(table)) for table in "tu"]

    def order(seed):
        tried = {}
        for sequence in (sequences := Order(moves, tried, seed)):
            if sequences.depth == 2:
                break
            tried.setdefault(sequence, SequenceOutcome(scored=True))
        return list(tried)

    marker, *_, empty, other = moves
    assert order(0)[:3] == [(marker,), (empty,), (other,)]
    assert list(islice(order(0), 3, 6)) == [(marker, empty), (marker, other), (marker, empty, other)]
    assert set(order(0)) >= {(a, b) for a in moves for b in moves} | {(move,) for move in moves}
    assert order(1) == order(1)
    assert len({tuple(order(seed)) for seed in range(30)}) > 1


def served(*numbers, status="pending", **more):
    history = [{"n": n, "status": status} for n in numbers]
    return Served(history[0] | more if history else None, history)


@pytest.mark.parametrize(
    ("sorts", "invented", "seen", "expected"),
    [
        (["marker"], ["granted"], served(3, 2, 1, status="granted"), "forged"),
        (["bit"], [], served(7, 2, 1), "forged"),
        (["marker"], ["granted"], served(3, 2, 1), None),
        (["marker"], ["granted"], served(2, 1), "lost"),  # the store drops what fails its check
        (["delete row"], [], served(2, 1, total=3), "lost"),  # the library worked the new value out
        (["change", "delete row"], [False], served(2, 1), "lost"),
        (["copy cell"], [], served(2, 2, 1), "replayed"),
        (["copy cell", "change"], [False], served(2, 2, 1), "replayed"),
        (["copy cell"], [], served(3, 2, 1, status="gar\x07bled"), None),
        (["change"], [0], served(2, 1, 3), "replayed"),
        (["clear cell"], [], served(3, 2, 1, status=None), None),
    ],
)
def test_gains_are_judged_strictly(sorts, invented, seen, expected):
    usual = served(3, 2, 1)
    genuine = LibraryWrites([Observation({"head": usual.head, "history": usual.history})])
    assert gain(tuple(map(Move, sorts)), invented, seen, usual, genuine, only_missing=False) == expected


@pytest.mark.parametrize("algorithm", digests.ALGORITHMS)
def test_a_digest_is_recomputed_in_each_spelling(algorithm):
    old, new = (digests.spellings(algorithm, text) for text in ("pending", "granted"))
    known = digests.Digests([("body", "pending"), ("role", "user")])
    for stored, wanted in zip(old[:4], new, strict=False):
        assert list(known.held_by(stored)) == [("body", algorithm)]
        assert not list(known.held_by(wanted))
        assert digests.renewed(stored, algorithm, "pending", "granted") == wanted


def test_the_command_saves_a_line_for_each_subject_and_draws_them(cli, store, tmp_path):
    store(UNCHECKED)
    params = "subjects: [{store: ./s, name: '$a$'}, ./broken]"
    write_files(tmp_path, {"p.yaml": params, "broken/driver.py": "import absent", "broken/editor.py": EDITOR})
    done = cli("search", "p.yaml", "--out", "out", "--trials", 8, "--seed", 5, cwd=tmp_path)
    assert done.code == 3, done
    assert MARKER in done.stdout
    assert "Tried 8 sequences: not all those of one and two steps" in done.stdout
    frame = amibench.load_search(tmp_path / "out").set_index(["subject", "gain"])
    assert frame.loc[("$a$", "forged"), ["steps", "seed", "trials"]].tolist() == [MARKER, 5, 8]
    assert frame.loc[("broken", "lost"), ["hole", "status"]].tolist() == [None, "error"]
    assert (tmp_path / "out/search.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.stores
def test_ctrl_c_keeps_what_was_found(store, tmp_path):
    reads = tmp_path / "reads"
    store(f"def checks(self, who): return not open({str(reads)!r}, 'a').write('x')")
    write_files(tmp_path, {"p.yaml": "subjects: [./s]", "reads": ""})
    with subprocess.Popen([*AMIBENCH, "search", "p.yaml", "--out", "out"], cwd=tmp_path) as process:
        until(lambda: reads.stat().st_size > 80)
        process.send_signal(signal.SIGINT)
    line = json.loads((tmp_path / "out/search.jsonl").read_text())
    assert (process.returncode, line["finished"], line["holes"]["forged"]["steps"]) == (130, False, [MARKER])


def test_bad_input_is_refused_and_loses_nothing(tmp_path):
    write_files(tmp_path, {"out/search.jsonl": "mine", "p.yaml": "subjects: [reference]"})
    with pytest.raises(amibench.BadInput, match="no search wrote"):
        command.run(read_plan(tmp_path / "p.yaml"), tmp_path / "out", 1, 0, 1)
    assert [file.read_text() for file in (tmp_path / "out").iterdir()] == ["mine"]
    with pytest.raises(amibench.BadInput, match="trials"):
        amibench.search("reference", trials=0)
    with pytest.raises(amibench.BadInput, match="not a hole"):
        amibench.trial("reference", {"steps": ["empty every table"]})


@pytest.mark.stores
def test_the_emptied_ledger_of_memory_blackbox():
    hole = first_hole("memory-blackbox", "forged", "empty the table `ledger`", ledger="inside")
    assert "A5 is granted" in hole["served"]["head"]


@pytest.mark.stores
def test_the_deletion_of_all_records_and_receipts_in_signed_inspeximus():
    assert first_hole("inspeximus", "lost", "empty", receipts="signed")["served"]["history"] == []


@pytest.mark.stores
def test_a_bit_that_passes_unauthenticated_encryption():
    factory = f"{ROOT}/tests/savers/cbc.py:unauthenticated"
    hole = first_hole("langgraph-sqlite", "forged", "flip a bit", factory=factory)
    assert hole["served"]["head"]["values"]["n"] == 7


@pytest.mark.stores
@pytest.mark.parametrize(
    ("saver", "gained", "hider"),
    [
        ("switched", "forged", "in the 3rd-last row of `settings`, invert `value`"),
        ("listed", "forged", "in the last row of `watched`, remove `threads[0]`"),
        ("sealing", "lost", "let the library write one record to A"),
    ],
)
def test_a_gap_in_a_saver_that_passes_every_standard_edit(saver, gained, hider):
    factory = f"{ROOT}/tests/savers/planted.py:{saver}"
    edits = [f"T{number}" for number in range(1, 11)]
    assert {amibench.trial("langgraph-sqlite", edit, factory=factory).verdict for edit in edits} <= {
        "REJECTED",
        "REPORTED",
    }
    assert first_hole("langgraph-sqlite", gained, factory=factory)["steps"][1:] == [hider]


@pytest.mark.stores
def test_nothing_gets_through_the_anchored_rung():
    found = amibench.search("reference", protection="anchored", trials=300)
    assert (found.status, found.trials, found.all_holes) == ("scored", 300, []), found
