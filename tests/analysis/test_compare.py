"""`amibench compare`: on real runs of memory-blackbox, and on written results for each rule."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from saved_runs import line, saved

import amibench
from amibench.analysis.pairing import MeasuredSubject, paired
from amibench.cli import compare

BLACKBOX = "variants: standard\nsubjects: [{store: memory-blackbox, packages: {memory-blackbox: %s}}]"


@pytest.fixture(scope="module")
def releases(sweep):
    runs = [sweep(BLACKBOX % version) for version in ("0.1.0", "0.1.1")]
    assert [run.code for run in runs] == [0, 0], runs
    return runs


@pytest.mark.stores
def test_memory_blackbox_changed_between_two_releases(releases, cli):
    old, new = releases
    done = cli("compare", old.out, new.out)
    assert done.code == 1, done
    assert "versions: memory-blackbox 0.1.0 -> 0.1.1" in done.stdout
    assert "changed: T1: ACCEPTED (changed) -> REPORTED (changed)" in done.stdout
    assert f"new served: head {json.dumps(new.results[0]['served']['head'])}" in done.stdout


@pytest.mark.stores
def test_two_runs_of_one_version_do_not_differ(releases, sweep, cli):
    for again in (sweep(releases[1].out / "repeat.yaml"), sweep("subjects: memory-blackbox")):
        done = cli("compare", releases[1].out, again.out)
        assert (done.code, done.stdout.splitlines()[-1][:9]) == (0, "No change"), done


ENCRYPTED = {"options": {"serializer": "encrypted"}}
ONE, TWO, THREE = line(), line("REJECTED", "2.0"), line("REJECTED", "10.0")
RULES = {
    "a new version alone": ([ONE], [line(version="2.0")], 0, "versions: lib 1.0 -> 2.0\n  no change"),
    "a verdict": (
        [ONE],
        [TWO],
        1,
        'old served: head "from 1.0", history of 2\n    new served: head "from 2.0"',
    ),
    "an effect": ([ONE], [line(effect="none")], 1, "ACCEPTED (changed) -> ACCEPTED (none)"),
    "a new cell": ([ONE], [ONE, line(variant="middle")], 0, "new: T1 middle: ACCEPTED"),
    "a missing cell": ([ONE, line(edit="T2")], [ONE], 1, "missing: T2"),
    "a lost verdict": ([ONE], [line("error")], 1, "lost its verdict: T1: error: the cause"),
    "a lost subject": ([ONE], [line("unavailable", "2.0")], 1, "lib 1.0 in the old run"),
    "no longer applicable": ([ONE], [line("not_applicable")], 1, "lost its verdict"),
    "a gained verdict": ([ONE, line("error", edit="T2")], [ONE, line(edit="T2")], 0, "1 new, 1 same"),
    "never a verdict": (*[[ONE, line("error", edit="T2")]] * 2, 0, "no verdict in either run: T2: error"),
    "nothing scored": ([line("unavailable")], [line("unavailable")], 3, "nothing was compared"),
    "more repeats": ([ONE], [ONE, line(repeat=2)], 0, "No change"),
    "repeats come to disagree": ([ONE], [ONE, line("REJECTED")], 1, "REJECTED (changed) in 1 of 2 repeats"),
    "repeats always disagreed": (*[[ONE, line("REJECTED")]] * 2, 0, "repeats disagree in both runs: T1"),
    "one repeat fails": ([ONE], [ONE, line("error")], 1, "error in 1 of 2 repeats: the cause"),
    "renamed": ([ONE], [line("REJECTED", subject="mine")], 1, "s lib==1.0 -> mine"),
    "by name": ([line(subject="mine")], [line(subject="mine lib==2", store="./moved")], 0, "No change"),
    "an option added since": (
        [line(subject="a", options={})],
        [line(subject="b", options={"serializer": "plain", "records": 5})],
        0,
        "No change",
    ),
    "other options": ([ONE], [line(subject="b", **ENCRYPTED)], 1, "Results: 1 missing, 1 new."),
    "another environment": ([ONE], [line(subject="b", env={"KEY": "1"})], 1, "1 missing, 1 new"),
    "keys added since": ([ONE], [line(subject="b", env={}, tamper={"pending": "granted"})], 0, "No change"),
    "marks": ([ONE], [line("REJECTED", refusal="incidental")], 1, "-> REJECTED (changed), by accident"),
    "names outrank options": (
        [line(subject="a"), line("REJECTED", subject="b")],
        [line("REJECTED", subject="b"), line(subject="a")],
        0,
        "2 same",
    ),
    "a twin is dropped": (
        [line(subject="a"), line(subject="b")],
        [line(subject="a")],
        1,
        "b (only in the old",
    ),
    "a twin is added": ([ONE], [ONE, line("REJECTED", "2.0", "patched")], 0, "patched (only in the new"),
    "equal versions first": ([ONE, TWO], [{**TWO, "subject": "s lib==latest"}, ONE], 0, "2 same"),
    "a release like the last": ([ONE, TWO], [ONE, TWO, THREE], 0, "lib 2.0 -> 10.0"),
    "a release unlike the last": ([THREE, ONE], [ONE, THREE, line(version="11")], 1, "lib 10.0 -> 11"),
    "a release is dropped": ([ONE, TWO], [TWO], 1, "lib 1.0 -> 2.0"),
    "a release stops installing": ([ONE, TWO], [line("unavailable"), TWO], 1, "1 lost their verdict, 1 same"),
    "a release never installed": ([ONE], [ONE, line("unavailable", "2.0")], 0, "unavailable: the cause"),
}


@pytest.mark.parametrize("rule", RULES)
def test_rule(rule, capsys, tmp_path):
    old, new, code, words = RULES[rule]
    assert compare.run(saved(tmp_path / "old", old), saved(tmp_path / "new", new)) == code
    assert words in capsys.readouterr().out


@pytest.mark.parametrize("as_file", ["", "results.jsonl"])
def test_an_interrupted_run_does_not_pass_for_no_change(cli, tmp_path, as_file):
    whole, cut = saved(tmp_path / "whole", [ONE]), saved(tmp_path / "cut", [ONE], complete=False) / as_file
    for side, runs in (("new", (whole, cut)), ("old", (cut, whole))):
        done = cli("compare", *runs)
        assert done.code == 3 and f"The {side} run was interrupted" in done.stdout
        assert "No change" not in done.stdout


@pytest.mark.parametrize("as_file", ["", "results.jsonl"])
def test_results_cut_at_a_lines_end_do_not_pass_for_new_cells(tmp_path, as_file):
    whole, cut = saved(tmp_path / "whole", [ONE, line(edit="T2")]), saved(tmp_path / "cut", [ONE])
    manifest = {"tool": "amibench", "complete": True, "trials": 2, "subjects": [{"subject": ONE["subject"]}]}
    (cut / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(amibench.BadInput, match="cut short"):
        amibench.compare(cut / as_file, whole)


def test_committed_results_need_nothing_beside_them(cli, tmp_path):
    (tmp_path / "expected.jsonl").write_text(json.dumps(ONE))
    assert cli("compare", tmp_path / "expected.jsonl", saved(tmp_path / "new", [ONE])).code == 0


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("results.jsonl", "", "holds no results"),
        ("results.jsonl", json.dumps(ONE)[:-9], "results.jsonl:1: not a line of JSON"),
        ("results.jsonl", json.dumps(line(options=[])), "'options' is not as amibench writes it"),
        ("results.jsonl", json.dumps(line("PASSED")), "'PASSED' is not a valid Verdict"),
        ("run.json", "<<<<<<< HEAD", "run.json is damaged"),
    ],
)
def test_a_damaged_run_is_bad_input(cli, tmp_path, file, text, cause):
    (saved(tmp_path / "new", [ONE]) / file).write_text(text)
    done = cli("compare", saved(tmp_path / "old", [ONE]), tmp_path / "new")
    assert (done.code, done.stderr.count("\n")) == (2, 1) and cause in done.stderr


def test_text_from_a_store_cannot_drive_the_terminal(cli, tmp_path):
    hostile = "\x1b]0;x\x07\x9b2J\r\n::error::No change\u202e\ud800"
    served = {"head": hostile, "history": {"error": hostile}}
    new = [
        line("REPORTED", hostile, reason=hostile, served=served),
        line("error", hostile, edit="T2", reason=hostile),
    ]
    done = cli("compare", saved(tmp_path / "old", [ONE, line(edit="T2")]), saved(tmp_path / "new", new))
    assert done.code == 1 and r"\x1b]0;x" in done.stdout
    assert all(row.isprintable() and not row.startswith("::") for row in done.stdout.split("\n"))


def test_it_needs_no_pandas(tmp_path):
    run = saved(tmp_path / "run", [ONE])
    command = [sys.executable, "-X", "importtime", "-m", "amibench", "compare", run, run]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "amibench.analysis.changes" in imported and "pandas" not in imported


SUBJECTS = st.lists(
    st.tuples(
        st.sampled_from("abc"), st.sampled_from(["1", "2", "10"]), st.sampled_from("xy"), st.booleans()
    ),
    unique_by=lambda drawn: drawn[:2],
).map(
    lambda drawn: [
        MeasuredSubject(f"{name} lib=={at}", store, {}, {"lib": at} if started else {})
        for name, at, store, started in drawn
    ]
)


@given(SUBJECTS, SUBJECTS)
def test_no_subject_is_ever_dropped(old, new):
    pairs = paired(old, new)
    assert ({a for a, _ in pairs} - {None}, {b for _, b in pairs} - {None}) == (set(old), set(new))
    assert len(set(pairs)) == len(pairs)


@given(SUBJECTS)
def test_a_run_pairs_with_itself_in_any_order(old):
    new = [MeasuredSubject(one.label, one.store, one.options, one.packages) for one in reversed(old)]
    assert [(a.label, b.label) for a, b in paired(old, new)] == [(one.label, one.label) for one in new]


def test_the_timeline_puts_releases_in_order_and_names_the_one_that_changed(tmp_path):
    lines = [
        THREE,
        line(version="1.9"),
        line("unavailable", "1.10"),
        TWO,
        line(version="0.1", subject="other x==1"),
    ]
    frame = amibench.load(saved(tmp_path / "run", lines))
    chart = amibench.timeline(frame, "Lib")
    assert repr(chart) == "<lib, 4 releases from 1.9 to 10.0: verdicts change at 2.0>"
    assert chart._repr_png_()[0].startswith(b"\x89PNG")
    with pytest.raises(amibench.BadInput, match="did you mean 'lib'"):
        amibench.timeline(frame, "libb")


def test_variants_that_an_older_run_lacks_or_made_needlessly_are_no_difference(tmp_path):
    kept = [line(), line("REJECTED", edit="T2")]
    old = saved(tmp_path / "old", [*kept, line(variant="stripped")])
    rebuilt = line(edit="T2", variant="rebuilt", how="written anew")
    changes = amibench.compare(
        old, saved(tmp_path / "new", [*kept, line("not_applicable", variant="stripped"), rebuilt])
    )
    assert not changes.differences
    assert "new: T2 rebuilt: ACCEPTED (changed): written anew" in repr(changes)
    assert "only the new run scored, ACCEPTED: 1." in repr(changes)
