import importlib
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module


@pytest.mark.parametrize(
    ("program", "seconds", "megabytes", "problem", "last_line"),
    [
        ("print(1); print(2)", 60, 1000, "", "2"),
        ("raise SystemExit('broken')", 60, 1000, "failed with status 1: broken", ""),
        ("import time; time.sleep(60)", 0, 1000, "not run: stopped at 0 s", ""),
        ("import time; kept = b'x' * 10**8; time.sleep(60)", 60, 50, "not run: stopped at 50 MB", ""),
    ],
)
def test_only_a_process_that_ends_well_gets_a_number(script, program, seconds, megabytes, problem, last_line):
    outcome = script("processes").run_process([sys.executable, "-c", program], {}, seconds, megabytes)
    assert (outcome.problem, outcome.last_line) == (problem, last_line)
    assert np.isnan(outcome.seconds) == bool(problem)
