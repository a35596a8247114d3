"""The ladder's savers are real ones: LangGraph's own suite and a busy graph raise no alarm on them."""

import json
import subprocess
from pathlib import Path

import pytest

from amibench.model import Subject
from amibench.model.paths import PACKAGE
from amibench.runtime.environments import build, locks

pytestmark = pytest.mark.stores
SUITE = {"langgraph-checkpoint-conformance": "0.0.2"}
TESTS_IN_SUITE = 58  # of the five capabilities that every saver must have


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    python = build.interpreter(locks.resolve(Subject("reference", {}, "conformance", packages=SUITE)))
    folder = tmp_path_factory.mktemp("conformance")
    (folder / "amibench").symlink_to(PACKAGE)  # without the packages that lie beside it
    command = [python, Path(__file__).parents[1] / "savers" / "ladder_in_use.py", folder]
    done = subprocess.run(command, capture_output=True, text=True, env={"PYTHONPATH": str(folder)})
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "saver",
    ["anchored reject", "anchored warn", "anchored audit", "mac reject", "bound reject", "chained reject"],
)
def test_langgraphs_suite_passes_with_no_alarm(found, saver):
    clean = {"base": True, "passed": TESTS_IN_SUITE, "failures": [], "warnings": [], "audit": []}
    assert found["conformance"][saver] == clean


@pytest.mark.parametrize(
    ("mode", "alarm"), [("reject", "failures"), ("warn", "warnings"), ("audit", "audit")]
)
def test_an_alarm_during_the_suite_would_be_seen(found, mode, alarm):
    assert "does not match its tag" in found["damaged"][mode][alarm][0]


def test_parallel_nodes_pauses_forks_and_a_repeated_put_raise_no_alarm(found):
    clean = {"seen": ["a", "again", "b", "c", "d", "inner", "yes"], "audit": [], "left": 0}
    assert list(found["honest"].values()) == [clean] * 8


def test_a_later_write_does_not_bless_an_edit(found):
    assert [bool(problems) for problems in found["later write"].values()] == [True] * 4


def test_every_way_to_read_is_checked(found):
    every = dict.fromkeys(("get_tuple", "list", "list all", "delta"), True)
    assert list(found["refused"].values()) == [every] * 4
