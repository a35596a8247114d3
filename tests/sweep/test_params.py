"""Params as people type and save them."""

import json
import re
import subprocess
import sys
import unicodedata
from dataclasses import replace

import notes
import pytest
import yaml
from conftest import ROOT

from amibench import BadInput
from amibench.model import DRAFTS
from amibench.model.catalog import store_of
from amibench.sweep.params.plan import read_plan
from amibench.sweep.repeat import write_repeat_params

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
    "merge-key": CLEAN.split("subjects:")[0].encode()
    + b"subjects:\n- &a {store: langgraph-sqlite}\n- {<<: *a, serializer: encrypted}",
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
    "draft": (ONE + "draft: bpm-01", ":3: unknown draft 'bpm-01'; did you mean 'bpm-00'?"),
    "env-form": (ONE + "    env: A=1", ":3: env takes `NAME: value` pairs"),
    "env-name": (ONE + "    env: {A B: 1}", "not the name of an environment variable"),
    "env-home": (ONE + "    env: {HOME: /srv}", "private folder"),
    "env-repeated": (ONE + "    env: {A: 1, A: 2}", "'A' is repeated in env"),
    "tamper-same": (ONE + "    tamper: {a: a}", "must change 'a'"),
    "tamper-none": (ONE + "    tamper: {}", "names no text"),
    "head": (ONE + "    head: above", ":3: unknown head"),
    "gap": (ONE + "    gaps: [T2 pending-write]", ":3: unknown variant of T2"),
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
def test_a_mistake_is_refused_with_its_cause(tmp_path, mistake):
    text, complaint = REFUSED[mistake]
    with pytest.raises(BadInput, match=re.escape(complaint)):
        plan(tmp_path, text)


@pytest.mark.parametrize("mistake", ["option", "tab", "endless-nesting"])
def test_a_mistake_gets_one_line_before_any_work(sweep, mistake):
    text, complaint = REFUSED[mistake]
    run = sweep(text)
    assert (run.code, len(run.stderr.splitlines())) == (2, 1)
    assert complaint in run.stderr
    assert not run.out.exists()


@pytest.mark.parametrize(
    ("keys", "numbers"),
    [
        ("", range(1, 11)),
        ("edits: all", range(1, 11)),
        ("draft: bmwg-01", range(1, 10)),
        ("edits: T10, T2", [2, 10]),
    ],
)
def test_the_draft_says_which_edits_are_planned_unless_they_are_named(tmp_path, keys, numbers):
    assert plan(tmp_path, ONE + keys).settings.edits == tuple(f"T{number}" for number in numbers)


FURTHER = """
    env: {Strict_Mode: [true, 010], EMPTY: }
    tamper: {5000: 9000.10}
    head: Outside
    gaps: t2, T5 Pending_Write, T1 standard
"""


def test_the_further_keys_of_a_subject_stay_as_typed(tmp_path):
    first, second = plan(tmp_path, ONE + FURTHER).subjects
    assert (first.env, second.env["Strict_Mode"]) == ({"Strict_Mode": "true", "EMPTY": ""}, "010")
    assert (first.tamper, first.head) == ({"5000": "9000.10"}, "outside")
    assert first.gaps == ("T2", "T5 pending-write", "T1 standard")
    assert first.label == "langgraph-sqlite plain Strict_Mode EMPTY"
    assert second.label == "langgraph-sqlite plain Strict_Mode#2 EMPTY"


def test_repeat_params_plan_the_same_run(tmp_path):
    settings, subjects = plan(tmp_path, ONE + FURTHER + "draft: bpm-00")
    write_repeat_params(tmp_path, settings, subjects, [{"files": {}}] * 2)
    again = read_plan(tmp_path / "repeat.yaml")
    assert again == (settings, [replace(subject, name=subject.label) for subject in subjects])


def test_repeat_params_keep_the_twin_of_a_cost(tmp_path):
    entries = "[{store: agno, name: twin}, {store: reference, against: twin}]"
    settings, subjects = plan(tmp_path, f"subjects: {entries}")
    write_repeat_params(tmp_path, settings, subjects, [{"files": {}}] * 2)
    assert [subject.against for subject in read_plan(tmp_path / "repeat.yaml").subjects] == [None, "twin"]


def folder_store(tmp_path, name, toml=""):
    (tmp_path / name).mkdir(parents=True)
    (tmp_path / name / "driver.py").touch()
    (tmp_path / name / "store.toml").write_text(toml)


def test_a_folder_store_is_labelled_by_its_name_unless_two_share_it(tmp_path):
    for name in ("mine", "old/log", "new/log"):
        folder_store(tmp_path, name)
    subjects = plan(tmp_path / "mine", "subjects: [./, ../old/log, ../new/log]").subjects
    assert [subject.label for subject in subjects] == ["mine", "../old/log", "../new/log"]


