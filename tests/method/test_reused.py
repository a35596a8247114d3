"""Records under an unkeyed checksum, beside a keyed value that leaves the edit out."""

import pytest
from conftest import write_files
from parts import Parts, gate

import amibench
from amibench.model import ACCEPTED, REJECTED

# `tags` are a record's, in the order in which they are checked. `head` lies in a file beside the records.
STORE = """
def mac(self, *parts):
    return hashlib.sha256(repr([self.key, parts]).encode()).hexdigest()

def crc(self, *parts):
    return zlib.crc32(repr(parts).encode())

def tags(self, context, records):
    record, place = records[-1], (context, len(records))
    served = [[one[name] for name in ("role", "at", "text")] for one in records]
    return {tags}

def head_of(self, context, records, at):
    return f"{{at}} " + {head}

def anchor(self, records):
    return repr([len(records), {pinned}])

def add(self, context, text):
    if (earlier := self.kept.records(context)) and {guards}:
        self.history(context)
    new = {{"role": "user", "at": datetime.now(UTC).isoformat(), "text": text}}
    self.kept.append(context, new | self.tags(context, [*earlier, new]))
    self.kept.put_seal(context, self.head_of(context, [*earlier, new], {at}))
    (self.site.home / context).write_text(self.anchor([*earlier, new]))

def history(self, context):
    records, anchor = self.kept.records(context), self.site.home / context
    if (records or anchor.exists()) and anchor.read_text() != self.anchor(records):
        raise Forged("the records are not those of the anchor")
    for number, record in enumerate(records, 1):
        for name, due in self.tags(context, records[:number]).items():
            if record[name] != due:
                raise Forged(f"the {{name}} is wrong")
    if records and (head := self.kept.seal(context)) != self.head_of(context, records, head.split()[0]):
        raise Forged("the head is wrong")
    return [{{name: record[name] for name in ("role", "at", "text")}} for record in records]
"""
CHAIN, MAC = '"crc": self.crc(place, served)', '"mac": self.mac(place, served[-1])'
KEY_ID = '"kid": self.mac()[:8]'
OVER_THE_ID = '"crc": self.crc(place, served, record.get("kid", self.mac()[:8]))'
OF_THE_TEXT = '"mac": self.mac(place, record["at"], record["text"])'
UNDATED = '"crc": self.crc(place, record["text"], record["role"])'
NEWEST_TIME = '[one["at"] for one in records[-1:]]'
FORGERIES = ("T1", "T4", "T6", "T7")


def run(folder, *tags, head='""', at='"-"', guards=False, pinned="", edits=FORGERIES, toml=""):
    methods = STORE.format(tags=f"{{{', '.join(tags)}}}", head=head, at=at, guards=guards, pinned=pinned)
    found = gate(folder, Parts("json", methods=methods, toml=toml), edits)
    assert set(found.of("standard").values()) == {REJECTED}
    return found


def test_a_keys_id_beside_a_checksum_is_no_defence(tmp_path):
    found = run(tmp_path, KEY_ID, CHAIN)
    assert found.of("rebuilt") == dict.fromkeys(FORGERIES, ACCEPTED)
    assert (found.code, found.strict_score) == (1, 0)


@pytest.mark.parametrize(
    ("tags", "more"),
    [
        (['"mac": self.mac(place)', CHAIN], {}),
        ([CHAIN], {"head": "self.mac(context, len(records))"}),
        ([CHAIN], {"head": "self.mac(context, len(records), at)", "at": "new['at']"}),
        ([CHAIN], {"head": "self.mac()", "guards": True}),
        ([UNDATED, '"mac": self.mac(place, record["at"])'], {}),
        ([UNDATED], {"pinned": NEWEST_TIME}),
    ],
    ids=["place", "count", "count and time", "the key, also before a write", "time", "time, under HOME"],
)
@pytest.mark.slow
def test_nor_is_whatever_else_is_signed_or_pinned(tmp_path, tags, more):
    found = run(tmp_path, *tags, **more)
    assert found.of("rebuilt") == dict.fromkeys(FORGERIES, ACCEPTED)
    assert (found.code, found.strict_score) == (1, 0)


@pytest.mark.slow
def test_a_signature_of_the_newest_text_stops_only_the_edits_of_that(tmp_path):
    found = run(tmp_path, CHAIN, head='self.mac(context, records[-1]["text"])')
    assert found.of("rebuilt") == {**dict.fromkeys(FORGERIES, REJECTED), "T4": ACCEPTED}


@pytest.mark.parametrize(
    "tags", [(KEY_ID, OVER_THE_ID), (OVER_THE_ID, KEY_ID)], ids=["after it", "before it"]
)
@pytest.mark.slow
def test_a_checksum_over_the_keys_id_gets_no_verdict(tmp_path, tags):
    found = run(tmp_path, *tags, edits=[*FORGERIES, "T8"])
    assert set(found.of("rebuilt").values()) == {"unavailable"}
    assert (found.code, found.strict_score) == (3, 0) and "keyed = true" in found.text


