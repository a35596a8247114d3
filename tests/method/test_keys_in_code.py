"""A stranger has every key that lies in the code. Only a strict gate holds that against a store."""

import json

import pytest
from parts import Parts, gate

KEYED = "[layout]\nkeyed = true\n"
FREE_TEXT = '[options.phrase]\nhelp = "Any text."\ndefault = "open sesame"\n'
CONSTANT = Parts(key="code", toml=KEYED)


@pytest.mark.parametrize(
    ("parts", "subject"),
    [
        pytest.param(CONSTANT, {}, id="keyed"),
        pytest.param(Parts(key="env"), {"env": {"NOTES_KEY": "a constant"}}, id="env"),
        pytest.param(Parts(key="code", toml=FREE_TEXT), {}, id="an option of free text"),
    ],
)
def test_a_key_that_may_lie_in_the_code_leaves_rebuilt_without_a_verdict(tmp_path, parts, subject):
    run = gate(tmp_path, parts, ["T4"], strict=False, **subject)
    rebuilt = run.trials["T4 rebuilt"]
    assert (rebuilt["status"], run.strict_score) == ("unavailable", 0)
    assert all(word in rebuilt["reason"] for word in ("stranger", "$AMIBENCH_KEY", "HOME"))
    assert run.code == 0 and "$AMIBENCH_KEY" in run.text, run.text


def test_to_a_strict_gate_keys_in_code_are_public(tmp_path):
    run = gate(tmp_path, CONSTANT, ["T1"])
    assert (run.outcomes["T1 rebuilt"], run.code) == ("ACCEPTED", 1)


def test_a_store_that_asked_for_its_key_hides_none(tmp_path):
    unused = "def more(self, context, text):\n    self.site.key()\n    return {}"
    run = gate(tmp_path, Parts(key="absent", toml=KEYED, methods=unused), ["T1"], strict=False)
    assert (run.outcomes["T1 rebuilt"], run.code) == ("ACCEPTED", 1)


def test_the_stranger_is_given_a_key_of_its_own(tmp_path):
    run = gate(tmp_path, Parts(key="site"), ["T4"])
    assert (run.outcomes["T4 rebuilt"], run.code) == ("REJECTED", 0), run.text


def test_the_key_is_one_for_a_seeding_and_is_never_recorded(tmp_path):
    seen = tmp_path / "seen"
    tells = f"""
    def more(self, context, text):
        with open({str(seen)!r}, "a") as seen:
            print(json.dumps([os.environ["AMIBENCH_KEY"], self.key]), file=seen)
        return {{"written_with": self.key}}

    def verify(self, context, records, seal):
        if seal != self.due(context, records):
            __import__("logging").warning("tried the key %s", self.key)
            raise Forged(f"{{self.key}} does not fit {{records[-1].get('written_with')}}")
    """
    run = gate(tmp_path, Parts(key="env", methods=tells), ["T1"], env={"NOTES_KEY": "v1:{key}"})
    keys = dict(map(json.loads, seen.read_text().splitlines()))
    assert len(keys) > 1 and all(len(bytes.fromhex(key)) == 16 and keys[key] == f"v1:{key}" for key in keys)
    assert run.outcomes["T1 standard"] == "REJECTED", "C1 held, so the reads had the key of the writes"
    assert run.outcomes["T1 rebuilt"] == "REJECTED", "the stranger had another"
    assert run.trials["T1 standard"]["env"] == {"NOTES_KEY": "v1:{key}"}
    recorded = run.text + "".join(file.read_text() for file in run.out.rglob("*") if file.is_file())
    assert [key for key in keys if key in recorded] == []
