"""When mood and heat turned, and what accounts for it."""

from weibo_pulse.analysis.turning import TURNING_POINTS, load_turning_points, update_turning_points

__all__ = ["TURNING_POINTS", "load_turning_points", "update_turning_points"]
