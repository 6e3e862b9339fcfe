"""Forecasts of shares, selections and groups. The texts here are model-written."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests import stores
from tests.crowds import at, crowd, keep
from weibo_pulse import PulseError, backtest, forecast, load_series
from weibo_pulse.export import export_table
from weibo_pulse.forecasting import Prediction, ShortHistoryError
from weibo_pulse.store import Store, Transaction, locked
from weibo_pulse.store.catalog import Measure

BINS = 60
VOTE = "我已经为小舟投出宝贵的一票，请大家一起来支持最努力的歌手"


@pytest.fixture
def rows():
    """Twelve comments a bin: six from 湖北, four from 北京 and two from nowhere."""
    random = np.random.default_rng(0)
    rows = crowd(np.full(BINS, 12), mood=np.sin(np.arange(BINS) / 5) / 3, spread=0.2)
    return rows.assign(
        region=np.tile(["湖北"] * 6 + ["北京"] * 4 + [None] * 2, BINS),
        likes=random.integers(3, size=len(rows)),
        text=random.choice(["口罩难买", "今天天气"], len(rows)),
        author_key=rows.index.astype(str),
        p_anger=random.beta(0.3, 2, len(rows)),
    )


def watcher(seen):
    def watch(history, horizon):
        seen.append(history)
        return Prediction(*np.zeros((3, horizon)))

    return watch


@pytest.mark.parametrize("target", ["anger_share", "score_smoothed"])
@pytest.mark.parametrize(
    "selection",
    [{}, {"where": "likes > 0", "mentions": ["口罩"]}, {"by": "region"}, {"by": "likes", "top": 2}],
)
def test_a_selection_of_a_topic_its_table_and_its_export_give_the_same_forecast(rows, target, selection):
    keep(rows)
    export_table("series.parquet", smoothed=True, **selection)
    made = forecast(target=target, model="smoothing", **selection)
    for table in (load_series(smoothed=True, **selection), Path("series.parquet")):
        same = forecast(table, target=target, model="smoothing")
        as_text = {selection["by"]: "str"} if "by" in selection else {}  # as a file's groups are read
        pd.testing.assert_frame_equal(made.astype(as_text), same.astype(as_text))


def test_each_group_has_the_forecast_of_its_own_comments(rows):
    keep(rows)
    made = forecast(by="Region", horizon=2, level=80)
    assert list(made)[:3] == ["topic", "region", "target"]
    assert made["region"].fillna("none").tolist() == ["湖北", "湖北", "北京", "北京", "none", "none"]
    alone = forecast(region="北京", horizon=2, level=80)
    np.testing.assert_allclose(
        made.query("region == '北京'")[["forecast", "upper"]], alone[["forecast", "upper"]]
    )
    words = forecast(by="word", model="last", target="n", horizon=1).set_index("word")["forecast"]
    assert words["口罩"] == (rows["text"][-12:] == "口罩难买").sum()


def test_a_grouped_export_in_a_spreadsheet_keeps_its_groups_and_counts(rows):
    keep(rows)
    export_table("series.csv", by="region")
    seen = []
    made = forecast("series.csv", target="anger_share", top=2, model=watcher(seen), horizon=1)
    assert made["region"].tolist() == ["湖北", "北京"]
    assert [(set(past.bins["count"]), past.bounds) for past in seen] == [({6}, (0, 1)), ({4}, (0, 1))]


def test_several_topics_in_one_table_are_forecast_apart(rows):
    keep(rows, topic="a")
    keep(rows[::2], topic="b")
    made = forecast(load_series(["a", "b"]), target="n", horizon=1)
    assert made[["topic", "forecast"]].to_numpy().tolist() == [["a", 12], ["b", 6]]


def test_a_group_column_never_takes_the_place_of_a_result_column():
    days = pd.date_range("2024-01-01", periods=4).repeat(2)
    made = forecast(
        pd.DataFrame({"day": days, "model": ["x", "y", " x", "y "] * 2, "v": [1, 2] * 4}),
        by="model",
        model="last",
    )
    assert set(zip(made["model_group"], made["model"], made["forecast"], strict=True)) == {
        ("x", "last", 1),
        ("y", "last", 2),
    }


def test_a_group_with_too_little_history_is_named_and_left_out(rows):
    rows.loc[0, "region"] = "西藏"
    keep(rows)
    with pytest.warns(UserWarning, match="these groups: region 西藏"):
        assert forecast(by="region", model="last")["region"].nunique() == 2
    with pytest.warns(UserWarning, match="these groups: region 西藏"):
        assert backtest(by="region", model="last", step=20).errors["region"].nunique() == 2


def test_a_measures_share_is_bounded_and_weighed_by_its_count(rows):
    pairs = [[("stance_favor", p), ("stance_against", 1 - p)] for p in rows["p_anger"]]
    store = keep(
        rows.assign(
            measures=pd.arrays.ArrowExtensionArray(pa.array(pairs, pa.map_(pa.string(), pa.float32())))
        )
    )
    with locked(store):
        transaction = Transaction(store, "t")
        stance = Measure(version="1", classes=["favor", "against"])
        transaction.changes.built = (
            Store().record("t").built.model_copy(update={"measures": {"stance": stance}})
        )
        transaction.commit()
    seen = []
    forecast(target="stance_favor_share", by="region", top=1, model=watcher(seen))
    assert seen[0].bounds == (0, 1) and set(seen[0].bins["count"]) == {6}
    made = forecast(target="stance_favor_share")
    pd.testing.assert_frame_equal(
        made.assign(target="anger_share"), forecast(target="anger_share"), atol=1e-4
    )


def test_a_share_that_the_scorer_does_not_give_says_so(rows):
    keep(rows)
    with pytest.raises(ShortHistoryError, match="fear_share is unknown throughout"):
        forecast(target="fear_share")


def test_a_backtest_scores_each_group_and_chooses_them_before_its_first_origin(rows):
    latecomers = crowd(np.where(np.arange(BINS) >= 30, 50, 0), region="上海")
    keep(pd.concat([rows, latecomers], ignore_index=True))
    result = backtest(target="n", by="region", top=2, model="last", since=at(30), step=10, horizon=5)
    assert result.points.groupby("region")["actual"].mean().to_dict() == {"湖北": 6, "北京": 4}
    assert result.errors["region"].tolist() == ["湖北"] * 4 + ["北京"] * 4
    assert [line.split("]")[0] for line in result.verdict.splitlines()] == [
        "[region 湖北",
        "[region 北京",
        "[all groups together",
    ]


def test_a_campaign_is_not_known_at_origins_before_enough_accounts_had_joined_it(rows):
    rows.loc[rows.index[rows["bin"] == 10][:5], "text"] = VOTE
    rows.loc[rows["bin"] == 40, "text"] = VOTE
    keep(rows.drop(index=0))
    seen = []
    options = {"target": "n", "once_per_campaign": True, "since": at(30), "step": 15, "horizon": 15}
    result = backtest(model=watcher(seen), **options)
    assert [past.values[10] for past in seen] == [12, 8]
    assert result.points["actual"][10] == 1


def test_the_groups_of_a_live_topic_are_read_as_they_were_known():
    def comments(bins, count, first, region):
        return [
            stores.comment(12 * bin + 1, first + number, region=region)
            for bin in bins
            for number in range(count + bin % 2)
        ]

    stores.fill(comments(range(10), 1, 0, "湖北"), [(0, 120, "complete")], now=119, live=True)
    late = comments(range(14), 9, 100, "北京") + comments(range(14), 3, 200, "湖北")
    stores.fill(late, [(120, 168, "complete")], now=170, live=True)
    seen = []
    result = backtest(model=watcher(seen), target="n", by="region", top=1, since=stores.at(120), horizon=4)
    assert result.as_of and set(result.points["region"]) == {"湖北"}
    assert seen[0].values.tolist() == [1, 2] * 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "author_key"}, "follows no person"),
        ({"where": "lieks > 1"}, "likes"),
        ({"top": 2}, "largest groups of `by`"),
        ({"by": "comment_id", "target": "n"}, "720 groups, and at most 500"),
        ({"by": "hashtag"}, "no comment with a value of hashtag"),
        ({"mentions": "没有的词"}, "hold 0|No bin after any origin was observed"),
    ],
)
def test_a_bad_selection_names_its_cause(rows, options, message):
    keep(rows)
    for function in (forecast, backtest):
        with pytest.raises(PulseError, match=message):
            function(**options)


def test_a_groups_smoothed_mood_is_that_of_the_series_however_short_the_history(rows):
    keep(rows)
    seen = []
    forecast(target="score_smoothed", by="region", top=1, history=5, model=watcher(seen))
    series = load_series(smoothed=True, by="region", top=1)
    assert seen[0].values == pytest.approx(series["score_smoothed"][-5:].to_numpy())
