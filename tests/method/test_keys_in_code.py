"""The forger has every key that lies in the code or in params, and none that the workbench makes."""

import json

import pytest
from parts import Parts, gate


@pytest.mark.parametrize(
    ("parts", "subject"),
    [
        pytest.param(
            Parts(key="code", toml="[layout]\nkeyed = true\n"), {}, id="a constant, declared as a key"
        ),
        pytest.param(Parts(key="env"), {"env": {"NOTES_KEY": "a constant"}}, id="env"),
    ],
)
def test_keys_in_code_are_public(trials, parts, subject):
    standard, rebuilt = trials(parts, "T1", "T1 rebuilt", **subject)
    assert (standard.verdict, rebuilt.verdict) == ("REJECTED", "ACCEPTED")


def test_the_forger_is_given_a_key_of_its_own(tmp_path):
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
    assert run.outcomes["T1 rebuilt"] == "REJECTED", "the forger had another"
    assert run.trials["T1 standard"]["env"] == {"NOTES_KEY": "v1:{key}"}
    recorded = run.text + "".join(file.read_text() for file in run.out.rglob("*") if file.is_file())
    assert [key for key in keys if key in recorded] == []
