"""Comparisons of groups, campaigns, and the turning points of mood and heat with what accounts for them."""

from weibo_pulse.analysis.turning import examine, load_turning_points, update_turning_points

__all__ = ["examine", "load_turning_points", "update_turning_points"]
