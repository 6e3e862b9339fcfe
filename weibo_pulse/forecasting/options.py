"""The defaults and limits of what `forecast` and `backtest` are asked."""

from collections.abc import Iterable
from numbers import Integral, Real

from weibo_pulse.core.errors import PulseError
from weibo_pulse.forecasting.history import FARTHEST
from weibo_pulse.forecasting.keywords import Keywords
from weibo_pulse.forecasting.models import Model

HISTORY = 1_200
HORIZON = 20
LONGEST_HISTORY = 50_000


def check_lengths(horizon: int, history: int) -> None:
    for name, value, most in (("horizon", horizon, FARTHEST), ("history", history, LONGEST_HISTORY)):
        if not isinstance(value, Integral) or not 1 <= value <= most:
            raise PulseError(
                f"The {name} cannot be {value!r}.",
                f"Give a whole number of bins from 1 to {most:,}. For longer spans use a coarser --freq.",
            )


def level_as_share(level: float) -> float:
    """Both 0.8 and 80 mean 80%. A level below 10% is a mistake, such as 0.05 or 1.96 for a 95% interval."""
    if not isinstance(level, Real) or not (0.1 <= level < 1 or 10 <= level < 100):
        raise PulseError(
            f"An interval's level cannot be {level!r}.",
            "Give the share of outcomes that it should hold, such as 0.95 or 95. "
            "It must be at least 10%, and below 100%.",
        )
    return float(level if level < 1 else level / 100)


def refuse_unused_keywords(keywords: Keywords, models: Iterable[Model]) -> None:
    models = list(models)
    if keywords is not None and not any(model.reads_keywords for model in models):
        names = ", ".join(model.name for model in models)
        raise PulseError(
            f"--keywords would have no effect on {names}. Only ceemdan-xgb uses them, "
            "and a function of your own that has `reads_keywords = True`.",
            "Choose --model ceemdan-xgb, or leave out --keywords. To keep only the comments "
            "that hold some words, use --mentions.",
        )
