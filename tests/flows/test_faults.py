import random

import pytest

from benchmarks import faults
from benchmarks.works import WORKS

BUILDS_TOO = ("upgrade", "measure")
"""The other faults are tried on a plain build."""


@pytest.mark.parametrize("name", WORKS)
def test_a_disturbed_run_loses_and_doubles_nothing(name, monkeypatch):
    if name == "measure":
        pytest.importorskip("onnx")
    for variable in ("WEIBO_BASE_URL", "SCRAPY_SETTINGS_MODULE"):
        monkeypatch.setenv(variable, "")  # so that they are restored
    with WORKS[name]() as work:
        others = [] if name in BUILDS_TOO else faults.other_faults(work)
        struck = list(faults.trials(name, work, ["kill", "kill", *others], random.Random(0)))
    assert sum(struck) >= len(struck) // 2
