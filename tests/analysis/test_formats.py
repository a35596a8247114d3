"""Saved results open, whole, in every later release. The files in formats/ are never rewritten."""

import json
import shutil

import pandas as pd
import pytest
from conftest import ROOT

import amibench

SAVED = ROOT / "tests/formats/1"


@pytest.mark.parametrize(
    "name, load",
    [("results", amibench.load), ("coverage", amibench.load_coverage), ("cost", amibench.load_cost)],
)
def test_format_1_loads_whole(name, load):
    lines = [json.loads(line) for line in (SAVED / f"{name}.jsonl").read_text().splitlines()]
    for line, row in zip(lines, load(SAVED).to_dict("records"), strict=True):
        for key, value in line.items():
            assert pd.isna(row[key]) if value is None else row[key] == value, key


def test_format_1_can_be_reported_and_compared(cli, tmp_path):
    shutil.copy(SAVED / "results.jsonl", tmp_path)
    assert "REJECTED" in cli("report", tmp_path).stdout
    assert cli("compare", SAVED, tmp_path).code == 0


def test_a_later_format_is_refused_by_name(tmp_path):
    (tmp_path / "results.jsonl").write_text('{"format": 99}\n')
    with pytest.raises(amibench.BadInput, match="format 99"):
        amibench.load(tmp_path)
