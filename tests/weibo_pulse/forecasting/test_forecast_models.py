"""What holds for every forecaster, and what `auto` and the baselines promise beyond it."""

import platform
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from weibo_pulse import PulseError, backtest, forecast
from weibo_pulse.forecasting import Prediction, ShortHistoryError
from weibo_pulse.forecasting.models import BASELINES, NAMES, PUBLISHED
from weibo_pulse.forecasting.models.hindcast import error_range
from weibo_pulse.schema import FORECASTS


@pytest.fixture(params=NAMES)
def model(request, monkeypatch):
    """Each model's name. The slow ones get less effort, which changes nothing that is tested here."""
    if request.param == "rvm":
        pytest.importorskip("fastrvm")  # not every platform has it
    effort = {
        "lssvm": {"swarm.PARTICLES": 8, "swarm.ROUNDS": 4},
        "eemd-transformer": {"modes.TRIALS": 3, "networks.MOST_STEPS": 3, "networks.STEPS_A_CHECK": 3},
        "ceemdan-xgb": {"modes.TRIALS": 3, "ceemdan_xgb.GRID": {"n_estimators": [10, 20]}},
    }
    for name, value in effort.get(request.param, {}).items():
        monkeypatch.setattr(f"weibo_pulse.forecasting.models.{name}", value)
    return request.param


def crowd(bins=160, seed=0, level=0.0):
    """A series whose mood swings, whose heat has a daily rhythm, and whose bins differ in noise."""
    random = np.random.default_rng(seed)
    mood = level + lfilter([0.06], [1, -0.97], random.normal(size=bins))
    n = random.poisson(np.exp(2.2 + 1.8 * np.sin(2 * np.pi * np.arange(bins) / 120)))
    stderr = 0.6 / np.sqrt(np.where(n, n, np.nan))
    mean = np.clip(mood + stderr * random.normal(size=bins), -1, 1)
    starts = pd.date_range("2024-03-04", periods=bins, freq="12min", tz="UTC")
    series = {"topic": "t", "bin_start": starts, "status": "complete", "n": n * 1.0, "n_scored": n * 1.0}
    noise = np.where(n > 1, stderr, np.nan)
    angry = random.binomial(n, np.clip(0.1 - mood / 3, 0.01, 0.99))
    return pd.DataFrame(
        series
        | {"score_mean": mean, "score_noise": noise, "score_stderr": np.hypot(noise, 0.2)}
        | {"rule_mean": 3 * mean, "rule_noise": 3 * noise, "anger_share": angry / np.where(n, n, np.nan)}
    )


def with_gaps(series):
    series.loc[[*range(3), *range(50, 60), 138], "status"] = "missing"
    series.loc[[*range(100, 105), 139], "status"] = "partial"
    return series


def dated(values, freq="D"):
    return pd.Series(values, pd.date_range("2024-01-01", periods=len(values), freq=freq), dtype=float)


@pytest.mark.parametrize("target", ["score_mean", "n"])
def test_nothing_after_the_origin_changes_a_forecast(model, target):
    def points(series):
        words = pd.DataFrame({"date": series["bin_start"], "口罩": series[target].shift(-2)})
        words.loc[138:139, "口罩"] = 1.0
        words = words if model == "ceemdan-xgb" else None
        made = backtest(series, model=model, target=target, since=series["bin_start"][140], keywords=words)
        return made.points.drop(columns="actual")

    series, other = with_gaps(crowd()), with_gaps(crowd())
    other.loc[140:] = crowd(seed=1, level=-0.8).assign(n=lambda rows: rows["n"] * 50).loc[140:]
    assert model in set(points(series)["model"])
    pd.testing.assert_frame_equal(points(series), points(other), check_exact=True)


