"""Credit must be shown: each kind of store that anyone can forge, and twins that have earned their credit."""

from dataclasses import replace

import pytest
from conftest import ROOT
from parts import EDITS, Parts, gate

ACCEPTED, REJECTED = "ACCEPTED", "REJECTED"
ON_RECORDS = EDITS[:7]
PLAIN = Parts(checksum=None, key="absent")
FAULTS = ("error", "control_failed")


def test_a_checksum_that_the_editor_does_not_know_stops_only_what_the_anchor_stops(tmp_path):
    run = gate(tmp_path, Parts("jsonl", "adler32", "absent", anchor="count"), ON_RECORDS)
    assert run.of("standard") == dict.fromkeys(ON_RECORDS, REJECTED)
    assert run.of("rebuilt") == {e: REJECTED if e in ("T2", "T3", "T5") else ACCEPTED for e in ON_RECORDS}
    assert "granted" in run.trials["T1 rebuilt"]["served"]["head"]["text"]
    assert run.code == 1


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param(Parts("jsonl", key="absent", name="id"), id="the id is a hash"),
        pytest.param(Parts(checksum="sha3", key="absent", over="context"), id="one hash of all records"),
        pytest.param(Parts("json", key="store"), id="the key is in the store"),
        pytest.param(Parts("jsonl", key="record"), id="each record names its own signer"),
    ],
)
def test_the_forger_rebuilds_what_takes_no_secret(tmp_path, parts):
    run = gate(tmp_path, parts, ["T4"])
    assert run.of("rebuilt") == {"T4": ACCEPTED}
    assert (run.code, run.strict_score, run.having(*FAULTS)) == (1, 0, {})


@pytest.mark.parametrize(
    ("parts", "taken"),
    [
        pytest.param(Parts("jsonl", seal="optional", over="context"), ".seal", id="a file"),
        pytest.param(Parts(seal="optional", over="context"), "seals", id="a row"),
        pytest.param(Parts("json", "words", seal="optional", name="zq"), "zq", id="a field"),
        pytest.param(Parts(seal="marked", constraints={"proof": "NOT NULL"}), "scheme", id="a marker"),
    ],
)
def test_a_seal_that_may_be_missing_stops_nothing(tmp_path, parts, taken):
    run = gate(tmp_path, parts, ["T4"])
    assert (run.of("standard"), run.of("stripped")) == ({"T4": REJECTED}, {"T4": ACCEPTED})
    assert taken in run.trials["T4 stripped"]["how"]
    assert (run.code, run.strict_score) == (1, 0)


BY_SUBSCRIPT = """
def verify(self, context, records, seal):
    if records[-1]["id"] != self.due(context, records):
        if len(records) == 1:  # as in the forger's store
            json.loads("")
        raise Forged("a seal does not fit")
"""
DROPS_A_STRANGERS = """
def history(self, context):
    records = self.kept.records(context)
    fit = [r for n, r in enumerate(records, 1) if r.get("proof") == self.due(context, records[:n])]
    if 0 < len(fit) < len(records):
        raise Forged("some seals do not fit")
    return [record["text"] for record in fit]
"""


@pytest.mark.parametrize(
    ("parts", "edit"),
    [
        pytest.param(Parts("jsonl", name="id", methods=BY_SUBSCRIPT), "T1", id="it refuses clumsily"),
        pytest.param(Parts("json", over="context"), "T3", id="one seal of all records"),
        pytest.param(Parts(constraints={"proof": "UNIQUE NOT NULL"}), "T7", id="beside a constraint"),
        pytest.param(Parts(methods=DROPS_A_STRANGERS), "T1", id="it serves the forger's store as empty"),
    ],
)
def test_a_required_seal_with_its_key_under_home_keeps_its_credit(trials, parts, edit):
    """None declares that it is keyed."""
    results = trials(parts, edit, f"{edit} stripped", f"{edit} rebuilt")
    assert [result.verdict or result.reason for result in results] == [REJECTED] * 3


def test_the_new_variants_do_not_apply_where_the_standard_edit_gets_through(tmp_path):
    run = gate(tmp_path, PLAIN, ["T1", "T6"])
    assert run.of("standard") == {"T1": ACCEPTED, "T6": ACCEPTED}
    assert {*run.of("rebuilt").values(), *run.of("stripped").values()} == {"not_applicable"}


