"""When mood and heat turned, and what accounts for it."""

from weibo_pulse.analysis.turning import load_turning_points, update_turning_points

__all__ = ["load_turning_points", "update_turning_points"]
