"""Public mood on Weibo as 12-minute series: what a modeler imports.

Names load on first use, so that importing the package, and the command's `--help`, cost nothing.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "PulseError": "core.errors",
    "ScorerChangeWarning": "series",
    "campaigns": "analysis.campaigns",
    "sample": "coding.sampling",
    "code": "coding.by_model",
    "compare": "analysis.comparing",
    "explain": "analysis.causes",
    "load_turning_points": "analysis",
    "backtest": "forecasting",
    "forecast": "forecasting",
    "load_comments": "series",
    "export_table": "export",
    "load_regions": "series",
    "load_series": "series",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
