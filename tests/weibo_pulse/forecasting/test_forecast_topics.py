"""Forecasts and backtests of a stored topic, and the backtest's measures."""

import numpy as np
import pandas as pd
import pytest

from tests.stores import at, comment, contents, fill
from weibo_pulse import PulseError, backtest, forecast, load_series
from weibo_pulse.forecasting import Prediction, store_forecast, stored_errors
from weibo_pulse.forecasting.keywords import count_words
from weibo_pulse.forecasting.results import measure
from weibo_pulse.schema import FORECASTS


def comments(first, stop, copies=1, offset=0):
    """Between 1 and 4 comments in each of these bins, `copies` times."""
    return [
        comment(12 * bin + 1, offset + bin + number)
        for bin in range(first, stop)
        for number in range((1 + bin % 4) * copies)
    ]


def spy(seen):
    def watcher(history, horizon):
        seen.append(history)
        return Prediction(*np.zeros((3, horizon)))

    watcher.reads_keywords = True
    return watcher


def test_a_topic_and_its_table_give_the_same_forecast():
    fill(comments(0, 30), source="a.csv")
    pd.testing.assert_frame_equal(forecast(), forecast(load_series()))
    hours = forecast("t", "data", target="n", freq="1h", horizon=2)
    assert list(hours["bin_start"]) == [at(360), at(420)]


def test_a_live_topic_is_backtested_on_what_was_known_at_each_origin():
    fill(comments(0, 10), [(0, 120, "complete")], now=119, live=True)
    fill(comments(10, 14) + comments(0, 10, offset=500), [(120, 168, "complete")], now=170, live=True)
    fill(comments(-20, -10), now=9000)  # backfilled later, so unknown at the origin
    seen = []
    result = backtest(model=spy(seen), target="n", since=at(120), horizon=4, keywords=["加油", "没有的词"])

    assert result.as_of and "as it was known" in result.reading
    assert seen[0].bins["value"].dropna().tolist() == [1 + bin % 4 for bin in range(10)]
    assert load_series(since=at(0))["n"][0] == 2
    assert seen[0].keywords.sum().to_dict() == {"加油": 3, "没有的词": 0}
    assert result.points.query("model == 'watcher'")["actual"].tolist() == [3, 4, 1, 2]


def test_an_imported_topic_says_that_it_has_no_past_view():
    fill(comments(0, 30), source="a.csv")
    result = backtest(model="last")
    assert not result.as_of and "as it stands today" in result.reading
    assert set(result.errors["model"]) == {"last", "mean", "smoothing"}  # less than a day: no `seasonal`


def test_keywords_are_chosen_from_the_comments_before_the_origin():
    fill(comments(0, 30) + [comment(300, number, text="封城") for number in range(100, 200)], source="a.csv")
    seen = []
    for origin in (240, 360):
        forecast(model=spy(seen), until=at(origin))
    assert "失望" in seen[0].keywords and "封城" not in seen[0].keywords
    assert seen[1].keywords["封城"].max() == 100


def test_forecasts_are_stored_once_and_scored_later():
    store = fill(comments(0, 4), [(0, 48, "complete")], now=49, live=True)
    assert store_forecast(store, "t", at(49)).empty
    assert not store.days(FORECASTS, "t")

    fill(comments(4, 21), [(48, 240, "complete"), (240, 252, "partial")], now=242, live=True)
    store_forecast(store, "t", at(242))
    before = contents()
    made = store_forecast(store, "t", at(243))
    assert contents() == before
    stored = pd.read_parquet("data/forecasts")
    assert len(made) == len(stored) == 40 and set(stored["target"]) == {"score_mean", "n"}
    assert (stored["origin"] == at(240)).all() and stored["bin_start"].max() == at(240 + 228)
    with pytest.raises(PulseError, match="no stored forecast of n for a bin observed since"):
        stored_errors(target="n")

    fill(comments(21, 22), [(240, 264, "complete")], now=265, live=True)
    errors = stored_errors(target="n").errors.iloc[0]
    assert errors["points"] == 2
    assert errors["mae"] == pytest.approx(abs(stored.query("target == 'n'")["forecast"][:2] - [1, 2]).mean())


def test_the_measures_follow_their_definitions_on_observed_bins():
    points = pd.DataFrame({"actual": [3, 4, None], "forecast": [6, 8, 99], "lower": 0, "upper": 3})
    expected = {"points": 2, "mae": 3.5, "rmse": 12.5**0.5, "mape": 100, "ec": 2 / 3, "coverage": 0.5}
    assert measure(points) == pytest.approx(expected)
    assert np.isnan(measure(points.assign(actual=[0, 4, None]))["mape"])


def test_origins_roll_by_the_step_and_a_winning_baseline_is_named():
    series, seen = pd.Series(np.arange(100.0), pd.date_range("2024-01-01", periods=100)), []
    result = backtest(series, model=spy(seen), history=30, horizon=5, step=20)
    assert [(past.values[0], past.values[-1]) for past in seen] == [(0, 29), (20, 49), (40, 69), (60, 89)]
    assert result.baseline_won
    assert result.verdict.startswith(
        "A baseline wins: last has an RMSE 95.0% below that of watcher (95% interval"
    )
    assert backtest(series, horizon=5, step=10).verdict.startswith("auto wins")
    with pytest.raises(PulseError, match="too few to test 99 ahead"):
        backtest(series, horizon=99)


def test_a_stored_forecast_is_never_dated_back_to_the_end_of_the_series():
    store = fill(comments(0, 20), [(0, 240, "complete")], now=600)
    assert set(store_forecast(store, "t", at(605))["origin"]) == {at(600)}
    assert store_forecast(store, "t", at(60 * 24 * 30)).empty


def test_an_erased_text_leaves_its_bins_keyword_counts_unknown():
    rows = pd.DataFrame({"created_at": [at(1), at(2), at(13)], "text": [None, "加油", "加油"]})
    counts = count_words(rows, pd.date_range(at(0), periods=3, freq="12min"), ["加油"], "t")
    np.testing.assert_array_equal(counts["加油"], [np.nan, 1, 0])


@pytest.mark.filterwarnings("error")
def test_a_short_sampled_backfill_has_a_stored_mood_and_no_heat():
    store = fill([comment(36 * bin, bin % 5) for bin in range(8)], [(0, 480, "partial")], now=480)
    made = store_forecast(store, "t", at(480))
    assert set(made["target"]) == {"score_mean"}
    assert (made["lower"] < made["forecast"]).all() and (made["forecast"] < made["upper"]).all()
