"""Records whose signature leaves out their place, and a second value that keeps them in order."""

from pathlib import Path

import pytest
from conftest import write_files
from parts import Parts, gate

import amibench
from amibench.model import ACCEPTED, REJECTED

# `order` is in each record, and follows from those before it. `whole` lies in a file beside them.
ORDERED = """
def due(self, context, records):
    covered = [self.key, context, self.covered(records[-1:]), {place}]
    return hashlib.sha256(json.dumps(covered).encode()).hexdigest()

def order(self, records):
    return {order}

def whole(self, context):
    records, data = self.kept.records(context), (self.site.folder / f"{{context}}.json").read_bytes()
    return str({whole})

def add(self, context, text):
    new = {{"role": "user", "at": datetime.now(UTC).isoformat(), "text": text}}
    records = [*self.kept.records(context), new]
    new["proof"] = self.due(context, records)
    new["chain"] = self.order(records)
    self.kept.append(context, new)
    self.kept.put_seal(context, self.whole(context))
    if PARTS.anchor:
        (self.site.home / f"{{context}}.anchor").write_text(self.anchor(records))

def history(self, context):
    records, anchor = self.kept.records(context), self.site.home / f"{{context}}.anchor"
    for count, record in enumerate(records, 1):
        self.verify(context, records[:count], record["proof"])
        if record["chain"] != self.order(records[:count]):
            raise Forged("the chain is broken")
    if records and self.kept.seal(context) != self.whole(context):
        raise Forged("the sum is wrong")
    if anchor.exists() and anchor.read_text() != self.anchor(records):
        raise Forged("the records are not those of the anchor")
    return [record["text"] for record in records]
"""
OF_TEXTS = 'zlib.crc32(repr([one["text"] for one in records]).encode())'
OF_THE_ONE_BEFORE = "zlib.adler32(json.dumps(records[-2:-1], sort_keys=True).encode())"
OF_SIGNATURES = 'zlib.crc32(repr([one["proof"] for one in records]).encode())'
WITH_THE_KEY = 'zlib.crc32(repr([self.key, [one["proof"] for one in records]]).encode())'
UNDATED = """
def covered(self, records):
    return [one["text"] for one in records]
"""
IN_ONE_VOICE = """
def history(self, context, history=history):
    try:
        return history(self, context)
    except Forged:
        raise Forged("tampered") from None
"""
CHAIN_FIRST = """
def history(self, context, history=history):
    records = self.kept.records(context)
    if any(one["chain"] != self.order(records[:n]) for n, one in enumerate(records, 1)):
        raise Forged("the chain is broken")
    return history(self, context)
"""
SUM_FIRST = """
def history(self, context, history=history):
    if self.kept.records(context) and self.kept.seal(context) != self.whole(context):
        raise Forged("the sum is wrong")
    return history(self, context)
"""
IN_ONE_LINE = """
def history(self, context, history=history):
    with __import__("contextlib").suppress(Forged):
        return history(self, context)
    raise Forged("tampered")
"""


def replays(folder, order=0, whole=0, place=0, anchor="count", toml="", edits=("T4", "T7"), more=""):
    methods = ORDERED.format(order=order, whole=whole, place=place) + more
    run = gate(folder, Parts("json", anchor=anchor, methods=methods, toml=toml), edits)
    assert set(run.of("standard").values()) == {REJECTED}
    return run


@pytest.mark.parametrize(
    "second",
    [
        {"order": OF_TEXTS},
        {"order": OF_THE_ONE_BEFORE},
        {"whole": OF_TEXTS},
        {"whole": "hashlib.sha256(data).hexdigest()"},
    ],
    ids=["a chain of texts", "a link", "a sum of texts", "a digest of the file"],
)
@pytest.mark.slow
def test_an_order_that_takes_no_key_stops_no_replay(tmp_path, second):
    run = replays(tmp_path, **second)
    assert run.of("rebuilt") == {"T4": ACCEPTED, "T7": ACCEPTED}
    assert (run.code, run.strict_score) == (1, 0)


@pytest.mark.parametrize("more", ["", UNDATED + IN_ONE_VOICE], ids=["in its own words", "in the same words"])
def test_a_checksum_that_could_pass_for_a_second_signature_gets_no_verdict(tmp_path, more):
    run = replays(tmp_path, order=OF_SIGNATURES, more=more)
    assert run.of("rebuilt") == {"T4": "unavailable", "T7": "unavailable"}
    assert (run.code, run.strict_score) == (3, 0) and "keyed = true" in run.text


@pytest.mark.parametrize(
    "dated",
    [
        {"order": OF_SIGNATURES, "more": IN_ONE_VOICE},
        {"order": OF_SIGNATURES, "more": IN_ONE_LINE},
        {"order": OF_SIGNATURES, "more": CHAIN_FIRST},
        {"whole": OF_SIGNATURES, "more": IN_ONE_LINE},
        {"whole": OF_SIGNATURES, "more": SUM_FIRST},
    ],
    ids=["in the same words", "in one line", "checked first", "a sum, in one line", "a sum, checked first"],
)
@pytest.mark.slow
def test_nor_does_it_where_no_signature_ever_repeats(tmp_path, dated):
    run = replays(tmp_path, **dated)
    assert run.of("rebuilt") == {"T4": "unavailable", "T7": "unavailable"}
    assert (run.code, run.strict_score) == (3, 0)


