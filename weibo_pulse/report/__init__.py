"""One HTML page of a topic's mood, which opens offline."""

from weibo_pulse.report.page import write_report
from weibo_pulse.report.topic import Accuracy

__all__ = ["Accuracy", "write_report"]
