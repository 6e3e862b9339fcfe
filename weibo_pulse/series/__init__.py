"""From scored comments and coverage to a series, and reading both back."""

from weibo_pulse.series.history import live_since
from weibo_pulse.series.read import ScorerChangeWarning, load_comments, load_series

__all__ = ["ScorerChangeWarning", "live_since", "load_comments", "load_series"]