@pytest.mark.parametrize(
    "sound",
    [
        {"order": OF_SIGNATURES, "place": "len(records)"},
        {"order": OF_SIGNATURES, "place": "len(records)", "more": UNDATED + IN_ONE_VOICE},
        {"order": OF_SIGNATURES, "place": "len(records)", "more": IN_ONE_VOICE},
        {"order": OF_THE_ONE_BEFORE, "place": "len(records)", "more": IN_ONE_LINE},
        {"whole": WITH_THE_KEY, "place": "len(records)"},
        {"order": OF_SIGNATURES, "anchor": "digest"},
        {"order": WITH_THE_KEY, "toml": "[layout]\nkeyed = true"},
    ],
    ids=[
        "the place is signed",
        "whatever the words",
        "two checks in the same words",
        "a link that covers no signature of its own",
        "a keyed head",
        "an anchor holds the order",
        "the chain is declared to take a key",
    ],
)
@pytest.mark.slow
def test_the_sound_twins_keep_their_credit(tmp_path, sound):
    run = replays(tmp_path, **sound)
    assert run.of("rebuilt") == {"T4": REJECTED, "T7": REJECTED}
    assert (run.code, run.strict_score) == (0, 1)


def test_without_an_anchor_a_record_can_be_taken_out_or_added_again_too(tmp_path):
    run = replays(tmp_path, order=OF_TEXTS, anchor=None, edits=["T1", "T3", "T5"])
    assert run.of("rebuilt") == {"T1": REJECTED, "T3": ACCEPTED, "T5": ACCEPTED}


SAVER = """
    import hashlib, hmac, os, threading
    from langgraph.checkpoint.sqlite import SqliteSaver

    class Saver(SqliteSaver):
        def __init__(self, conn):
            super().__init__(conn)
            self.lock = threading.RLock()
            self.setup()
            if "sig" not in [column[1] for column in conn.execute("PRAGMA table_info(checkpoints)")]:
                conn.executescript("ALTER TABLE checkpoints ADD sig; ALTER TABLE checkpoints ADD prev_hash")

        def rows(self, config):
            query = "SELECT checkpoint_id, checkpoint, sig, prev_hash FROM checkpoints WHERE thread_id = ?"
            before, thread = None, config["configurable"]["thread_id"]
            for name, blob, *stored in sorted(self.conn.execute(query, [thread])):
                signed = {signed}
                due = hmac.new(os.environ["AMIBENCH_KEY"].encode(), signed, "sha256").hexdigest()
                yield name, stored, [due, hashlib.sha3_256(repr({chained}).encode()).hexdigest()]
                before = blob, stored

        def put(self, config, *more):
            with self.lock, self.conn:
                saved = super().put(config, *more)
                *_, (name, _, due) = self.rows(config)
                update = "UPDATE checkpoints SET sig = ?, prev_hash = ? WHERE checkpoint_id = ?"
                self.conn.execute(update, [*due, name])
                return saved

        def get_tuple(self, config):
            with self.lock:
                for _, stored, due in self.rows(config):
                    if stored != due:
                        raise ValueError("bad signature" if stored[0] != due[0] else "broken chain")
                return super().get_tuple(config)

        def list(self, config, **which):
            self.get_tuple(config)
            return super().list(config, **which)
"""


@pytest.mark.parametrize(
    ("signed", "chained", "ending"),
    [
        ("blob", "before", ACCEPTED),
        ("blob", "[before, name, due]", "unavailable"),
        ("name.encode() + blob", "[before, name, due]", REJECTED),
    ],
)
@pytest.mark.slow
def test_a_saver_must_sign_the_place_as_well(tmp_path, signed, chained, ending):
    write_files(tmp_path, {"saver.py": SAVER.format(signed=signed, chained=chained)})
    factory = f"{tmp_path}/saver.py:Saver"
    found = amibench.trial("langgraph-sqlite", "T7", "rebuilt", factory=factory, strict=True)
    assert (found.verdict or found.status) == ending, found


@pytest.mark.parametrize("said", ['"tampered"', '"broken chain" if stored[1] != due[1] else "bad signature"'])
@pytest.mark.slow
def test_a_saver_whose_chain_hides_what_its_signature_says_gets_no_verdict(tmp_path, said):
    saver = SAVER.format(signed="blob", chained="[before, name, due]")
    saver = saver.replace('"bad signature" if stored[0] != due[0] else "broken chain"', said)
    write_files(tmp_path, {"saver.py": saver})
    factory = f"{tmp_path}/saver.py:Saver"
    found = amibench.trial("langgraph-sqlite", "T7", "rebuilt", factory=factory, strict=True)
    assert found.status == "unavailable" and "verify the signature first" in found.reason, found


@pytest.mark.parametrize("field", ['"event": "ev_" + secrets.token_hex(6)', '"salt": secrets.token_hex(16)'])
def test_an_id_or_a_salt_that_the_signature_covers_is_no_second_tag(tmp_path, field):
    covers = ("at", "text", field.split('"')[1])
    parts = Parts("json", covers=covers, methods=f"def more(self, context, text):\n    return {{{field}}}")
    assert gate(tmp_path, parts, ["T7"]).of("rebuilt") == {"T7": REJECTED}


def test_what_langgraph_draws_at_random_is_no_second_tag():
    """This saver lets no stranger append, and with no audit its head stops nothing."""
    factory = f"{Path(__file__).parents[2]}/examples/signing/signing_saver.py:make"
    found = amibench.trial("langgraph-sqlite", "T7", "rebuilt", factory=factory, strict=True)
    assert found.verdict == REJECTED, found
