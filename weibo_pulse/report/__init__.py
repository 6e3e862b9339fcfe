"""One HTML page of a topic's mood, which opens offline."""

from weibo_pulse.report.page import Accuracy, write_report

__all__ = ["Accuracy", "write_report"]
