"""The four papers' experiments on the nearest real data, with their rivals and without their leaks.

The rivals work on the same scale as the published models.

python -m benchmarks.forecast_papers --data DIR  # a store of the COVID comments, as for forecast_auto
"""

import argparse
import warnings
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from benchmarks.data import reference
from weibo_pulse import backtest, load_comments
from weibo_pulse.core import lexicons
from weibo_pulse.forecasting.keywords import count_words
from weibo_pulse.forecasting.models import ceemdan_xgb, networks
from weibo_pulse.forecasting.models.baselines import around
from weibo_pulse.forecasting.models.lagged import bridged, examples, longest_lag
from weibo_pulse.forecasting.models.networks import keras
from weibo_pulse.forecasting.models.scales import with_bursts_damped
from weibo_pulse.forecasting.ranking import rank
from weibo_pulse.forecasting.results import measure
from weibo_pulse.forecasting.tabular import read_dated

BP = partial(
    MLPRegressor,
    hidden_layer_sizes=8,
    activation="logistic",
    solver="lbfgs",
    alpha=0.01,
    max_iter=300,
    random_state=0,
)
FOREST = partial(RandomForestRegressor, random_state=0)


def named(name, forecaster, reads_keywords=False):
    forecaster.__name__, forecaster.reads_keywords = name, reads_keywords
    return forecaster


def on_latest_values(name, learner):
    """A scikit-learn model of the next value from up to six before it."""

    def forecaster(history, horizon):
        centre, size = np.nanmean(history.values), np.nanstd(history.values)
        series = (bridged(history.values) - centre) / size
        lags = np.arange(min(6, longest_lag(history, 0.4))) + 1
        fitted = learner().fit(*examples(series, lags, history))
        for _ in range(horizon):
            series = np.append(series, fitted.predict(series[None, -lags]))
        return around(centre + size * series[-horizon:], history)

    return named(name, partial(with_bursts_damped, forecaster))


@cache
def recurrent(layer):
    window = keras.Input((networks.WINDOW, 1))
    return networks.with_head(window, layer(networks.WIDTH, unroll=True)(window))


def neural(name, network):
    """A network on the undecomposed series, trained as the EEMD-Transformer's are."""

    def forecaster(history, horizon):
        return around(networks.continuation(network(), bridged(history.values), history, horizon), history)

    return named(name, partial(with_bursts_damped, forecaster))


def in_place_of_trees(name, learner):
    return named(name, partial(ceemdan_xgb.predict, learner=learner), reads_keywords=True)


ELMAN = neural("Elman", partial(recurrent, keras.layers.SimpleRNN))
LSTM = neural("LSTM", partial(recurrent, keras.layers.LSTM))


def show(title, points):
    rows = pd.DataFrame({name: measure(own) for name, own in points.groupby("model")}).T.sort_values("rmse")
    table = rows.astype({"points": int}).to_string(float_format="%.3f", na_rep="-")
    print(f"\n{title}\n{table}\n{rank(points).verdict}", flush=True)


def mood(data):
    models = ["auto", "rvm", "lssvm", "eemd-transformer", "ceemdan-xgb", on_latest_values("BP", BP), ELMAN]
    result = backtest(data=data, model=models, since="2020-04-01", until="2020-06-01", step=611)
    show(f"12-minute mood, 20 bins ahead from {result.origins} origins in April and May", result.points)


def trends(_):
    days = read_dated(reference("series/google_trends_covid_worldwide.csv")).table["2020-02-10":"2020-04-20"]
    plain = neural("plain Transformer", partial(networks.transformer, convolutional=False))
    models = ["auto", "eemd-transformer", plain, ELMAN, LSTM]
    result = backtest(days, model=models, since=days.index[50], horizon=3, step=3)
    show("Google Trends, the last 21 of 71 days, three at a time", result.points)


def counts(data):
    models = ["auto", "lssvm", on_latest_values("BP", BP), on_latest_values("SVR", SVR)]
    period = {"since": "2020-02-13", "until": "2020-05-31"}
    result = backtest(data=data, model=models, target="n", freq="1d", history=8, horizon=2, step=3, **period)
    show(
        f"Ten daily comment counts, the last two from the first eight, {result.origins} times", result.points
    )


def without_keywords(history, horizon):
    return ceemdan_xgb.predict(replace(history, keywords=None), horizon)


def cases(_):
    rivals = {"BP": BP, "SVR": partial(SVR, epsilon=0.001), "random forest": FOREST}
    result = backtest(
        reference("series/china_daily_cases_2020.csv"),
        model=[
            *("auto", "ceemdan-xgb", without_keywords, LSTM),
            *(in_place_of_trees(name, learner) for name, learner in rivals.items()),
        ],
        target="new_confirmed",
        keywords=reference("series/google_trends_taiwan_2020.csv"),
        since="2020-10-21",
        horizon=6,
        step=6,
    )
    ends = result.points["bin_start"]
    for days in (12, 36, 72):
        points = result.points[ends > ends.max() - pd.Timedelta(days=days)]
        show(f"China's daily cases, the last {days} days of 2020, six at a time", points)


def first_wave(data):
    """The same while the comments run, with their own counts of the built-in keywords."""
    days = pd.date_range("2020-01-10T00:00+08:00", "2020-03-31T00:00+08:00")
    comments = load_comments(data=data, since=days[0], until="2020-04-01", columns=["created_at", "text"])
    words = [word for group in lexicons.keyword_groups().values() for word in group]
    result = backtest(
        reference("series/china_daily_cases_2020.csv"),
        model=["auto", "ceemdan-xgb", without_keywords],
        target="new_confirmed",
        keywords=count_words(comments, days, words, "covid"),
        since="2020-02-25",
        until="2020-04-01",
        horizon=6,
        step=6,
    )
    show("China's daily cases, the 36 days to 31 March, six at a time", result.points)


def main():
    experiments = {
        experiment.__name__: experiment for experiment in (mood, trends, counts, cases, first_wave)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", required=True)
    parser.add_argument("--only", nargs="+", choices=experiments, default=list(experiments))
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in options.only:
        experiments[name](options.data)


if __name__ == "__main__":
    main()
