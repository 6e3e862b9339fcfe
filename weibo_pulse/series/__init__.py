"""From scored comments and coverage to a series, and reading both back."""

from weibo_pulse.series.by_region import load_regions
from weibo_pulse.series.comments import load_comments
from weibo_pulse.series.frames import ScorerChangeWarning
from weibo_pulse.series.history import live_since
from weibo_pulse.series.read import load_series

__all__ = ["ScorerChangeWarning", "live_since", "load_comments", "load_regions", "load_series"]