@pytest.mark.parametrize(
    ("target", "low", "high"), [("anger_share", 0, 1), ("rule_mean", -np.inf, np.inf), ("n", 0, np.inf)]
)
def test_any_target_is_forecast_in_range_across_gaps(model, target, low, high):
    series = with_gaps(crowd(140, level=0.9))
    made = forecast(series, model=model, target=target, horizon=7)
    assert list(made) == FORECASTS.schema.names
    assert list(made["bin_start"]) == list(crowd(147)["bin_start"][140:])
    assert (made["origin"] == made["bin_start"][0]).all()
    ordered = made[["lower", "forecast", "upper"]].to_numpy()
    assert np.isfinite(ordered).all() and low <= ordered.min() and ordered.max() <= high
    assert (np.diff(ordered) >= 0).all() and (made["upper"] > made["lower"]).all()


def test_a_partial_bin_is_never_taken_for_observed_heat(model):
    series = with_gaps(crowd(140))
    other = series.assign(n=series["n"].mask(series["status"] != "complete", 0))
    pd.testing.assert_frame_equal(*(forecast(one, model=model, target="n") for one in (series, other)))


def test_a_short_history_is_refused(model):
    with pytest.raises(ShortHistoryError, match=rf"{model} needs at least \d+ observed values.* hold 2"):
        forecast(dated([1, None, None, 2]), model=model)


def test_a_history_that_ended_long_ago_is_refused():
    series = crowd(1400)
    series.loc[100:, "status"] = "missing"
    with pytest.raises(ShortHistoryError, match="Nothing was observed in the last 1,300 bins"):
        forecast(series, history=1400)


def test_the_shortest_history_that_is_accepted_works(model):
    made = forecast(dated(np.arange(PUBLISHED.get(model, 9)) ** 2), model=model, horizon=30)
    assert np.isfinite(made[["lower", "forecast", "upper"]]).all(axis=None)


def test_a_constant_stays_constant(model):
    assert set(forecast(dated([4] * 40), model=model)["forecast"]) == {4}


@given(
    st.lists(st.none() | st.integers(0, 3) | st.floats(-1e9, 1e9, width=32), min_size=9, max_size=40),
    st.sampled_from(["12min", "5h", "D", "W", "MS"]),
    st.sampled_from(["auto", *BASELINES]),
)
@settings(max_examples=40)
def test_any_values_give_an_ordered_forecast_or_a_refusal(values, freq, name):
    try:
        made = forecast(dated([1, *values], freq), model=name, horizon=12)[["lower", "forecast", "upper"]]
    except ShortHistoryError:
        return
    assert np.isfinite(made).all(axis=None) and (np.diff(made) >= 0).all()


def test_the_baselines_are_what_their_names_say():
    week = [1, 2, 3, 4, 5, 6, 7]
    series = dated([*week, *week, 8, None, 9])
    made = {name: list(forecast(series, model=name, horizon=8)["forecast"]) for name in BASELINES}
    assert made["last"] == [9] * 8
    assert made["mean"] == pytest.approx([73 / 16] * 8)
    assert made["seasonal"] == [4, 5, 6, 7, 8, 8, 9, 4]
    assert len(set(made["smoothing"])) == 1 and 7 < made["smoothing"][0] <= 9
    heat = crowd(300)
    assert list(forecast(heat, model="seasonal", target="n")["forecast"]) == list(heat["n"][180:200])


@pytest.mark.parametrize("target", ["score_mean", "n"])
def test_auto_beats_the_baselines_with_an_honest_interval(target):
    result = backtest(crowd(1200), target=target, history=360, step=71)
    assert result.best == "auto"
    assert 0.85 < result.errors["coverage"][0] < 0.96


def test_auto_takes_its_noise_from_score_noise_and_in_an_old_export_from_score_stderr():
    series = crowd()
    old_export = series.drop(columns="score_stderr").rename(columns={"score_noise": "score_stderr"})
    made = forecast(series)
    pd.testing.assert_frame_equal(made, forecast(old_export))
    assert not made.equals(forecast(series.drop(columns="score_noise")))


