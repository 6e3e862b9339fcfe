import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from tests.crowds import DAY, crowd, feeling, keep, step
from tests.stores import comment, contents, fill
from weibo_pulse import PulseError
from weibo_pulse.store import Store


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


@pytest.mark.parametrize(
    "arguments", [["M9"], ["--since", "2024-03-04"], ["M1", "--heat"], ["--by", "region"]]
)
def test_explain_refuses(fallen, arguments):
    with pytest.raises(PulseError):
        run("explain", *arguments)


def test_the_list_and_the_explanation_give_one_size(fallen):
    [listed] = json.loads(run("explain", "--json"))
    why = json.loads(run("explain", "情1", "--json"))
    assert (listed["point"], listed["cause"], listed["strict"]) == ("M1", "tone", True)
    assert listed["change"] == pytest.approx(why["change"])


def test_both_commands_select_and_group():
    falling = feeling(crowd(np.full(DAY, 30), step(DAY, 60, 0.3, -0.3), region="湖北", text="涨价"), "anger")
    rising = crowd(np.full(DAY, 30), step(DAY, 60, -0.3, 0.3), region="广东")
    keep(pd.concat([falling, rising], ignore_index=True))
    assert run("explain").strip() == "No turning points."
    for selection in (("--where", "region = '湖北'"), ("--mentions", "涨价,门票", "--once-per-campaign")):
        told = run("explain", "M1", *selection, "--by", "region")
        assert "Change: -0.600" in told and "湖北" in told and "anger" in told

    options = ("--mentions", "涨价", "--by", "region", "--top", "1", "--event", "2024-03-04 20:00=Prices=up")
    page = Path(run("report", *options).strip()).read_text(encoding="utf-8")
    for statement in (
        "Only comments that mention 涨价",
        "Groups by region",
        "2024-03-04 20:00 Prices=up",
        "−0.30",
    ):
        assert statement in page


def test_the_report_shows_the_accuracy_of_the_scorer_that_built_the_topic():
    store = fill([comment(minute, minute) for minute in range(30)], topic="built")
    keep(crowd([5]), topic="older")
    measured = store.record("built").built.accuracy[0]
    for topic, shown in (("built", True), ("older", False)):
        page = Path(run("report", "--topic", topic, "--language", "ZH").strip()).read_text(encoding="utf-8")
        assert (f"宏平均 F1 {measured.macro_f1:.2f}（{measured.rows:,} 条）" in page) == shown


def test_a_released_store_gives_a_report_and_is_left_as_it_is():
    shutil.copytree(Path(__file__).parents[1] / "stored" / "format-1", "data")
    before = contents()
    for topic in Store("data").topics():
        assert "The mood now" in Path(run("report", "--topic", topic).strip()).read_text(encoding="utf-8")
    assert contents() == before


@pytest.mark.parametrize("command", ["forecast --model last", "backtest", "sample", "score 加油"])
def test_no_command_writes_its_output_among_the_store_s_tables(command):
    fill([comment(1)])
    before = contents()
    with pytest.raises(PulseError, match="among the store's own tables"):
        run(*command.split(), "--output", "data/series/mine.parquet")
    assert contents() == before
