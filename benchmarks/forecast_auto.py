"""`auto` beside statsforecast, on a store of the COVID comments.

weibo-pulse import covid_comments.parquet --topic covid --data DIR
python -m benchmarks.forecast_auto --data DIR
"""

import argparse
import warnings

import numpy as np
from statsforecast.models import AutoETS, AutoTheta, HistoricAverage, WindowAverage

from weibo_pulse import backtest
from weibo_pulse.forecasting import Prediction

PEERS = {
    "AutoETS": AutoETS(),
    "AutoTheta": AutoTheta(),
    "AutoTheta(daily)": AutoTheta(season_length=120),
    "HistoricAverage": HistoricAverage(),
    "WindowAverage(20)": WindowAverage(20),
}


def peer(name, model):
    """A statsforecast model on the forward-filled history. Only its point forecast is compared."""

    def forecaster(history, horizon):
        forecast = model.forecast(history.bins["value"].ffill().to_numpy(), horizon)["mean"]
        return Prediction(forecast, forecast, forecast)

    forecaster.__name__ = name
    return forecaster


def gain_range(points, rival):
    """A 95% range for the gain in RMSE, by resampling origins."""
    squares = (points["actual"] - points["forecast"]) ** 2
    sums = squares.groupby([points["origin"], points["model"]]).sum().unstack()[["auto", rival]].to_numpy()
    draws = sums[np.random.default_rng(0).integers(len(sums), size=(2000, len(sums)))].sum(axis=1)
    return np.quantile(1 - np.sqrt(draws[:, 0] / draws[:, 1]), [0.025, 0.975])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", required=True)
    parser.add_argument("--topic")
    parser.add_argument("--since", default="2020-04-01")
    parser.add_argument("--until", default="2020-06-01")
    parser.add_argument("--step", type=int, default=97)
    parser.add_argument("--targets", nargs="+", default=["score_mean", "n"])
    options = vars(parser.parse_args())
    topic, targets = options.pop("topic"), options.pop("targets")
    warnings.filterwarnings("ignore", module="statsforecast")
    for target in targets:
        models = ["auto", *(peer(name, model) for name, model in PEERS.items())]
        result = backtest(topic, model=models, target=target, horizon=20, history=1200, **options)
        errors = result.errors.set_index("model")
        errors.loc[list(PEERS), "coverage"] = np.nan
        rival = errors.loc[list(PEERS), "rmse"].idxmin()
        gain = 1 - errors.at["auto", "rmse"] / errors.at[rival, "rmse"]
        low, high = gain_range(result.points, rival)
        print(f"\n{target}, {result.origins} origins\n{errors.to_string(float_format='%.3f', na_rep='-')}")
        print(f"auto's RMSE is {gain:.1%} below {rival}'s (95% range {low:.1%} to {high:.1%})")


if __name__ == "__main__":
    main()
