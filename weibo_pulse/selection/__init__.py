"""Reading a topic's comments: which of them (`where`, `mentions`), and in which groups (`by`)."""

from weibo_pulse.selection.choice import Mentions, Selection
from weibo_pulse.selection.grouping import GROUP
from weibo_pulse.selection.selected import Selected
from weibo_pulse.selection.stored import StoredComments

__all__ = ["GROUP", "Mentions", "Selected", "Selection", "StoredComments"]
