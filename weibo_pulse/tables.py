"""Each stored column, declared once. The Arrow schemas and the data dictionary come from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

TEXT = pa.string()
TIME = pa.timestamp("us", tz="UTC")
COUNT = pa.int64()
NUMBER = pa.float64()
FLAG = pa.bool_()

CRAWL = "crawl"
"""The `source` of everything that was not imported."""

Rows: TypeAlias = pa.Table | Sequence[Mapping[str, Any]]


class Column(NamedTuple):
    name: str
    type: pa.DataType
    meaning: str
    personal: bool = False
    """Whether retention erases it."""


@dataclass(frozen=True)
class Table:
    name: str
    meaning: str
    key: tuple[str, ...]
    """With `topic`, what identifies a row."""
    by_day: str | None
    """The time column whose UTC day chooses a row's file; None for one file a topic."""
    columns: tuple[Column, ...]

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.columns])

    def conform(self, rows: Rows, **constants: Any) -> pa.Table:
        """The rows in this table's schema. `constants` fill whole columns; absent columns are null."""
        if not isinstance(rows, pa.Table):
            rows = pa.Table.from_pylist(list(rows), self.schema)
        given = set(rows.column_names) - set(constants)
        arrays = [
            rows[name].cast(kind)
            if name in given
            else pa.repeat(pa.scalar(constants.get(name), kind), len(rows))
            for name, kind, *_ in self.columns
        ]
        return pa.Table.from_arrays(arrays, schema=self.schema)


TOPIC = Column("topic", TEXT, "The topic's name.")
BIN_START = Column("bin_start", TIME, "The start of the bin `[start, start + 12 min)`.")

COMMENTS = Table(
    "comments",
    "One row a comment, with both scores.",
    key=("comment_id",),
    by_day="created_at",
    columns=(
        TOPIC,
        Column("comment_id", TEXT, "Weibo's id where it is intact, else a key made on import."),
        Column("source", TEXT, "`crawl`, or the imported file."),
        Column("post_id", TEXT, "The thread: the post that the comment is under."),
        Column("parent_id", TEXT, "For a reply, the comment that it is under."),
        Column("kind", TEXT, "`comment`, `reply` or `post`."),
        Column("created_at", TIME, "When it was written."),
        Column("first_seen_at", TIME, "When it first became readable in this store."),
        Column("text", TEXT, "As written, without markup, @names masked. Null once erased.", personal=True),
        Column("author_key", TEXT, "A keyed hash of the author's id, else of the name.", personal=True),
        Column("region", TEXT, "One of the 34 short names, or `海外`."),
        Column("region_source", TEXT, "`ip` or `profile`."),
        Column("likes", COUNT, "At the newest sighting."),
        Column("skipped", TEXT, "Why it has no scores: `empty`, `repost`, `spam` or `excluded`."),
        Column("score", pa.float32(), "The classifier's `p_positive - p_negative`, from -1 to 1."),
        Column("label", pa.int8(), "The classifier's class: -1, 0 or 1."),
        Column("p_positive", pa.float32(), "The probability that it is positive."),
        Column("p_neutral", pa.float32(), "The probability that it is neutral."),
        Column("p_negative", pa.float32(), "The probability that it is negative."),
        Column("rule_score", pa.float32(), "The phrase-pattern scorer's value. Its sign is its label."),
        Column("scorer_version", TEXT, "Changes whenever cleaning, lexicon or model changes."),
    ),
)

OVERLAPS = Table(
    "overlaps",
    "Further copies of comments that several sources hold, so that undoing one import loses nothing.",
    key=("source", "comment_id"),
    by_day="created_at",
    columns=COMMENTS.columns,
)

SERIES = Table(
    "series",
    "One row a 12-minute bin, from the topic's first to its last, without holes.",
    key=("bin_start",),
    by_day=None,
    columns=(
        TOPIC,
        BIN_START,
        Column("status", TEXT, "`complete`, `partial`, `imported` or `missing`."),
        Column("n", COUNT, "Comments: the topic's heat. A lower bound if `partial`, null if `missing`."),
        Column("n_scored", COUNT, "Comments with scores."),
        Column("n_authors", COUNT, "Distinct known authors. Null if no comment has one."),
        Column("n_posts", COUNT, "Distinct known threads. Null if no comment has one."),
        Column("n_positive", COUNT, "Comments with `label` 1."),
        Column("n_neutral", COUNT, "Comments with `label` 0."),
        Column("n_negative", COUNT, "Comments with `label` -1."),
        Column("n_imported", COUNT, "Comments that came from files."),
        Column("score_mean", NUMBER, "The mean `score`: the topic's mood. Null without a scored comment."),
        Column("score_stderr", NUMBER, "Its standard error within the threads at hand. Null below two."),
        Column("score_sum", NUMBER, "The sum of `score`."),
        Column("score_sumsq", NUMBER, "The sum of its squares."),
        Column("rule_mean", NUMBER, "The mean `rule_score`."),
        Column("rule_stderr", NUMBER, "Its standard error."),
        Column("rule_sum", NUMBER, "The sum of `rule_score`."),
        Column("rule_sumsq", NUMBER, "The sum of its squares."),
        Column("author_mean", NUMBER, "The mean `score` with each known author counted once."),
        Column("post_mean", NUMBER, "The mean `score` with each known thread counted once."),
        Column("top_post_share", NUMBER, "The share of comments in the busiest thread."),
        Column("duplicate_share", NUMBER, "The share of comments that repeat a text in the bin."),
        Column("scorer_version", TEXT, "That of the bin's comments; several are joined with `+`."),
    ),
)

COVERAGE = Table(
    "coverage",
    "What was looked at, and when that became known. Of a crawl's rows about one bin, the last holds.",
    key=("source", "start", "known_at"),
    by_day=None,
    columns=(
        TOPIC,
        Column("source", TEXT, "`crawl`, or the file that was declared continuous. Null for a lost day."),
        Column("start", TIME, "The start of the first bin."),
        Column("end", TIME, "The end of the last bin."),
        Column("status", TEXT, "As in `series`."),
        Column("reason", TEXT, "Why the bins are not complete."),
        Column("live", FLAG, "Whether a crawl was following the present, not backfilling."),
        Column("known_at", TIME, "When the series began to say so."),
    ),
)

FORECASTS = Table(
    "forecasts",
    "What was predicted, one row a future bin.",
    key=("target", "model", "origin", "bin_start"),
    by_day="origin",
    columns=(
        TOPIC,
        Column("target", TEXT, "The series column that is predicted."),
        Column("model", TEXT, "The forecaster."),
        Column("origin", TIME, "The end of the history that it saw."),
        BIN_START,
        Column("forecast", NUMBER, "The predicted value."),
        Column("lower", NUMBER, "The lower end of a 90% interval for the value that will be observed."),
        Column("upper", NUMBER, "Its upper end."),
    ),
)
