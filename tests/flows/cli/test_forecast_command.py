import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.cli.forecast import app
from tests.stores import comment, fill
from weibo_pulse import PulseError


@pytest.fixture(autouse=True)
def cases(isolated):
    rows = "".join(f"2020-03-{day:02},{day * 10}\n" for day in range(1, 21))
    Path("cases.csv").write_text(f"date,cases\n{rows}", encoding="utf-8")


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def test_a_forecast_is_printed_written_or_given_as_json():
    line = "forecast --input cases.csv --model last --horizon 2"
    assert run(line).splitlines()[-1].split()[:3] == ["2020-03-22", "00:00", "200.000"]
    assert [row["forecast"] for row in json.loads(run(f"{line} --json"))] == [200, 200]
    assert run(f"{line} --output next.csv") == ""
    assert pd.read_csv("next.csv")["bin_start"][0] == "2020-03-21 00:00:00+08:00"


def test_a_backtest_shows_the_measures_its_view_and_the_winner():
    shown = run("backtest --input cases.csv --model mean,auto --step 3")
    assert all(word in shown for word in ("MAE", "RMSE", "MAPE", "EC", "coverage", "seconds", "no as_of"))
    result = json.loads(run("backtest --input cases.csv --step 1 --horizon 1 --json --output all.parquet"))
    assert (result["winner"], result["baseline_won"], result["as_of"]) == ("auto", False, False)
    assert next(row["mae"] for row in result["errors"] if row["model"] == "last") == 10
    assert len(pd.read_parquet("all.parquet")) == 5 * result["origins"]


def test_the_only_topic_is_the_default():
    fill([comment(minute * 12, minute) for minute in range(20)], source="a.csv")
    assert run("forecast").startswith("t: score_mean by auto")


def test_selections_groups_and_the_level_reach_both_commands():
    regions = ["湖北", "湖北", "北京"]
    fill([comment(4 * number, number, region=regions[number % 3]) for number in range(60)], source="a.csv")
    options = (
        "--model mean --target n --by region --top 1 --where region<>'湖北' --once-per-campaign --level 80"
    )
    title, header, _, first, *_ = run(f"forecast {options}").splitlines()
    assert title.endswith("with 80% intervals") and header.split()[0] == "region"
    assert first.split()[::3] == ["北京", "1.000"]
    assert "80% coverage" in run(f"backtest {options} --step 4")
    result = json.loads(run(f"backtest {options} --mentions 加油,失望 --step 4 --json"))
    assert (result["level"], result["errors"][0]["region"], result["winner"]) == (0.8, "北京", None)
    assert set(result["leads"][0]) == {"model", "against", "lead", "lower", "upper"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forecast", "no store with a topic"),
        ("forecast --input absent.csv", "no such file"),
        ("forecast --input cases.csv --topic t", "Give one of them"),
        ("forecast --input cases.csv --output cases.csv", "is also an input"),
        ("backtest --input cases.csv --output errors.doc", "names no format"),
        ("backtest --input cases.csv --stored", "already made"),
        ("backtest --stored --level 80", "already made"),
        ("backtest --stored --history 100", "already made"),
        ("backtest --input cases.csv --model auto,last --keywords cases.csv", "no effect on auto, last"),
        ("backtest --input cases.csv --step 0", "step cannot be 0"),
    ],
)
def test_a_bad_request_is_refused(line, message):
    with pytest.raises(PulseError, match=message):
        run(line)
