"""The folder of Parquet tables, its inbox, and the rules that keep both whole."""

from weibo_pulse.store.catalog import Imported, TopicRecord
from weibo_pulse.store.folder import Store
from weibo_pulse.store.inbox import Batch, NewBatch, imports, pending, saved_progress
from weibo_pulse.store.transaction import Transaction, locked

__all__ = [
    "Batch",
    "Imported",
    "NewBatch",
    "Store",
    "TopicRecord",
    "Transaction",
    "imports",
    "locked",
    "pending",
    "saved_progress",
]
