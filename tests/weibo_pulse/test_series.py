import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

from flows.build import build
from tests.stores import TEXTS, at, comment, deliver, fill
from weibo_pulse import PulseError, export_table, load_comments, load_series
from weibo_pulse.series import live_since
from weibo_pulse.series.coverage import gaps
from weibo_pulse.store import NewBatch


def column(series, name):
    return [None if pd.isna(value) else value for value in series[name]]


def crowd(size=1500, minutes=4000, seed=0):
    random = np.random.default_rng(seed)
    return [
        comment(
            int(random.integers(minutes)),
            number,
            text=TEXTS[random.integers(len(TEXTS))],
            author_key=f"a{random.integers(30)}",
            post_id=f"p{random.integers(4)}",
            region=[None, "湖北", "广东"][random.integers(3)],
        )
        for number in range(size)
    ]


def test_a_gap_is_null_and_a_quiet_bin_is_zero():
    store = fill([comment(1), comment(61, 1)], [(0, 24, "complete"), (36, 48, "partial", "budget")])
    series = load_series()
    assert list(series["status"]) == ["complete", "complete", "missing", "partial", "missing", "partial"]
    assert column(series, "n") == [1, 0, None, 0, None, 1]
    assert column(series, "score_sum")[1:3] == [0, None]
    assert list(series["score_mean"].notna()) == [True, False, False, False, False, True]
    assert series["score_stderr"].isna().all()
    assert [(gap.start, gap.status, gap.reason) for gap in gaps(store, "t")][:2] == [
        (at(24), "missing", None),
        (at(36), "partial", "budget"),
    ]


def test_an_import_says_nothing_of_its_empty_bins_unless_continuous():
    rows = [comment(1), comment(30, 1)]
    fill(rows, source="a.csv")
    assert list(load_series()["status"]) == ["imported", "missing", "imported"]
    fill(rows, [(1, 31, "imported")], source="a.csv")
    assert column(load_series(), "n") == [1, 0, 1]
    fill(rows, source="a.csv")
    assert column(load_series(), "n") == [1, None, 1]


def test_unknown_authors_and_threads_are_not_counted_as_none():
    fill([comment(1, author_key=None, post_id=None)])
    row = load_series().iloc[0]
    assert row[["n_authors", "n_posts", "author_mean", "post_mean", "top_post_share"]].isna().all()


@pytest.mark.parametrize("freq", ["12min", "36min", "1h", "84min", "1d", "2d", "week"])
@pytest.mark.parametrize("region", [None, "湖北"])
def test_every_column_equals_sql_over_the_comments(freq, region):
    fill([row | {"region": row["region"] or "北京"} for row in crowd()], [(0, 4000, "complete")])
    width = {"week": "7 days", "1d": "1 day", "2d": "2 days"}.get(freq, freq)
    expected = duckdb.sql(f"""
        with c as (
            select *, score::double s, rule_score::double r, (epoch(created_at) - 316800)::bigint
                // epoch(interval '{width}')::bigint b
            from 'data/comments/*/*.parquet' where {f"region = '{region}'" if region else "true"}),
        a as (select b, avg(m) author_mean from (select b, avg(s) m from c group by b, author_key) group by b),
        p as (select b, avg(m) post_mean, max(k) / sum(k) top_post_share
              from (select b, avg(s) m, count(*) k from c group by b, post_id) group by b)
        select * from (
            select b, count(*) n, count(s) n_scored, count(distinct author_key) n_authors,
                count(distinct post_id) n_posts, count(*) filter (label = 1) n_positive,
                count(*) filter (label = 0) n_neutral, count(*) filter (label = -1) n_negative,
                avg(s) score_mean, avg(p_negative) negative_share, coalesce(sum(s * s), 0) score_sumsq,
                avg(r) rule_mean, coalesce(sum(r), 0) rule_sum,
                (count(nullif(text, '')) - count(distinct nullif(text, ''))) / count(*) duplicate_share
            from c group by b) join a using (b) join p using (b) order by b
    """).df()  # fmt: skip
    series = load_series(freq=freq, region=region).query("n > 0")
    for name in expected.columns[1:]:
        np.testing.assert_allclose(series[name].astype(float), expected[name], atol=1e-7, err_msg=name)


