import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from flows import reporting
from flows.cli.app import app
from tests.crowds import DAY, crowd, keep, step
from tests.stores import comment, fill
from weibo_pulse import PulseError


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.fixture
def fallen():
    keep(crowd(np.full(DAY, 40), step(DAY, 60, 0.3, -0.3), text="\x1b[31m[bold]涨价"))


def test_explain_lists_the_turning_points_and_explains_one(fallen):
    assert "M1" in run("explain") and "2024-03-04 20:00" in run("explain")
    told = run("explain", "m1", "--quotes")
    assert "the same threads changed their tone" in told
    assert "[bold]涨价" in told and "\x1b" not in told


def test_explain_compares_two_periods(fallen):
    period = ("--since", "2024-03-04 20:00", "--until", "2024/3/5")
    why = json.loads(run("explain", *period, "--baseline-since", "2024-03-04", "--json"))
    assert (why["before"]["n"], why["after"]["n"]) == (2400, 800)
    assert why["change"] == pytest.approx(-0.6, abs=0.05)
    assert json.loads(run("explain", *period, "--heat", "--json"))["change"] == 0


@pytest.mark.parametrize("arguments", [["M9"], ["--since", "2024-03-04"], ["M1", "--heat"]])
def test_explain_refuses(fallen, arguments):
    with pytest.raises(PulseError):
        run("explain", *arguments)


FIGURE = {"value": 0.81}


@pytest.mark.parametrize(
    "figures",
    [
        {"other_eval": {"rows": 1234, "accuracy": 0.81, "macro_f1": FIGURE}},
        {"rows": {"test": 1234}, "after": {"accuracy": FIGURE, "macro_f1": FIGURE}},
    ],
)
def test_the_report_shows_the_accuracy_of_the_scorer_that_built_the_topic(monkeypatch, figures):
    monkeypatch.setattr(reporting, "read_card", lambda _: {"figures": figures})
    fill([comment(minute, minute) for minute in range(30)], topic="built")
    keep(crowd([5]), topic="older")
    for topic, shown in (("built", True), ("older", False)):
        page = Path(run("report", "--topic", topic, "--language", "ZH").strip()).read_text(encoding="utf-8")
        assert ("准确率 81%，宏平均 F1 0.81（1,234 条）" in page) == shown