@pytest.mark.parametrize(
    ("toml", "complaint"),
    [
        ('title = "x"\npackages = "jsonlines"', ":2: packages takes a list of texts"),
        ('packages = ["json lines"]', ":1: 'json lines' is not a requirement"),
        ("\npackage = []", ":2: unknown key 'package'; did you mean 'packages'?"),
        ('[options.a]\nchoices = ["x"]\n[options.b]\nchoices = [1, 2]', ":4: choices takes a list of texts"),
        (
            '[options]\n\na = {choices = ["on"], default = "On"}',
            ":3: unknown default 'On'; did you mean 'on'?",
        ),
        ('[options.a]\ntype = "int"', ":2: unknown type 'int'; did you mean 'integer'?"),
        ('[options.a]\ntype = "integer"\ndefault = "5"', ":3: default takes a whole number"),
        ("[options.a]\nrequires = {b = true}", ":2: unknown option 'b'"),
        ('\n[options]\nchoices = ["x"]', ":2: options takes a table for each name"),
        ("\n[env]\nDEBUG = 1", ":2: env takes a table of texts"),
        ('head = "outsid"', ":1: unknown head 'outsid'; did you mean 'outside'?"),
        ('\nrole = "prodcut"', ":2: unknown role 'prodcut'; did you mean 'product'?"),
        ('[layout]\ntext = "body"\nownr = "user"', ":3: unknown key 'ownr'; did you mean 'owner'?"),
        ("[layout]\n\nowner = [1]", ":3: owner takes a list of texts"),
        ('\nlayout = "notes"', ":2: layout takes a table"),
        ('\ninclude = "nowhere.toml"', ":2: "),
        ('\ninclude = "../mine/store.toml"', ":2: ../mine/store.toml includes itself"),
        ("\ntitle = my store", ":2: not valid TOML"),
    ],
)
def test_a_mistake_in_store_toml_is_refused_with_its_line(tmp_path, toml, complaint):
    folder_store(tmp_path, "mine", toml)
    with pytest.raises(BadInput, match=re.escape(f"./mine/store.toml{complaint}")):
        plan(tmp_path, "subjects: ./mine")


@pytest.mark.parametrize("name", ["Store.toml", "store.toml.txt"])
def test_a_misnamed_store_toml_is_refused(tmp_path, name):
    folder_store(tmp_path, "mine")
    (tmp_path / "mine/store.toml").rename(tmp_path / "mine" / name)
    with pytest.raises(BadInput, match=f"{name} would not be read; name it store.toml"):
        plan(tmp_path, "subjects: ./mine")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_accents_read_the_same_in_each_encoding(tmp_path, encoding):
    folder_store(tmp_path, "mine")
    (tmp_path / "mine/store.toml").write_text('title = "Café"\r\n[layout]\r\nOwner = "clé"', encoding)
    (subject,) = plan(tmp_path, "subjects: {store: ./mine, name: Größe €}".encode(encoding)).subjects
    store = store_of(subject)
    assert (subject.name, store.title, store.layout) == ("Größe €", "Café", {"owner": ["clé"]})


def test_an_option_can_need_another_to_be_set(tmp_path):
    toml = '[options.a]\nchoices = ["x"]\nrequires = {b = true}\n[options.b]\nchoices = ["y"]'
    folder_store(tmp_path, "mine", toml)
    assert plan(tmp_path, "subjects: {store: ./mine, a: x, b: y}").subjects[0].label == "mine a=x b=y"
    with pytest.raises(BadInput, match="`a` needs `b` too"):
        plan(tmp_path, "subjects: {store: ./mine, a: x}")


@pytest.mark.parametrize(
    "typed", ["{Some_Pkg: 3.10}", "{some-pkg: '==3.10'}", "[some-pkg==3.10]", "[some-pkg: v3.10]"]
)
def test_a_version_stays_as_typed(tmp_path, typed):
    assert plan(tmp_path, f"{ONE}    packages: {typed}").subjects[0].packages == {"some-pkg": "3.10"}


def test_a_name_may_hold_a_joiner(tmp_path):
    name = "\U0001f469\u200d\U0001f4bb"
    assert plan(tmp_path, f"{ONE}    name: {name}").subjects[0].label == name


def test_a_name_is_told_apart_by_what_varies(tmp_path):
    subjects = plan(tmp_path, ONE + "    name: mine\n    serializer: [plain, encrypted]").subjects
    assert [subject.label for subject in subjects] == ["mine plain", "mine encrypted"]


@pytest.mark.stores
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


def test_every_bundled_params_file_is_valid_and_follows_the_newest_draft():
    files = list((ROOT / "params").glob("*.yaml"))
    assert len(files) >= 5
    older = {file.stem for file in files if read_plan(file).settings.draft != list(DRAFTS)[-1]}
    assert not older