def test_a_chosen_level_sets_the_interval_and_not_the_forecast(model):
    series = dated(np.random.default_rng(0).normal(size=150))
    half, most = (forecast(series, model=model, horizon=3, level=level) for level in (0.5, 99))
    assert half["forecast"].equals(most["forecast"])
    assert (half["upper"] - half["lower"]).between(0.9, 2.8).all()  # 1.3 for these normal values
    assert ((most["upper"] - most["lower"]) / (half["upper"] - half["lower"])).between(2.8, 5.5).all()


@pytest.mark.parametrize("level", [0.5, 0.8, 0.99])
def test_intervals_hold_the_chosen_share_of_new_errors(level):
    errors = np.random.default_rng(0).laplace(size=(2, 80, 300))
    lower, upper = error_range(errors[0], level)
    assert np.mean((errors[1] < lower) | (errors[1] > upper)) == pytest.approx(1 - level, rel=0.25)


def test_an_own_model_has_its_90_percent_interval_scaled_unless_it_reads_the_level():
    def own(history, horizon):
        return Prediction(*np.repeat([[0], [-history.level], [history.level]], horizon, axis=1))

    assert forecast(crowd(), model=own)["upper"][0] == 0.9
    assert forecast(crowd(), model=own, level=80)["upper"][0] == pytest.approx(
        0.9 * 1.2816 / 1.6449, rel=1e-4
    )
    own.reads_level = True
    assert forecast(crowd(), model=own, level=80)["upper"][0] == 0.8


@pytest.mark.parametrize("model", PUBLISHED, indirect=True)
def test_an_old_burst_does_not_drown_the_small_values_that_follow(model):
    days = np.arange(130)
    cases = np.random.default_rng(0).poisson(20 + 5000 * np.exp(-(((days - 20) / 8) ** 2)))
    made = forecast(dated(cases), model=model, horizon=2)
    assert made["forecast"].between(12, 30).all() and made["upper"][0] < 80


@pytest.mark.parametrize("model", ["rvm", "lssvm"], indirect=True)
def test_a_kernel_machine_is_not_too_sure_after_a_few_values(model):
    walk = dated(np.random.default_rng(0).normal(size=70).cumsum() - 50)
    errors = backtest(walk, model=model, history=10, horizon=2, step=3).errors.set_index("model")
    assert errors.at[model, "coverage"] >= 0.8


def test_a_share_stays_below_one_unless_it_is_in_percent():
    rounded_up = dated([0.5, 0.7, 1.0000001]).rename("stance_favor_share")
    assert forecast(rounded_up, model="last")["upper"].max() == 1
    assert forecast(dated([30, 35, 33]).rename("market_share"), model="last")["forecast"][0] == 33


@pytest.mark.parametrize(("target", "outburst"), [("score_mean", -1), ("anger_share", 1)])
def test_auto_believes_a_bin_as_far_as_its_count_allows(target, outburst):
    def after_outburst(count):
        series = crowd(280)
        series.loc[279, ["n", "n_scored", target, "score_noise"]] = count, count, outburst, 0.6 / count**0.5
        return forecast(series, target=target)["forecast"][0]

    assert (after_outburst(400) - after_outburst(2)) * outburst > 0.3


def test_a_sampled_topic_has_a_mood_to_forecast_and_no_heat():
    sampled = crowd().assign(status="partial")
    pd.testing.assert_frame_equal(forecast(sampled), forecast(crowd()))
    with pytest.raises(ShortHistoryError, match="partial bins' counts"):
        forecast(sampled, target="n")


def test_auto_widens_its_interval_for_the_quiet_hours():
    busy, quiet = (forecast(crowd(bins), horizon=1).iloc[0] for bins in (510, 570))
    assert quiet.upper - quiet.lower > 2 * (busy.upper - busy.lower)


def test_auto_follows_a_trend_and_a_weekly_rhythm():
    days = np.arange(107)
    values = 500 + 5 * days + 60 * (days % 7 > 4) + np.random.default_rng(0).normal(0, 3, 107)
    assert forecast(dated(values[:100]), horizon=7)["forecast"].tolist() == pytest.approx(
        values[100:], rel=0.03
    )


