"""Claims are data: a new revision is one file, and nothing that measures can see it."""

import ast
import csv
import shutil

import pytest
from conftest import ROOT

import amibench
from amibench.analysis.claims import read_claims
from amibench.analysis.overview import Overview
from amibench.cli.report import report
from amibench.model.catalog import bundled_stores
from amibench.model.paths import CLAIMS, PACKAGE
from amibench.report.terminal import print_results

HEADING = "source,revision,store,configuration,packages,T1,T2\n"
# Invented for this test: no such revision has been read.
REVISION = (
    HEADING
    + "draft-02,02,langgraph-sqlite,plain,langgraph-checkpoint-sqlite==3.1.1.0,REJECTED,ACCEPTED\n"
    + "draft-02,02,langgraph-sqlite,plain,langgraph-checkpoint-sqlite==9.0,,REPORTED\n"
    + "draft-02,02,langgraph-sqlite,encrypted,,REJECTED,REJECTED\n"
    + "draft-02,02,a-store-not-here-yet,default,,REJECTED,REJECTED\n"
)
EXPECTED = [
    ("T1", "REJECTED", "differs"),
    ("T2", "ACCEPTED", "agrees"),
    ("T2", "REPORTED", "another version"),
]


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    out = tmp_path_factory.mktemp("claims") / "run"
    amibench.measure("langgraph-sqlite", edits=["T1", "T2"], variants="standard", out=out)
    report(out, ())
    return out


@pytest.fixture
def run(measured, tmp_path):
    return shutil.copytree(measured, tmp_path / "run")


def against(revision, run):
    rows = csv.DictReader((run / "comparison.csv").read_text(encoding="utf-8-sig").splitlines())
    return [(row["edit"], row["claimed"], row["agreement"]) for row in rows if row["revision"] == revision]


def test_a_new_revision_is_one_file_and_no_code(run, cli, tmp_path):
    copy = tmp_path / "checkout"
    for part in ("lib", "params"):
        shutil.copytree(ROOT / part, copy / part)
    (copy / "params" / "claims" / "draft-02.csv").write_text(REVISION)
    before, results = against("01", run), (run / "results.jsonl").read_bytes()
    done = cli("report", run, env={"PYTHONPATH": str(copy / "lib")})
    assert done.code == 0, done
    assert against("02", run) == EXPECTED
    assert against("01", run) == before != []
    assert "draft-02 claims REJECTED for T1" in done.stdout
    assert "draft-02" in (run / "summary.md").read_text()
    assert (run / "results.jsonl").read_bytes() == results


def test_a_file_can_be_tried_without_adding_it(run, cli, tmp_path):
    (tmp_path / "révision 02.csv").write_text(REVISION)
    before = against("01", run)
    done = cli("report", run, "--claims", tmp_path / "révision 02.csv", "--claims", CLAIMS / "draft-01.csv")
    assert done.code == 0, done
    assert (against("02", run), against("01", run)) == (EXPECTED, before)


@pytest.mark.parametrize(
    "saved",
    [
        REVISION.replace("\n", "\r\n").encode("utf-8-sig"),
        REVISION.replace(",", "\t").encode("utf-16"),
        REVISION.replace(",", ";").replace("\n", ";;\n").encode(),
        ("\n" + REVISION.swapcase().replace(",", " , ") + ",,,\n").encode(),
        ("sep=;\n" + REVISION.replace(",", ";")).encode(),
        REVISION.replace("T2\n", "T2,Remarks\n").replace("D\n", "D,seen once\n").encode(),
        ('Claims; by store, "as read\n,,\n' + REVISION).encode(),
    ],
    ids=["bom and crlf", "tabs in utf-16", "semicolons", "case and spaces", "sep", "remarks", "title"],
)
def test_a_file_may_come_from_a_spreadsheet(measured, tmp_path, saved):
    (tmp_path / "claims.csv").write_bytes(saved)
    compared = amibench.comparison(amibench.load(measured), tmp_path / "claims.csv")
    found = compared[compared["revision"] == "02"][["edit", "claimed", "agreement"]]
    assert list(found.itertuples(index=False, name=None)) == EXPECTED


