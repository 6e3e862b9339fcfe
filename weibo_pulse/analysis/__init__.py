"""When mood and heat turned, and what accounts for it."""

from weibo_pulse.analysis.turning import examine, load_turning_points, update_turning_points

__all__ = ["examine", "load_turning_points", "update_turning_points"]
