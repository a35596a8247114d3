"""The benchmark still runs. Its figures are not judged here."""

import re
import subprocess
import sys

import pytest
from conftest import ROOT


@pytest.mark.stores
def test_sections_of_the_benchmark_run_by_name():
    command = [sys.executable, ROOT / "benchmarks/bench.py", "--small", "trial", "check", "start"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert len(re.findall(r"^\| .+ \| \d.+ \| .+ \|$", printed, re.MULTILINE)) == 5, printed
