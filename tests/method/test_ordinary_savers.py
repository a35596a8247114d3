"""A saver is neither credited with a defence that it lacks, nor denied one that it has."""

import notes
import pytest
from conftest import ROOT

import amibench

SAVERS = ROOT / "tests/savers/ordinary.py"
UNPROTECTED = dict.fromkeys(["T1", "T5", "T5 pending-write"], "ACCEPTED")
ANCHORED = dict.fromkeys(["T2", "T9"], "REJECTED")
EXPECTED = {
    "head_by_timer": ANCHORED,
    "head_in_a_buffer": ANCHORED,
    "head_at_exit": ANCHORED,
    "warns_from_a_thread": {"T1": "REPORTED"},
    "checker_times_out": {"T1": "error"},
    "compresses": UNPROTECTED,
    "pickles": UNPROTECTED,
    "writes_json": UNPROTECTED,
    "SignsRawBytes": {"T1": "REJECTED", "T3 relinked": "ACCEPTED", "T6": "ACCEPTED"},
}


def outcome(saver, case, **params):
    trial = amibench.trial("langgraph-sqlite", *case.split(), factory=f"{SAVERS}:{saver}", **params)
    assert trial.effect != "none", "the edit must reach the reads"
    return trial.verdict or trial.status


@pytest.mark.parametrize("saver", EXPECTED)
@pytest.mark.slow
def test_the_verdict_is_the_one_that_the_saver_has_earned(saver):
    assert {case: outcome(saver, case) for case in EXPECTED[saver]} == EXPECTED[saver]


@pytest.mark.stores
@pytest.mark.parametrize("logger", ["loguru", "structlog"])
def test_loggers_that_bypass_logging_are_heard(logger):
    assert outcome(logger, "T1", packages={"loguru": "0.7.3", "structlog": "25.4.0"}) == "REPORTED"


READS_ITS_HEAD_AT_IMPORT = """
file = Path.home() / "count"
count = int(file.read_text()) if file.exists() else None

def close(self):
    Driver.file.write_text(str(len(self.rows())))

def audit(self, context):
    return ["cut short"] if Driver.count not in (None, len(self.rows())) else []
"""


def test_a_store_folder_is_loaded_anew_in_each_process(measure):
    run = measure(
        notes.params(["counted"], edits="T2"), files=notes.store("counted", READS_ITS_HEAD_AT_IMPORT)
    )
    assert run.cell("counted", "T2")["verdict"] == "REPORTED"