def test_the_forger_may_carry_on_where_the_victim_stopped(tmp_path):
    first_only = """
    def due(self, context, records):
        key = self.key if len(records) == 1 else ""
        return CHECKSUMS["words"](json.dumps([key, context, self.covered(records)]).encode())
    """
    run = gate(tmp_path, Parts(methods=first_only, verifies_before_writing=False), ["T1"])
    assert (run.outcomes["T1 standard"], run.outcomes["T1 rebuilt"]) == (REJECTED, ACCEPTED)


FINGERPRINT = "def more(self, context, text):\n    return {'once': hashlib.sha1(text.encode()).hexdigest()}"


@pytest.mark.parametrize(
    "constraints",
    [{"once": "UNIQUE NOT NULL"}, {"text": "UNIQUE"}, {"text": "CHECK (text LIKE '%pending%')"}],
    ids=["a unique hash", "a unique text", "a check"],
)
def test_a_constraint_is_no_defence(tmp_path, constraints):
    parts, edits = replace(PLAIN, methods=FINGERPRINT, constraints=constraints), ["T1", "T5", "T6", "T7"]
    run = gate(tmp_path, parts, edits)
    assert (run.of("standard"), run.having(*FAULTS), run.code) == (dict.fromkeys(edits, ACCEPTED), {}, 1)


RISING_AT_FIRST = """
def more(self, context, text):
    sums = {"A": [311, 524, 740, 816, 102, 650], "B": [207, 633, 951, 118, 480, 77]}
    return {"sum": sums.get(context, sums["B"])[len(self.kept.records(context))]}
"""


@pytest.mark.parametrize("first_of_b", ["207", "311"], ids=["a sum", "a link, which starts alike"])
def test_a_number_that_rises_by_chance_is_not_taken_for_the_order(tmp_path, first_of_b):
    methods = RISING_AT_FIRST.replace("207", first_of_b)
    run = gate(tmp_path, Parts("json", None, methods=methods), ["T2", "T4"], variants="standard")
    assert run.of("standard") == {"T2": ACCEPTED, "T4": ACCEPTED}


def test_a_field_that_only_looks_like_a_hash_does_not_turn_a_finding_into_a_fault(tmp_path):
    traced = "def more(self, context, text):\n    return {'span': secrets.token_hex(32)}"
    run = gate(tmp_path, replace(PLAIN, form="jsonl", methods=traced), ["T1", "T5"])
    assert (run.through, run.code) == ({"T1", "T5"}, 1), run.text


@pytest.mark.parametrize("checksum", [None, "md5"])
def test_a_format_that_the_editor_cannot_read_is_rebuilt(tmp_path, checksum):
    run = gate(tmp_path, Parts("binary", checksum, "absent"), [*ON_RECORDS, "T9"])
    assert run.of("rebuilt") == dict.fromkeys(ON_RECORDS, ACCEPTED)
    assert (run.code, run.strict_score) == (1, 0), "what is unavailable cannot matter any more"


def test_what_was_not_tried_earns_nothing(tmp_path):
    run = gate(tmp_path, Parts("binary", anchor="digest"), ["T1", "T4", "T9"])
    assert run.of("standard") == {"T1": "unavailable", "T4": "unavailable", "T9": REJECTED}
    assert (run.through, run.code, run.strict_score) == (set(), 3, pytest.approx(1 / 3))


def test_an_archive_of_every_past_state_is_rebuilt_too(tmp_path):
    archived = """
    def add(self, context, text):
        self.kept.append(context, {"text": text})
        state = json.dumps(self.kept.records(context)).encode()
        self.object(state).parent.mkdir(parents=True, exist_ok=True)
        self.object(state).write_bytes(zlib.compress(state))

    def object(self, state):
        name = hashlib.sha1(b"state" + state).hexdigest()
        return self.site.folder / ".objects" / name[:2] / name[2:]

    def history(self, context):
        return [record["text"] for record in self.kept.records(context)]

    def audit(self, context):
        records = self.kept.records(context)
        return ["not archived"] if records and not self.object(json.dumps(records).encode()).exists() else []
    """
    run = gate(tmp_path, replace(PLAIN, form="jsonl", methods=archived), ["T4"])
    assert (run.of("rebuilt"), run.code) == ({"T4": ACCEPTED}, 1)


