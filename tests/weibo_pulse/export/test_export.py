import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from flows.imports import import_files
from weibo_pulse import PulseError, export_table, load_comments, load_regions, load_series
from weibo_pulse.files import read_columns
from weibo_pulse.selection import stored

DOCS = Path(__file__).resolve().parents[3] / "docs"
TEXTS = ["武汉加油", "太失望了", "=1+1 谢谢医生", "真让人生气", "口罩到了", ""]


def fill(days=9, **options):
    """Comments from a Thursday, 27 February 2020. Those of the second day have no region."""
    random = np.random.default_rng(1)
    times = pd.date_range("2020-02-27", periods=days * 240, freq="6min")
    rows = pd.DataFrame({"time": times, "text": random.choice(TEXTS, len(times))})
    rows["post_id"] = random.integers(1, 6, len(times))
    rows["region"] = np.where(times.day == 28, "", random.choice(["湖北", "广东", "日本", ""], len(times)))
    rows[times.day != 2].to_csv("in.csv", index=False)
    import_files("in.csv", "covid", **options)


def test_regions_add_up_and_their_errors_allow_for_threads():
    fill(continuous=True)
    table, comments = load_regions(period="month"), load_comments()
    assert (len(table), table.n.sum(), set(table.status)) == (2 * 36, len(comments), {"partial"})
    row = table[table.region == "湖北"].iloc[1]
    own = comments[(comments.region == "湖北") & (comments.created_at >= "2020-02-29T16:00Z")]
    scored = own.dropna(subset="score")
    assert (row.n, row.n_posts, row.n_profile, row.region_code) == (len(own), 5, len(own), "420000")
    assert row.score_mean == pytest.approx(scored.score.mean(), abs=1e-6)
    assert row.score_stderr > row.score_noise == pytest.approx(scored.score.sem(), rel=0.01)
    assert {start.day_name() for start in load_regions(period="week").period_start + pd.Timedelta("8h")} == {
        "Monday"
    }
    assert load_regions(period="all", since="2020-03-01", until="2020-03-02").n.sum() == 240


def test_a_regions_gap_is_never_a_zero():
    fill(days=6)
    tibet = load_regions().query("region == '西藏'")
    assert list(tibet.status) == ["imported", "missing", "imported", "imported", "missing", "imported"]
    assert list(tibet.n.fillna(-1)) == [0, -1, 0, 0, -1, 0]
    assert tibet.score_mean.isna().all()
    assert load_regions(since="2021-01-01").empty


def test_exports_hold_what_the_functions_give():
    fill(days=6)
    view = {
        "freq": "1h",
        "region": "湖北",
        "since": "2020-02-29",
        "fill": "ffill",
        "long": True,
        "target": "n",
    }
    export_table("s.parquet", **view)
    pd.testing.assert_frame_equal(pd.read_parquet("s.parquet"), load_series(**view))
    result = export_table("c.csv", table="comments", since="2020-02-27 07:00", until="2020-02-29 09:00")
    expected = load_comments(since="2020-02-27 07:00", until="2020-02-29 09:00")
    assert read_columns("c.csv", text=None)["text"].to_pylist() == list(expected.text)
    assert result.rows == len(expected)
    assert export_table("none.csv", table="comments", since="2021-01-01").rows == 0
    assert export_table("r.xlsx", table="regions", freq="week").rows == 2 * 36
    assert [
        line[1:].split("`")[0]
        for line in re.findall("`.*", Path("r.xlsx.datasheet.md").read_text("utf-8").split("## Columns")[1])
    ] == list(load_regions())


def test_the_data_sheet():
    fill(days=6)
    sheet = export_table("s.csv", freq="1d").data_sheet.read_text("utf-8")
    version = load_comments().scorer_version[0]
    for words in (
        "`covid`",
        "2020-02-27 00:00 to 2020-03-03 00:00",
        version,
        "`in.csv`: 1,200 rows",
        "`missing`: 1 bins",
        "not the population",
    ):
        assert words in sheet


@pytest.mark.parametrize("where", [None, "post_id <> '' -- any"])
def test_the_data_sheet_counts_the_exported_comments_where_a_period_cuts_a_bin(where):
    fill(days=1)
    period = {"since": "2020-02-27 07:05", "until": "2020-02-27 07:29"}
    result = export_table("c.csv", table="comments", where=where, **period)
    sheet = result.data_sheet.read_text("utf-8")
    assert result.rows == 4 and "We analysed 4 Weibo comments" in sheet and " 4 条评论" in sheet
    assert "created_at >=" not in sheet


def test_the_data_sheet_says_that_it_counts_the_groups_that_top_leaves_out():
    fill(days=1)
    result = export_table("c.csv", table="comments", by="region", top=1)
    sheet = result.data_sheet.read_text("utf-8")
    assert result.rows < 240 and "Comments: 240," in sheet and "count the comments of all groups" in sheet


def test_refusals_write_nothing():
    fill(days=1)
    for output, options, words in [
        ("o.csv", {"table": "comments", "lag": "1h"}, "--lag does not apply"),
        ("o.csv", {"table": "people"}, "series, comments, regions"),
        ("o.csv", {"table": "regions", "freq": "1h"}, "day, week, month"),
        ("o.csv", {"target": "n"}, "--long"),
        ("o.csv", {"topic": "flu"}, "covid"),
        ("o.csv", {"lag": "1h"}, "import"),
        ("data/series/o.parquet", {}, "outside the store"),
    ]:
        with pytest.raises(PulseError, match=words):
            export_table(output, **options)
    assert not list(Path().rglob("o.*"))


def run_examples(name):
    """Run a page's commands and Python, and return the names that the Python defines."""
    page, names = (DOCS / name).read_text("utf-8"), {}
    for line in re.findall("^weibo-pulse (.*)", page, re.M):
        result = CliRunner().invoke(app, shlex.split(line, comments=True), catch_exceptions=False)
        assert result.exit_code == 0 and result.stdout
    for example in re.findall("^```python\n(.*?)^```", page, re.M | re.S):
        exec(example, names)
    return names


def test_the_examples_of_the_comparing_page_run():
    fill(continuous=True)
    names = run_examples("comparing.md")
    assert names["masks"]["n"].sum() == (load_comments()["text"] == "口罩到了").sum()
    assert "within each value of region" in names["result"].sentence


def test_the_examples_of_the_modelling_page_run():
    fill(continuous=True)
    names = run_examples("modelling.md")
    days = load_series(freq="1d").dropna(subset="score_mean")
    for name in ("with_pandas", "with_duckdb", "with_polars"):
        assert list(names[name]["mood"]) == pytest.approx(list(days.score_mean))
    assert len(names["predicted"]) == 24
    assert names["predicted"].notna().all(axis=None)


def test_a_regions_days_are_the_same_in_its_series_and_in_the_table(monkeypatch):
    monkeypatch.setattr(stored, "ROWS_A_PART", 300)
    fill(days=6, continuous=True)
    table, series = load_regions().query("region == '湖北'"), load_series(freq="1d", region="湖北")
    assert list(series.status) == list(table.status) == ["imported", "missing", *["imported"] * 4]
    for name in ("n", "score_mean", "score_stderr", "score_noise", "rule_stderr", "negative_share"):
        np.testing.assert_allclose(series[name].astype(float), table[name].astype(float))
