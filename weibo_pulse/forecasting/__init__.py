"""Forecasts of mood, heat, shares or any dated series, and tests of them that cannot see the future."""

from weibo_pulse.forecasting.ahead import forecast, store_forecast
from weibo_pulse.forecasting.backtesting import backtest, stored_errors
from weibo_pulse.forecasting.history import History, Prediction, ShortHistoryError
from weibo_pulse.forecasting.results import Backtest

__all__ = [
    "Backtest",
    "History",
    "Prediction",
    "ShortHistoryError",
    "backtest",
    "forecast",
    "store_forecast",
    "stored_errors",
]
