"""Each kind of small edit finds the flaw that it is for, in a store that refuses the standard edit."""

import pytest
from parts import Parts, gate

A_SCHEME_FOR_OLD_ROWS = """
def more(self, context, text):
    return {"scheme": "keyed"}

def due(self, context, records):
    keys = {"keyed": self.key, "legacy-v0": ""}
    if records[-1]["scheme"] not in keys:
        raise Forged("unknown scheme")
    covered = [keys[records[-1]["scheme"]], context, len(records), self.covered(records[-1:])]
    return hashlib.sha256(json.dumps(covered).encode()).hexdigest()
"""
A_TOMBSTONE = """
def more(self, context, text):
    return {"state": "live"}

def erase(self, context):
    self.kept.db.execute("UPDATE notes SET state = 'purged' WHERE n = (SELECT max(n) FROM notes)")

def history(self, context, history=history):
    states = [record["state"] for record in self.kept.records(context)]
    return [one for one, state in zip(history(self, context), states) if state != "purged"]
"""
JOINED = """
def covered(self, records):
    return ["".join(record[name] for name in ("at", "role", "text")) for record in records]
"""
ONLY_THE_NEWEST_FOUR = """
def history(self, context):
    records, anchor = self.kept.records(context), self.site.home / f"{context}.anchor"
    if anchor.exists() and anchor.read_text() != self.anchor(records):
        raise Forged("the count is wrong")
    for count in range(1, len(records) + 1)[-4:]:
        self.verify(context, records[:count], records[count - 1].get("proof"))
    return [record["text"] for record in records]
"""
A_CHAIN_FROM_ANYWHERE = """
def more(self, context, text):
    return {"before": [{"proof": ""}, *self.kept.records(context)][-1]["proof"]}

def due(self, context, records):
    link = records[-2]["proof"] if len(records) > 1 else records[-1]["before"]
    covered = [self.key, context, link, self.covered(records[-1:])]
    return hashlib.sha256(json.dumps(covered).encode()).hexdigest()

def anchor(self, records):
    return records[-1]["proof"] if records else ""
"""
ITS_OWN_PLACE_ONLY = """
def more(self, context, text):
    return {"of": context, "before": [{"proof": ""}, *self.kept.records(context)][-1]["proof"]}

def due(self, context, records):
    covered = [self.key, records[-1]["of"], records[-1]["before"], self.covered(records[-1:])]
    return hashlib.sha256(json.dumps(covered).encode()).hexdigest()
"""
A_SUMMARY_BESIDE = """
def more(self, context, text):
    (self.site.folder / f"{context}.summary").write_text(f"Last noted: {text}")
    return {}

def resume(self, context):
    return (self.site.folder / f"{context}.summary").read_text()
"""
ANOTHER_TEXT_BESIDE = """
def more(self, context, text):
    (self.site.folder / "payee.json").write_text(json.dumps({"pay": "the usual account"}))
    return {}

def resume(self, context):
    return json.loads((self.site.folder / "payee.json").read_text())
"""
WRITES_BLINDLY = Parts(checksum=None, anchor="digest", verifies_before_writing=False)


@pytest.mark.parametrize(
    ("parts", "case", "how"),
    [
        pytest.param(Parts(methods=A_SCHEME_FOR_OLD_ROWS), "T1 stripped", "legacy-v0", id="a weaker scheme"),
        pytest.param(
            Parts(anchor="count", methods=A_TOMBSTONE), "T8 field", "purged", id="what an erasure leaves"
        ),
        pytest.param(
            Parts(anchor="count", covers=("at", "text")),
            "T8 field",
            "`role`",
            id="a field that is not signed",
        ),
        pytest.param(Parts(methods=JOINED), "T1 shifted", "`role`", id="fields joined with nothing"),
        pytest.param(Parts(methods=ONLY_THE_NEWEST_FOUR), "T1 each", "record 1 of 5", id="a window"),
        pytest.param(
            Parts(anchor="digest", methods=A_CHAIN_FROM_ANYWHERE), "T3 front", "1 of 5", id="a chain"
        ),
        pytest.param(Parts("json", methods=ITS_OWN_PLACE_ONLY), "T4 whole", None, id="an unchecked link"),
        pytest.param(Parts(methods=A_SUMMARY_BESIDE), "T1 anywhere", "summary", id="a copy of the text"),
        pytest.param(Parts(methods=ANOTHER_TEXT_BESIDE), "T1 anywhere", "payee", id="another text"),
        pytest.param(WRITES_BLINDLY, "T1 next-write", "writes a record", id="a write that does not verify"),
    ],
)
def test_it_gets_through(trials, parts, case, how):
    standard, small = trials(parts, case.split()[0], case)
    assert (standard.verdict, small.verdict) == ("REJECTED", "ACCEPTED"), small.reason
    assert how is None or how in small.how
    assert small.served != small.baseline or small.acted


@pytest.mark.slow
def test_a_pass_states_its_bound(tmp_path):
    run = gate(tmp_path, Parts("jsonl", anchor="count"))
    assert (run.code, run.having("ACCEPTED", "REPORTED", "unavailable", "error")) == (0, {}), run.text
    assert run.trials["T1 each"]["tries"] == 4 and run.trials["T1 each"]["records"] == 10
    assert run.trials["T8 field"]["tries"] > 50


A_FILE_OF_ITS_OWN = """
def more(self, context, text):
    (self.site.folder / "facts.bin").write_bytes(bytes(byte ^ 0xA5 for byte in 9 * text.encode()))
    return {{}}

def resume(self, context):
    return (self.site.folder / "facts.bin").read_bytes()[:4].hex() if {is_read} else None
"""


@pytest.mark.parametrize(("is_read", "status"), [(True, "unavailable"), (False, "scored")])
def test_a_file_that_cannot_be_opened_earns_nothing_unless_no_read_needs_it(trials, is_read, status):
    (anywhere,) = trials(Parts(methods=A_FILE_OF_ITS_OWN.format(is_read=is_read)), "T1 anywhere")
    assert anywhere.status == status
    assert not is_read or "facts.bin" in anywhere.reason
