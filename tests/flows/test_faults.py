import random

import pytest

from benchmarks import faults


@pytest.mark.parametrize("name", faults.WORKS)
def test_a_disturbed_run_loses_and_doubles_nothing(name, monkeypatch):
    for variable in ("WEIBO_BASE_URL", "SCRAPY_SETTINGS_MODULE"):
        monkeypatch.setenv(variable, "")  # so that they are restored
    with faults.works() as works:
        struck = list(faults.trials(name, works[name], ["kill", *faults.FAULTS], random.Random(0)))
    assert sum(struck) >= 2