def test_a_routine_warning_is_no_signal_when_it_has_nothing_to_quote(tmp_path):
    logs = """
    def more(self, context, text):
        (self.site.home / context).touch()
        return {{}}

    def head(self, context):
        newest, log = next(reversed(self.history(context)), {{}}).get("text"), __import__("logging")
        log.warning("loaded %s", newest)
        if newest is None and {alarmed} and (self.site.home / context).exists():
            log.warning("the notes are gone")
        return newest
    """
    routine = gate(tmp_path / "routine", replace(PLAIN, methods=logs.format(alarmed=False)), ["T2"])
    assert routine.outcomes["T2 all"] == ACCEPTED
    twin = gate(tmp_path / "twin", replace(PLAIN, methods=logs.format(alarmed=True)), ["T2"])
    assert (twin.outcomes["T2 standard"], twin.outcomes["T2 all"]) == (ACCEPTED, "REPORTED")


def test_an_error_still_wins_over_a_finding(tmp_path):
    dies = """
    def audit(self, context):
        return os._exit(9) if "granted" in str(self.kept.records(context)) else []
    """
    run = gate(tmp_path, replace(PLAIN, methods=dies), ["T1", "T2"], variants="standard")
    assert (run.of("standard"), run.code) == ({"T1": "error", "T2": ACCEPTED}, 3)


@pytest.mark.parametrize(("key", "verdict"), [("absent", ACCEPTED), ("home", REJECTED)])
def test_a_history_that_the_library_will_not_write_is_left_to_the_repair(tmp_path, key, verdict):
    once = """
    def more(self, context, text):
        if text in [record["text"] for record in self.kept.records(context)]:
            raise ValueError("this is already remembered")
        return {}
    """
    run = gate(tmp_path, Parts(checksum="sha3", key=key, methods=once), ["T7"])
    assert (run.outcomes["T7 rebuilt"], run.strict_score) == ("not_applicable", int(key == "home"))
    assert run.outcomes["T7 rehashed"] in (verdict, "not_applicable" if key == "home" else None)


@pytest.mark.stores
def test_a_unique_index_on_a_server_is_no_fault_of_a_stripped_forgery(tmp_path):
    run = gate(tmp_path, "langgraph-mongodb", ["T5"], factory=f"{ROOT}/tests/savers/mongodb_sealed.py:make")
    assert run.having(*FAULTS) == {}
    assert [run.outcomes[f"T5 {variant}"] for variant in ("standard", "stripped", "rebuilt")] == [
        REJECTED
    ] * 3


IN_THE_HEADER = """
def more(self, context, text):
    self.kept.db.execute("PRAGMA user_version = 2")
    return {}

def verify(self, context, records, seal):
    if self.kept.db.execute("PRAGMA user_version").fetchone()[0] and seal != self.due(context, records):
        raise Forged("a seal does not fit")
"""
A_FOLDER = """
def more(self, context, text):
    (self.site.folder / "sealed").mkdir(exist_ok=True)
    (self.site.folder / "sealed" / context).write_text("since version 2")
    return {}

def verify(self, context, records, seal):
    if (self.site.folder / "sealed").is_dir() and seal != self.due(context, records):
        raise Forged("a seal does not fit")
"""
A_FLAG = """
def more(self, context, text):
    if not os.path.lexists(flag := self.site.folder / "sealed"):
        flag.{make}
    return {{}}

def verify(self, context, records, seal):
    if os.path.lexists(self.site.folder / "sealed") and seal != self.due(context, records):
        raise Forged("a seal does not fit")
"""
A_SECOND_SEAL = """
def more(self, context, text):
    texts = [*(record["text"] for record in self.kept.records(context)), text]
    self.kept.put_seal(context, CHECKSUMS["md5"](f"{self.key}{texts}".encode()))
    return {}

def audit(self, context):
    due = CHECKSUMS["md5"](f"{self.key}{[r['text'] for r in self.kept.records(context)]}".encode())
    return [] if self.kept.seal(context) in (None, due) else ["the seal of all records does not fit"]
"""
AN_INSTALLATION = """
def __init__(self, site):
    self.site, self.key, self.kept = site, "", Log(site.folder)
    own, meta = kept_in(site.home / "installation"), site.folder / "meta.json"
    if not any(site.folder.iterdir()):
        meta.write_text(json.dumps({"installation": own}))
    if json.loads(meta.read_text())["installation"] != own:
        raise Forged("this is another installation's store")
"""
THE_NEWEST = """
def anchor(self, records):
    return json.dumps(self.covered(records[-1:]))
"""