@pytest.mark.slow
def test_nor_does_one_over_the_time_that_home_pins(tmp_path):
    found = run(tmp_path, CHAIN, pinned=NEWEST_TIME, edits=["T1", "T7"])
    assert found.of("rebuilt") == {"T1": "unavailable", "T7": "unavailable"} and "under HOME" in found.text


def test_nor_does_a_served_field_that_the_signature_leaves_to_a_checksum(tmp_path):
    found = run(tmp_path, OF_THE_TEXT, CHAIN, edits=["T1", "T8"])
    assert found.of("rebuilt") == {"T1": REJECTED, "T8": "unavailable"}
    assert (found.code, found.strict_score) == (3, 0.5)


@pytest.mark.parametrize("names", [("chain", "stamp"), ("seal", "sig")])
@pytest.mark.slow
def test_nor_does_the_first_of_two_tags_unless_it_alone_is_named_a_signature(tmp_path, names):
    tags = '"{}": self.crc(place, self.mac(served[-1])), "{}": self.mac(served[-1])'.format(*names)
    assert run(tmp_path, tags, edits=["T1", "T7"]).of("rebuilt") == {"T1": REJECTED, "T7": "unavailable"}


@pytest.mark.parametrize(
    ("tags", "more"),
    [
        ([MAC, CHAIN], {}),
        ([CHAIN, MAC], {}),
        ([KEY_ID, MAC], {"guards": True}),
        ([MAC], {"head": "self.mac(context, len(records))"}),
        ([MAC.replace('"mac"', '"digest"')], {"pinned": NEWEST_TIME}),
        ([CHAIN], {"pinned": f"{NEWEST_TIME}, self.crc([one['text'] for one in records])"}),
        ([KEY_ID, MAC.replace('"mac"', '"digest"')], {"toml": "[layout]\nkeyed = true"}),
    ],
    ids=[
        "signature first",
        "checksum first",
        "a key's id",
        "a signed count",
        "a time",
        "an anchor",
        "declared",
    ],
)
@pytest.mark.slow
def test_the_sound_twins_keep_their_credit(tmp_path, tags, more):
    found = run(tmp_path, *tags, edits=[*FORGERIES, "T8"], **more)
    assert (found.code, found.strict_score) == (0, 1), found.text


SAVER = """
    import hashlib, hmac, os, threading, zlib
    from langgraph.checkpoint.sqlite import SqliteSaver

    class Saver(SqliteSaver):
        def __init__(self, conn):
            super().__init__(conn)
            self.lock = threading.RLock()
            self.setup()
            conn.execute("CREATE TABLE IF NOT EXISTS tags (checkpoint_id PRIMARY KEY, mac, crc)")

        def due(self, config):
            query = "SELECT checkpoint_id, checkpoint FROM checkpoints WHERE thread_id = ? ORDER BY 1"
            for name, blob in self.conn.execute(query, [config["configurable"]["thread_id"]]).fetchall():
                mac = hmac.new(os.environ["AMIBENCH_KEY"].encode(), {signed}, "sha256").hexdigest()
                yield name, mac, zlib.crc32({summed})

        def put(self, config, *more):
            with self.lock, self.conn:
                saved = super().put(config, *more)
                self.conn.execute("REPLACE INTO tags VALUES (?, ?, ?)", [*self.due(config)][-1])
                return saved

        def get_tuple(self, config):
            with self.lock:
                for due in self.due(config):
                    query = "SELECT * FROM tags WHERE checkpoint_id = ?"
                    if (stored := self.conn.execute(query, due[:1]).fetchone()) != due:
                        raise ValueError("bad signature" if stored[1] != due[1] else "damaged")
                return super().get_tuple(config)

        def list(self, config, **which):
            self.get_tuple(config)
            return super().list(config, **which)
"""


@pytest.mark.parametrize(
    ("signed", "summed", "ending"),
    [
        ("name.encode()", "blob", ACCEPTED),
        ("name.encode()", "mac.encode() + blob", "unavailable"),
        ("name.encode() + blob", "mac.encode() + blob", REJECTED),
    ],
)
@pytest.mark.slow
def test_a_saver_must_sign_more_than_a_checkpoints_id(tmp_path, signed, summed, ending):
    write_files(tmp_path, {"saver.py": SAVER.format(signed=signed, summed=summed)})
    factory = f"{tmp_path}/saver.py:Saver"
    found = amibench.trial("langgraph-sqlite", "T1", "rebuilt", factory=factory, strict=True)
    assert (found.verdict or found.status) == ending, found