def test_days_are_beijing_days_and_a_day_with_a_gap_is_partial():
    fill([comment(719), comment(720, 1)], [(-720, 1000, "complete")])
    series = load_series(freq="1D")
    assert list(series["bin_start"]) == [at(-720), at(720)]
    assert list(series["status"]) == ["complete", "partial"]
    assert column(load_series(freq="1d", long=True, target="n"), "y") == [1, None]


def test_a_period_selects_the_bins_that_start_in_it():
    fill(crowd(200, 600))
    assert len(load_series(since="2024-03-04 13:00", until="2024/3/4 14:00")) == 5
    assert list(load_series(freq="1h", since="2024-03-04 12:30", until="2024-03-04T07:00Z")["bin_start"]) == [
        at(60),
        at(120),
    ]
    assert load_series(freq="1h", since="2025-01-01").empty
    assert load_comments(since=at(60), until=at(120))["created_at"].between(at(60), at(119)).all()


def test_comments_of_unknown_origin_leave_a_region_unknown():
    fill([comment(1, region="湖北"), comment(13, 1), comment(25, 2, region="广东")], [(0, 48, "complete")])
    assert column(load_series(region="hubei"), "n") == [1, None, 0, 0]
    assert len(load_comments(region="湖北省")) == 1
    with pytest.raises(PulseError, match="not a region"):
        load_series(region="美国")


def test_gaps_are_filled_only_on_request():
    fill(
        [comment(1), comment(25, 1), comment(26, 2), comment(27, 3)],
        [(0, 12, "complete"), (24, 36, "complete")],
    )
    long = load_series(long=True, target="n")
    assert list(long.columns) == ["unique_id", "ds", "y"]
    assert column(long, "y") == [1, None, 3]
    for how, middle in {"ffill": 1, "interpolate": 2, "zero": 0}.items():
        filled = load_series(fill=how)
        assert (filled["n"][1], filled["status"][1]) == (middle, "missing")
        assert filled["score_mean"].notna().all()
        assert (
            list(filled["score_stderr"].isna()) == list(filled["score_noise"].isna()) == [True, True, False]
        )


@pytest.mark.parametrize("freq", ["12min", "1h"])
def test_as_of_and_lag_equal_what_a_live_reader_saw(freq):
    random, seen = np.random.default_rng(1), {}
    rows = crowd(200, 230)
    arrival = [row["created_at"] + pd.Timedelta(minutes=random.exponential(25)) for row in rows]
    for minute in range(13, 250, 12):
        new = [row for row, time in zip(rows, arrival, strict=True) if at(minute - 12) < time <= at(minute)]
        verdict = [(max(0, minute - 49), minute - 1, "complete" if minute % 5 else "partial")]
        store = fill(new, [*verdict, (minute - 1, minute, "partial")], now=minute, live=True)
        seen[at(minute + 1)] = load_series(freq=freq)

    assert live_since(store, "t") == at(0)
    for moment, then in seen.items():
        pd.testing.assert_frame_equal(load_series(freq=freq, as_of=moment), then)
    lagged = load_series(freq=freq, lag="26min").set_index("bin_start")
    compared = [start for start in lagged.index if start + pd.Timedelta(freq) + pd.Timedelta("26min") in seen]
    assert len(compared) >= 3
    for start in compared:
        then = seen[start + pd.Timedelta(freq) + pd.Timedelta("26min")].set_index("bin_start")
        pd.testing.assert_series_equal(lagged.loc[start], then.loc[start])
    assert lagged["n"].sum() < load_series()["n"].sum()
    assert len(load_comments(as_of=at(62))) == seen[at(62)]["n"].sum()


@pytest.mark.parametrize("source", ["crawl", "a.csv"])
@pytest.mark.parametrize("view", [{"as_of": at(620)}, {"lag": "1h"}])
def test_an_imported_or_backfilled_period_has_no_past_view(source, view):
    fill([comment(601, 1)], [(600, 612, "complete")], now=613, live=True)
    fill([comment(1)], source=source, now=5000)
    with pytest.raises(PulseError, match="imported or backfilled"):
        load_series(**view)
    assert column(load_series(since=at(600), **view), "n") == [1]