GOOD = "me,1,langgraph-sqlite,plain,,ACCEPTED,\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "the column 'configuration' is missing"),
        (HEADING.replace("store", "stor"), 1, "did you mean 'store'"),
        (HEADING.replace("T2", "T42"), 1, "unknown column 'T42'"),
        (HEADING.replace("T2", "t1"), 1, "the column 'T1' is repeated"),
        ("\n\n" + HEADING + GOOD + GOOD.replace("ACCEPTED", "ACEPTED"), 5, "did you mean 'ACCEPTED'"),
        (HEADING + GOOD.replace("plain", "encripted"), 2, "configuration of langgraph-sqlite 'encripted'"),
        (HEADING + GOOD.replace("sqlite", "sqllite"), 2, "did you mean 'langgraph-sqlite'"),
        ("A title\n" + HEADING + GOOD.replace("me", ""), 3, "the source is empty"),
        (HEADING + GOOD.replace("me", ""), 2, "the source is empty"),
        (HEADING + GOOD.replace(",,", ",langgraph>=1,"), 2, "name==version"),
        (HEADING + GOOD.replace(",,", ',"a==1,b==2",'), 2, "name==version"),
        (HEADING + GOOD.replace("\n", ",REJECTED\n"), 2, "'REJECTED' is under no column"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, text, line, cause):
    file = tmp_path / "claims.csv"
    file.write_text(text)
    with pytest.raises(amibench.BadInput) as raised:
        read_claims([file])
    assert str(raised.value).startswith(f"{file}:{line}: ") and cause in str(raised.value)


def test_the_command_refuses_in_one_line_and_leaves_the_report(run, cli, tmp_path):
    (tmp_path / "claims.csv").write_text(HEADING + GOOD.replace("plain", "signed"))
    before = (run / "comparison.csv").read_bytes()
    done = cli("report", run, "--claims", "claims.csv", cwd=tmp_path)
    assert (done.code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("amibench: claims.csv:2: unknown configuration")
    assert (run / "comparison.csv").read_bytes() == before


def test_every_bundled_claim_has_a_store_a_revision_and_versions():
    claims = read_claims()
    assert claims
    for claim in claims:
        assert claim.revision and claim.verdicts
        assert (claim.store in bundled_stores()) != bool(claim.not_run), claim.store
        assert claim.packages or claim.not_run
        assert claim.causes.keys() <= claim.verdicts.keys()


def test_the_manual_lists_the_claims_that_cannot_be_checked():
    rows = (ROOT / "docs/releases.md").read_text().splitlines()
    for claim in read_claims():
        assert any(f"`{claim.store}`" in row and claim.not_run in row for row in rows) or not claim.not_run


def test_a_file_that_matches_nothing_is_named(measured, run, tmp_path, capsys):
    file = tmp_path / "claims.csv"
    file.write_text(HEADING + GOOD.replace("plain", "encrypted"))
    with pytest.warns(UserWarning, match=r"no row matches .* langgraph-sqlite \(encrypted\) on T1"):
        amibench.comparison(amibench.load(measured), file)
    report(run, (file,))
    assert capsys.readouterr().err.startswith(f"amibench: {file}: no row matches")


def test_a_cause_shows_only_beside_a_difference(measured, tmp_path, capsys):
    file = tmp_path / "claims.csv"
    file.write_text(
        "source,store,configuration,T1,T2,T1 cause,T2 cause\n"
        "me,langgraph-sqlite,plain,REJECTED,ACCEPTED,one,two"
    )
    frame = amibench.load(measured)
    assert list(amibench.comparison(frame, file).query("source == 'me'")["cause"]) == ["one", ""]
    print_results(Overview(measured, file))
    assert "me claims REJECTED for T1. one" in capsys.readouterr().out


def reachable(module, seen):
    """The files that importing it can load, also through imports inside functions."""
    path = PACKAGE.parent.joinpath(*module.split("."))
    for file in (path.with_suffix(".py"), path / "__init__.py"):
        if module.startswith("amibench.") and file.is_file() and file not in seen:
            seen.add(file)
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    for alias in node.names:
                        reachable(alias.name, seen)
                elif isinstance(node, ast.ImportFrom):
                    assert not node.level, f"{file} has a relative import, which this test cannot follow"
                    for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names)):
                        reachable(name, seen)
                        if home := [m for m, names in amibench._HOMES.items() if name[9:] in names]:
                            reachable(f"amibench.{home[0]}", seen)
    return seen


def test_no_measuring_module_reaches_the_claims():
    claims = PACKAGE / "analysis" / "claims.py"
    assert claims in reachable("amibench.cli.report", set())
    seen = reachable("amibench.analysis.gate", set())  # the front is left out: it also draws charts
    for part in ("method", "model", "runtime", "storage", "stores", "sweep"):
        for file in (PACKAGE / part).rglob("*.py"):
            reachable(".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts), seen)
    assert {PACKAGE / "method" / "verdict.py", PACKAGE / "sweep" / "warm.py"} <= seen
    assert claims not in seen
    assert [file.name for file in seen if "CLAIMS" in file.read_text()] == ["paths.py"]
