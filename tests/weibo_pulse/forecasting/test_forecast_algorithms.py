"""Each algorithm on a problem whose answer is known."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import odeint
from scipy.stats import multivariate_normal

from weibo_pulse.forecasting import History
from weibo_pulse.forecasting.models import lssvm, swarm
from weibo_pulse.forecasting.models.embedding import cc_method
from weibo_pulse.forecasting.models.hindcast import Hindcast
from weibo_pulse.forecasting.models.screening import screen
from weibo_pulse.forecasting.models.statespace import StateSpace


def model_module(name):
    return import_module(f"weibo_pulse.forecasting.models.{name}")


def daily(values, **more):
    return History(pd.DataFrame({"value": values}, pd.date_range("2024-01-01", periods=len(values))), **more)


@given(st.integers(0, 1000))
@settings(max_examples=20)
def test_the_banded_state_space_equals_the_dense_gaussian(seed):
    random, length, horizon = np.random.default_rng(seed), 15, 3
    values, noise = random.normal(size=length), random.uniform(0.1, 1, length)
    values[random.choice(length, 4)] = np.nan
    rates, variances = random.uniform(0.01, 1, (length + horizon, 2)), random.uniform(0.1, 2, 2)
    regressors, priors = random.normal(size=(length + horizon, 2)), np.array([1, 0.1])
    faded = rates.cumsum(axis=0)
    covariance = np.exp(-abs(faded[:, None] - faded)) @ variances
    seen = np.flatnonzero(~np.isnan(values))
    total = (covariance + regressors * priors @ regressors.T)[np.ix_(seen, seen)] + np.diag(noise[seen])
    model, past = StateSpace(values, noise, regressors, priors, variances, rates), Hindcast(values, horizon)

    exact = -multivariate_normal(cov=total).logpdf(values[seen]) - len(seen) * np.log(2 * np.pi) / 2
    assert model.negative_log_likelihood == pytest.approx(exact)
    rhythm = regressors * priors @ regressors[seen].T @ np.linalg.solve(total, values[seen])
    mean, variance = model.hindcast(past)
    for origin in (7, length - 1):
        known, ahead = seen[seen <= origin], past.targets[origin]
        link = covariance[np.ix_(ahead, known)]
        gain = link @ np.linalg.inv(covariance[np.ix_(known, known)] + np.diag(noise[known]))
        assert mean[origin] == pytest.approx(rhythm[ahead] + gain @ (values[known] - rhythm[known]))
        assert variance[origin] == pytest.approx(variances.sum() - np.sum(gain * link, axis=1))


def test_cc_finds_the_delay_of_the_lorenz_series():
    """The method's authors give 10 samples for these constants and this sampling."""

    def flow(state, _):
        x, y, z = state
        return 16 * (y - x), x * (45.92 - z) - y, x * y - 4 * z

    embedding = cc_method(odeint(flow, [-1, 0, 1], np.arange(8000) / 100)[5000:, 0])
    assert 9 <= embedding.delay <= 12
    assert embedding.window > 2 * embedding.delay
    assert embedding.dimension >= 3


def test_the_lssvm_solves_its_closed_form_and_knows_its_left_out_errors():
    random = np.random.default_rng(0)
    states, outcomes = random.random((12, 3)), random.random(12)
    kernel = np.exp(-((states[:, None] - states) ** 2).sum(axis=2) / (2 * 0.51))
    system = np.block([[np.zeros((1, 1)), np.ones((1, 12))], [np.ones((12, 1)), kernel + np.eye(12) / 744]])
    machine = lssvm.Machine(states, outcomes, 744, 0.51)
    assert [machine.bias, *machine.weights] == pytest.approx(np.linalg.solve(system, [0, *outcomes]))
    without_first = lssvm.Machine(states[1:], outcomes[1:], 744, 0.51)
    assert machine.left_out_errors[0] == pytest.approx(outcomes[0] - without_first(states[:1])[0])