@pytest.mark.parametrize("topic", ["#武汉加油#", "007", "a/b\\..:*?", "CON", "topic=x"])
def test_any_topic_name_opens_in_pandas_duckdb_and_polars(topic):
    fill([comment(1)], topic=topic)
    fill([comment(1, region="湖北"), comment(2000, 1)], topic=topic.swapcase() + " ")
    assert len(load_series(topic)) == 1
    for table, glob in (("series", "data/series/*.parquet"), ("comments", "data/comments/*/*.parquet")):
        frame = pd.read_parquet(f"data/{table}")
        assert topic in set(frame["topic"])
        assert len(frame) == len(pl.read_parquet(glob)) == len(duckdb.sql(f"select topic from '{glob}'"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"topic": "other"}, "no topic 'other'.*: t"),
        ({"data": "elsewhere"}, "no store"),
        ({"freq": "10min"}, "multiple of 12"),
        ({"freq": "1M"}, "not a length of time"),
        ({"lag": "999999w"}, "longer than 50 years"),
        ({"since": "03/04/2024"}, "year first"),
        ({"since": "2024-03-05", "until": "2024-03-05"}, "empty"),
        ({"as_of": "2024-03-05", "lag": "1h"}, "one of them"),
        ({"region": "湖北"}, "has a region"),
        ({"region": "湖北,湖南"}, "not a region"),
        ({"region": "湖北武汉"}, "not a region"),
        ({"region": ["湖北", "湖南"]}, "not a region"),
        ({"fill": "mean"}, "ffill"),
        ({"long": True, "target": "status"}, "score_mean"),
    ],
)
def test_bad_requests_name_their_cause(arguments, message):
    fill([comment(1)])
    with pytest.raises(PulseError, match=message):
        load_series(**arguments)


def test_reading_loads_no_crawler_orchestrator_or_model():
    heavy = "{'scrapy', 'prefect', 'onnxruntime', 'tensorflow', 'rjieba'}"
    code = f"import sys; from weibo_pulse import load_series; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_small_file_does_not_mend_a_crawls_gap():
    fill([comment(1), comment(37, 1)], [(0, 24, "partial", "budget"), (24, 36, "complete")])
    fill([comment(minute, 2) for minute in (2, 14, 26, 38, 50)], source="a.csv")
    for freq, expected in (
        ("12min", ["partial", "partial", "imported", "partial", "imported"]),
        ("1h", ["partial"]),
    ):
        assert list(load_series(freq=freq)["status"]) == expected
    assert column(load_series(long=True, target="n"), "y") == [None, None, 1, None, 1]


def test_a_continuous_file_mends_it_unless_more_is_known_to_be_absent():
    store = deliver()
    with NewBatch(store, "t") as batch:
        batch.cover(at(0), at(12), "partial", "budget")
        batch.cover(at(12), at(24), "partial", "withheld", lacking=40)
    fill([comment(1), comment(13, 1)], [(0, 24, "imported")], source="a.csv")
    assert list(load_series()["status"]) == ["imported", "partial"]


def test_seen_share_weighs_what_is_held_against_what_is_lacking():
    store = deliver([comment(1), comment(2, 1), comment(3, 2), comment(25, 3), comment(49, 4, curated=True)])
    with NewBatch(store, "t") as batch:
        for number, lacking in enumerate([1, 5, 0, 0, None]):
            batch.cover(at(12 * number), at(12 * number + 12), "partial", "withheld", lacking=lacking)
    build("data")
    for options in ({}, {"mentions": "加油"}):
        assert column(load_series(**options), "seen_share") == [0.75, 0, 1, None, None]
    assert column(load_series(freq="1h"), "seen_share") == [0.4]
    sheet = export_table("s.csv").data_sheet.read_text("utf-8")
    assert (
        "about 40.0% of the comments that Weibo announced" in sheet and "Curated: 1 comments (20.0%)" in sheet
    )
