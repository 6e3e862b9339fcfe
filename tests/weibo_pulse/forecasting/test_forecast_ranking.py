"""Who wins a backtest."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from weibo_pulse.forecasting.ranking import paired_lead, rank


def points(errors, step=1):
    """Forecasts from origins `step` bins apart. For each model, `errors` is origin × bins ahead."""
    origins, horizon = np.shape(next(iter(errors.values())))
    origin = np.arange(origins).repeat(horizon) * step
    rows = {
        "model": np.repeat(list(errors), len(origin)),
        "origin": np.tile(origin, len(errors)),
        "bin_start": np.tile(origin + np.tile(np.arange(horizon), origins), len(errors)),
        "forecast": np.ravel(list(errors.values())),
    }
    return pd.DataFrame(rows | {"actual": 0.0})


def test_a_small_lead_gives_no_clear_winner_and_a_steady_one_does():
    random = np.random.default_rng(0)
    own, other = random.normal(size=(2, 40, 1))
    other *= np.linalg.norm(own) / np.linalg.norm(other) / 0.982
    unclear = rank(points({"auto": own, "mean": other}))
    assert (unclear.best, unclear.winner) == ("auto", None)
    assert unclear.verdict.startswith(
        "There is no clear winner: auto has an RMSE 1.8% below that of the baseline"
    )
    assert unclear.leads[0].lower < 0 < unclear.leads[0].upper

    # The same lead is clear if it recurs at every origin, however the origins differ: the test is paired.
    steady = rank(points({"auto": own, "mean": own / 0.982}))
    assert steady.winner == "auto" and steady.leads[0][2:] == pytest.approx([0.018] * 3)


def test_a_winner_must_lead_the_other_models_too():
    own = np.random.default_rng(0).normal(size=(40, 1))
    ranking = rank(points({"auto": own, "rvm": 1.02 * own[::-1], "mean": 5 * own}))
    assert ranking.winner is None
    assert [lead.is_clear for lead in ranking.leads] == [False, True]


@pytest.mark.parametrize("errors", [np.ones((1, 1)), np.ones((5, 5)), np.zeros((9, 1))])
def test_one_origin_origins_that_all_overlap_or_no_error_at_all_give_no_winner(errors):
    assert rank(points({"auto": errors, "mean": 2 * errors})).winner is None


@pytest.mark.parametrize("step", [1, 10])
def test_equally_good_models_are_seldom_told_apart_even_where_their_forecasts_overlap(step):
    random, told_apart = np.random.default_rng(0), 0
    bins = np.arange(60)[:, None] * step + np.arange(10)
    for _ in range(60):
        actual, first, second = lfilter([1], [1, -0.9], random.normal(size=(3, bins.max() + 1)))
        errors = {"a": actual[bins] + first[bins[:, :1]], "b": actual[bins] + second[bins[:, :1]]}
        lead = paired_lead(points(errors, step), "a", "b")
        told_apart += not lead.lower < 0 < lead.upper
    assert told_apart <= 7


def test_whether_a_lead_is_clear_does_not_depend_on_which_model_is_named_first():
    """Else the luckier of two equal models wins too often, above all where errors come in bursts."""
    random = np.random.default_rng(0)
    for _ in range(10):
        errors = points(dict(zip("ab", random.lognormal(size=(2, 12, 1)), strict=True)))
        ahead, behind = paired_lead(errors, "a", "b"), paired_lead(errors, "b", "a")
        assert (1 - ahead.lower) * (1 - behind.upper) == pytest.approx(1)


def test_a_model_without_any_error_wins():
    ranking = rank(points({"auto": np.zeros((9, 1)), "mean": np.arange(1.0, 10)[:, None]}))
    assert ranking.winner == "auto" and ranking.leads[0].lower == pytest.approx(1, abs=1e-3)