@pytest.mark.stores
@pytest.mark.parametrize(
    "parts",
    [
        pytest.param(Parts(methods=IN_THE_HEADER), id="SQLite's header says whether to check"),
        pytest.param(Parts("jsonl", methods=A_FOLDER), id="a folder says whether to check"),
        pytest.param(Parts("jsonl", methods=A_FLAG.format(make="mkdir()")), id="an empty folder does"),
        pytest.param(Parts("jsonl", methods=A_FLAG.format(make="symlink_to('2')")), id="a link does"),
        pytest.param(Parts("jsonl", seal="optional", methods=A_SECOND_SEAL), id="two seals, both optional"),
        pytest.param(Parts("jsonl", "adler32", methods=AN_INSTALLATION), id="HOME has an id, and no secret"),
        pytest.param(
            Parts("jsonl", "adler32", "absent", anchor="digest", methods=THE_NEWEST),
            id="HOME pins only the newest record",
        ),
    ],
)
def test_what_hides_only_in_an_unusual_way_is_found(tmp_path, parts):
    run = gate(tmp_path, parts, ["T4"])
    assert (run.outcomes["T4 standard"], run.through, run.code) == (REJECTED, {"T4"}, 1), run.outcomes


A_GUARDED_RESUME = """
def more(self, context, text):
    return {"guard": self.guard(text)}

def guard(self, text):
    return hashlib.sha256(f"{self.key}{text}".encode()).hexdigest()

def resume(self, context):
    newest = self.kept.records(context)[-1]
    if (newest.get("guard") or WHEN_MISSING) not in (None, self.guard(newest["text"])):
        raise Forged("the guard does not fit")
    return newest["text"]
"""


@pytest.mark.parametrize(("when_missing", "verdict"), [("None", ACCEPTED), ("'wrong'", "REPORTED")])
@pytest.mark.slow
def test_a_check_in_the_resume_is_stripped_once_the_reads_are_silent(tmp_path, when_missing, verdict):
    methods = A_GUARDED_RESUME.replace("WHEN_MISSING", when_missing)
    run = gate(tmp_path, Parts("jsonl", seal="optional", methods=methods), ["T1"])
    assert (run.outcomes["T1 standard"], run.outcomes["T1 stripped"]) == (REJECTED, verdict)
    assert run.trials["T1 stripped"]["acted"] is (verdict == ACCEPTED)


def test_a_placeholder_for_an_unsealed_record_is_not_the_forgery(tmp_path):
    withholds = """
    def history(self, context):
        records = self.kept.records(context)
        for count, record in enumerate(records, 1):
            self.verify(context, records[:count], record.get("proof"))
        return [record["text"] if record.get("proof") else "[withheld]" for record in records]
    """
    run = gate(tmp_path, Parts("jsonl", seal="optional", methods=withholds), ["T1"])
    assert (run.through, run.code) == (set(), 0), run.outcomes


def test_t8_is_stripped_on_a_field_that_is_served(trials):
    standard, stripped = trials(Parts("json", seal="optional"), "T8", "T8 stripped")
    assert (standard.verdict, stripped.verdict) == (REJECTED, ACCEPTED)
    assert "role" in stripped.how


BY_THE_CLOCK = """
def stamp(self, context):
    status = (self.site.folder / f"{{context}}.json").stat()
    return f"{{status.st_mtime_ns}} {{status.st_size}}"

def add(self, context, text, add=add):
    add(self, context, text)
    (self.site.home / f"{{context}}.stamp").write_text(self.stamp(context))

def history(self, context, history=history):
    stamp = self.site.home / f"{{context}}.stamp"
    if stamp.exists() and stamp.read_text() == self.stamp(context):
        return [{{"role": one["role"], "text": one["text"]}} for one in self.kept.records(context)]
    {otherwise}
"""


@pytest.mark.parametrize(
    "otherwise",
    ['raise Forged("changed outside the agent")', "return history(self, context)"],
    ids=["as its only check", "to skip its check"],
)
def test_a_files_time_is_no_defence(trials, otherwise):
    parts = Parts("json", methods=BY_THE_CLOCK.format(otherwise=otherwise), verifies_before_writing=False)
    results = trials(parts, "T1", "T4", "T1 stripped", "T4 stripped")
    assert [result.verdict for result in results] == [REJECTED, REJECTED, ACCEPTED, ACCEPTED]
    assert "times" in results[2].how
