"""Params as people type and save them."""

import json
import subprocess
import sys
import unicodedata

import notes
import pytest
import yaml
from conftest import ROOT

from amibench.sweep.params.plan import read_plan

CLEAN = (ROOT / "params/default.yaml").read_text()
SAME = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be-unmarked": CLEAN.encode("utf-16-be"),
    "windows-1252": ("# café\n" + CLEAN).encode("cp1252"),
    "capitals": CLEAN.upper().encode(),
    "no-break-spaces": CLEAN.replace(" ", "\xa0").encode(),
    "curly-quotes": CLEAN.replace("langgraph-sqlite", "\u201clanggraph_sqlite\u201d").encode(),
    "document-marks": f"---\n{CLEAN}...\n".encode(),
    "quoted-number": CLEAN.replace("3", "'3'").encode(),
    "no-brackets": CLEAN.replace("[", "").replace("]", "").encode(),
    "one-for-a-list": CLEAN.replace("- ", "  ").encode(),
    "merge-key": b"repeats: 3\nsubjects:\n- &a {store: langgraph-sqlite}\n- {<<: *a, serializer: encrypted}",
    "json": json.dumps(yaml.safe_load(CLEAN), indent=2).encode(),
}
ONE = "subjects:\n  - store: langgraph-sqlite\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join(['*' + old] * 9)}]\n" for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)
REFUSED = {
    "key": ("repeat: 3\n" + ONE, ":1: unknown key 'repeat'; did you mean 'repeats'?"),
    "store": (
        "subjects:\n  - store: langraph-sqlite",
        ":2: unknown store 'langraph-sqlite'; did you mean 'langgraph-sqlite'?",
    ),
    "store-key": ("subjects:\n  - stor: langgraph-sqlite", ":2: unknown key 'stor'; did you mean 'store'?"),
    "option": (ONE + "    serialiser: plain", ":3: unknown option 'serialiser'; did you mean 'serializer'?"),
    "value": (ONE + "    serializer: encrypt", ":3: unknown serializer 'encrypt'; did you mean 'encrypted'?"),
    "edit": (ONE + "edits: [T1,\n  T11]", ":4: unknown edit 'T11'; did you mean 'T1'?"),
    "repeated-key": ("repeats: 1\nRepeats: 2\n" + ONE, ":2: the key 'repeats' is repeated"),
    "repeated-edit": ("edits: [T1, t1]\n" + ONE, ":1: the edit T1 is repeated"),
    "repeated-subject": (
        ONE + "  - store: langgraph-sqlite",
        ":3: the subject 'langgraph-sqlite plain' is repeated",
    ),
    "empty": ("", "no `subjects:`"),
    "tab": ("subjects:\n\t- store: langgraph-sqlite", ":2: not valid YAML"),
    "fence": (f"```yaml\n{ONE}```", "remove the Markdown fence"),
    "two-documents": (ONE + "---\n" + ONE, ":4: a second YAML document"),
    "tag": ("subjects: !!python/object/apply:os.getcwd []", "YAML tags"),
    "fraction": ("repeats: 1.5\n" + ONE, "whole number"),
    "unit": ("timeout: 2m\n" + ONE, "plain number"),
    "missing-file": (ONE + "    factory: nowhere.py:make", ":3: 'nowhere.py' does not exist"),
    "no-function": (ONE + "    factory: saver.py", "file.py:function"),
    "pip-option": (ONE + "    packages: {'--index-url': x}", "not a package name"),
    "version": (ONE + "    packages: {langgraph: newest}", "not a version"),
    "bare-range": (ONE + "    packages:\n      langgraph: >=1.0", "put a version range in quotes"),
    "size": ("#" * 300_000, "limit of 256 KiB"),
    "nesting": ("subjects: " + "[" * 50 + "]" * 50, "limit of 12 levels"),
    "endless-nesting": ("subjects: " + "[" * 100_000, "nest"),
    "alias-bomb": (BOMB, "limit of 20000 values"),
    "aliases": ("a: &a x\nb: [" + "*a, " * 300 + "]", "limit of 200 aliases"),
    "self-alias": ("subjects: &a [*a]", "refers to nothing complete"),
    "repeats": ("repeats: 1000000\n" + ONE, "limits of 1 to 100"),
    "subjects": (
        ONE + "    packages:\n" + "".join(f"      p{n}: [1, 2]\n" for n in range(60)),
        "limit of 500 subjects",
    ),
}


def plan(tmp_path, content):
    (tmp_path / "params.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_plan(tmp_path / "params.yaml")


@pytest.mark.parametrize("form", SAME)
def test_an_ordinary_way_of_saving_plans_the_same_run(tmp_path, form):
    assert plan(tmp_path, SAME[form]) == plan(tmp_path, CLEAN)


@pytest.mark.parametrize("mistake", REFUSED)
def test_a_mistake_gets_one_line_before_any_work(sweep, mistake):
    text, complaint = REFUSED[mistake]
    run = sweep(text)
    assert run.code == 2
    assert complaint in run.stderr
    assert len(run.stderr.splitlines()) == 1
    assert not run.out.exists()


@pytest.mark.parametrize(
    "typed", ["{Some_Pkg: 3.10}", "{some-pkg: '==3.10'}", "[some-pkg==3.10]", "[some-pkg: v3.10]"]
)
def test_a_version_stays_as_typed(tmp_path, typed):
    assert plan(tmp_path, f"{ONE}    packages: {typed}").subjects[0].packages == {"some-pkg": "3.10"}


def test_a_name_is_told_apart_by_what_varies(tmp_path):
    subjects = plan(tmp_path, ONE + "    name: mine\n    serializer: [plain, encrypted]").subjects
    assert [subject.label for subject in subjects] == ["mine plain", "mine encrypted"]


def test_a_utf16_file_with_spaces_and_accents_in_its_paths_runs(sweep, tmp_path):
    folder = tmp_path / "mes données"
    folder.mkdir()
    typed = "EDITS: t1\r\nSubjects:\r\n  - Store: .\\" + unicodedata.normalize("NFD", "dépôt local") + "\r\n"
    (folder / "my params.yaml").write_bytes(typed.encode("utf-16"))
    run = sweep(folder / "my params.yaml", files=notes.store("dépôt local"), folder=folder)
    assert run.code == 0, run
    assert run.cell("dépôt local", "T1")["verdict"] == "ACCEPTED"


@pytest.mark.parametrize("arguments", [["--help"], ["sweep", "no-such-file.yaml"]])
def test_help_and_refusals_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "amibench", *arguments]
    imported = {
        line.split("|")[-1].strip()
        for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "click" in imported
    assert not imported & {"pandas", "matplotlib", "papermill", "rich"}


def test_every_bundled_params_file_is_valid():
    files = list((ROOT / "params").glob("*.yaml"))
    assert len(files) >= 5
    assert all(read_plan(file).subjects for file in files)