def test_the_lssvm_follows_the_chaotic_logistic_map():
    orbit = [0.3]
    for _ in range(62):
        orbit.append(3.9 * orbit[-1] * (1 - orbit[-1]))
    assert lssvm.predict(daily(orbit[:60]), 2).forecast == pytest.approx(orbit[60:62], abs=0.05)


def test_the_swarm_finds_the_lowest_of_many_valleys():
    def rastrigin(place):
        return np.sum((place - 1) ** 2 - 10 * np.cos(2 * np.pi * place))

    assert swarm.minimise(rastrigin, np.full(2, -5), np.full(2, 5)) == pytest.approx([1, 1], abs=1e-3)


def test_the_rvm_recovers_a_sinc_and_its_noise_from_few_vectors():
    pytest.importorskip("fastrvm")  # not every platform has it
    rvm, places = model_module("rvm"), np.linspace(-10, 10, 100)[:, None]
    sinc = np.sinc(places[:, 0] / np.pi)
    machine = rvm.fit(places, sinc + np.random.default_rng(0).normal(0, 0.1, 100))
    mean, deviation = rvm.predictive(machine, places)
    assert np.sqrt(np.mean((mean - sinc) ** 2)) < 0.05
    assert machine.n_relevance_ <= 10
    assert deviation.mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("method", ["eemd", "ceemdan"])
def test_components_sum_to_their_input_and_part_fast_from_slow(method):
    time = np.arange(200)
    fast, slow = np.sin(time * 1.3), 2 * np.sin(time / 15) + time / 50
    components = getattr(model_module("modes"), method)(fast + slow)
    assert len(components) == {"eemd": 5, "ceemdan": 2}[method]
    assert components.sum(axis=0) == pytest.approx(fast + slow)
    assert np.corrcoef(components[0], fast)[0, 1] > 0.9


def test_the_transformer_continues_a_wave(monkeypatch):
    monkeypatch.setattr(model_module("networks"), "MOST_STEPS", 125)
    networks, wave = model_module("networks"), np.sin(np.arange(106) / 2)
    history = daily(wave[:100])
    forecast = networks.continuation(networks.transformer(), wave[:100], history, 6)
    assert forecast == pytest.approx(wave[100:], abs=0.15)


def led_series():
    """A target that repeats `lead` five days later; an echo of `lead`; and noise."""
    random = np.random.default_rng(0)
    lead = np.convolve(random.normal(size=170), np.hanning(7), "valid")[:160]
    keywords = {"lead": lead, "echo": lead + random.normal(0, 0.8, 160), "noise": random.normal(size=160)}
    return np.roll(lead, 5) + random.normal(0, 0.1, 160), pd.DataFrame(keywords | {"unused": 0.0})


def test_screening_keeps_the_keyword_that_leads_and_drops_its_echo():
    target, keywords = led_series()
    assert keywords["echo"].shift(5).corr(pd.Series(target)) > 0.7
    assert [lead[:2] for lead in screen(pd.Series(target), keywords, 21)] == [("lead", 5)]


def test_xgboost_foresees_a_turn_that_a_keyword_has_already_taken(monkeypatch):
    monkeypatch.setattr(model_module("modes"), "TRIALS", 6)
    monkeypatch.setattr(model_module("ceemdan_xgb"), "GRID", {"max_depth": [2, 4], "n_estimators": [30]})
    trees, random = model_module("ceemdan_xgb"), np.random.default_rng(0)
    wave = np.sin(np.arange(170) / 5) + np.sin(np.arange(170) / 13)
    target, lead = wave[:160] + random.normal(0, 0.15, 160), wave[10:] + random.normal(0, 0.15, 160)
    alone = daily(target[:150])
    helped = trees.predict(
        daily(target[:150], keywords=pd.DataFrame({"lead": lead[:150]}, alone.bins.index)), 10
    )
    assert "lead (lag 10" in helped.details
    errors = [np.abs(made.forecast - wave[150:160]).mean() for made in (helped, trees.predict(alone, 10))]
    assert errors[0] < errors[1] / 2