@pytest.mark.parametrize(
    ("system", "machine", "message"),
    [
        ("Linux", "x86_64", r'rvm needs the `forecast` extra.*"\.\[forecast\]"'),
        ("Darwin", "arm64", "rvm needs the `forecast` extra"),
        ("Darwin", "x86_64", "^(?!.*install)The model rvm cannot run on this computer"),
        ("Linux", "aarch64", "^(?!.*install)The model rvm cannot run on this computer"),
        ("Windows", "AMD64", "^(?!.*install)The model rvm cannot run on this computer"),
    ],
)
def test_a_missing_extra_is_named_only_where_installing_it_helps(monkeypatch, system, machine, message):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.delitem(sys.modules, "weibo_pulse.forecasting.models.rvm", raising=False)
    monkeypatch.setitem(sys.modules, "fastrvm", None)
    with pytest.raises(PulseError, match=message):
        forecast(crowd(), model="rvm")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "arima"}, "Choose from: auto, rvm"),
        ({"target": "mood"}, "Choose a --target from: n, n_scored"),
        ({"horizon": 0}, "horizon cannot be 0"),
        ({"horizon": 10**9}, "from 1 to 1,200"),
        ({"history": -1}, "history cannot be -1"),
        ({"until": "2020-01-01"}, "0 bins of history"),
        ({"freq": "1h"}, "which a table does not hold"),
        ({"mentions": "口罩"}, "which a table does not hold"),
        ({"by": "gender"}, "no column 'gender'"),
        ({"top": 3}, "only a topic or a grouped export"),
        ({"keywords": ["口罩"]}, "--keywords would have no effect on auto"),
        *(({"level": level}, "level cannot be") for level in (0.05, 1, 1.96, 100, float("nan"), "high")),
        ({"model": "lssvm", "history": 4000}, "at most 3,600 bins"),
    ],
)
def test_a_bad_request_names_its_cause(options, message):
    with pytest.raises(PulseError, match=message):
        forecast(crowd(4000), **options)


@pytest.mark.parametrize("counts", ["0" * 59 + "1", "100010000001010000100110000011010010100"])
def test_the_rvm_forecasts_sparse_counts_that_its_library_cannot_fit(counts):
    pytest.importorskip("fastrvm")
    made = forecast(dated(list(map(int, counts)), "12min"), model="rvm")
    assert made["forecast"].between(0, 1).all() and (made["upper"] > made["lower"]).all()


@pytest.mark.parametrize("name", ["auto", *BASELINES])
@pytest.mark.parametrize("every", [2, 50])
def test_a_long_sparse_history_has_an_interval_from_the_first_bin(name, every):
    values = np.full(1101, np.nan)
    values[::every] = np.random.default_rng(0).normal(size=len(values[::every]))
    made = forecast(dated(values, "12min"), model=name)
    assert (made["upper"] - made["lower"] > 1).all()


@pytest.mark.filterwarnings("error")
def test_auto_forecasts_a_mood_whose_counts_are_unknown():
    series = crowd()
    pd.testing.assert_frame_equal(
        forecast(series.assign(n_scored=np.nan)), forecast(series.drop(columns="n_scored"))
    )


def test_a_mood_that_was_filled_into_a_quiet_bin_is_neither_learned_nor_scored():
    series = crowd()
    filled = series.assign(score_mean=series["score_mean"].interpolate())
    assert not filled.equals(series)
    pd.testing.assert_frame_equal(*(backtest(one, model="last", step=10).points for one in (series, filled)))


def test_own_models_need_no_name_and_cannot_share_one():
    def flat(level, history, horizon):
        return Prediction(*np.full((3, horizon), level))

    assert set(forecast(crowd(), model=partial(flat, 0.5))["forecast"]) == {0.5}
    with pytest.raises(PulseError, match="Two models are named own"):
        backtest(crowd(), model=[partial(flat, 0), partial(flat, 1)])
