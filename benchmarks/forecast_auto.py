"""`auto` beside statsforecast, on a store of the COVID comments.

weibo-pulse import covid_comments.parquet --topic covid --continuous --data DIR
python -m benchmarks.forecast_auto --data DIR
"""

import argparse
import warnings

import numpy as np
from statsforecast.models import AutoETS, AutoTheta, HistoricAverage, WindowAverage

from weibo_pulse import backtest
from weibo_pulse.forecasting import Prediction
from weibo_pulse.forecasting.ranking import paired_lead

PEERS = {
    "AutoETS": AutoETS(),
    "AutoTheta": AutoTheta(),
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


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data")
    parser.add_argument("--topic", help="or the file of an exported series")
    parser.add_argument("--since", default="2020-04-01")
    parser.add_argument("--until", default="2020-06-01")
    parser.add_argument("--step", type=int, default=97)
    parser.add_argument("--targets", nargs="+", default=["score_mean", "negative_share", "n"])
    options = vars(parser.parse_args())
    topic, targets = options.pop("topic"), options.pop("targets")
    warnings.filterwarnings("ignore", module="statsforecast")
    for target in targets:
        models = ["auto", *(peer(name, model) for name, model in PEERS.items())]
        result = backtest(topic, model=models, target=target, horizon=20, history=1200, **options)
        errors = result.errors.set_index("model")
        errors.loc[list(PEERS), "coverage"] = np.nan
        rival = errors.loc[list(PEERS), "rmse"].idxmin()
        print(f"\n{target}, {result.origins} origins\n{errors.to_string(float_format='%.3f', na_rep='-')}")
        print(f"auto has an RMSE {paired_lead(result.points, 'auto', rival).in_words()}")


if __name__ == "__main__":
    main()
