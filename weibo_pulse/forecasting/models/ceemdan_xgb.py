"""XGBoost on CEEMDAN-denoised values of the target and of keywords that lead it (Li and Wang)."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from xgboost import XGBRegressor

from weibo_pulse.forecasting.history import History, Prediction
from weibo_pulse.forecasting.models.baselines import around
from weibo_pulse.forecasting.models.lagged import bridged, longest_lag
from weibo_pulse.forecasting.models.modes import ceemdan
from weibo_pulse.forecasting.models.scales import scale_for, with_bursts_damped
from weibo_pulse.forecasting.models.screening import THRESHOLD, Lead, screen

GRID = {"max_depth": [2, 4], "learning_rate": [0.05, 0.2], "n_estimators": [50, 200]}


def tuned_trees() -> GridSearchCV:
    """XGBoost, whose settings are chosen by predicting later parts of the history from earlier ones."""
    return GridSearchCV(XGBRegressor(n_jobs=1), GRID, scoring="neg_mean_squared_error", cv=TimeSeriesSplit(3))


def predict(history: History, horizon: int, learner: Callable[[], BaseEstimator] = tuned_trees) -> Prediction:
    keywords = history.bins[[]] if history.keywords is None else history.keywords
    leads = screen(history.bins["value"], keywords, longest_lag(history, 0.3))
    predictors = [bridged(keywords[lead.keyword].to_numpy(float)) for lead in leads]
    damped = [scale_for(values, never_negative=values.min() >= 0).of(values) for values in predictors]
    lags = np.array([1, *(lead.lag for lead in leads)])
    prediction = with_bursts_damped(partial(_predict, damped, lags, learner()), history, horizon)
    return prediction._replace(details=_details(leads, keywords))


def _predict(
    predictors: list[np.ndarray], lags: np.ndarray, learner: BaseEstimator, history: History, horizon: int
) -> Prediction:
    """`lags` holds the target's own lag, and then each predictor's."""
    series = np.array([ceemdan(values)[1] for values in [bridged(history.values), *predictors]])
    low, size = series.min(axis=1, keepdims=True), np.ptp(series, axis=1, keepdims=True)
    # Beyond its lag a keyword's value is not known yet, so its last one stands in.
    series = np.pad((series - low) / size, [(0, 0), (0, horizon)], mode="edge")

    def inputs(rows: np.ndarray) -> np.ndarray:
        return series[np.arange(len(lags)), rows[:, None] - lags]

    rows = np.flatnonzero(~np.isnan(history.values))
    rows = rows[rows >= lags.max()]
    learner.fit(inputs(rows), series[0, rows])
    for row in np.arange(len(history), len(history) + horizon)[:, None]:
        series[0, row] = learner.predict(inputs(row))
    return around(low[0] + size[0] * series[0, -horizon:], history)


def _details(leads: list[Lead], keywords: pd.DataFrame) -> str:
    if leads:
        chosen = (f"{word} (lag {lag}, r {correlation:.2f})" for word, lag, correlation in leads)
        return f"keywords {', '.join(chosen)}"
    if keywords.empty:
        return "no --keywords were given, so it uses only the last value"
    return f"none of {keywords.shape[1]} keywords passed |r| ≥ {THRESHOLD} and AIC: it uses the last value"
