"""The comments, and the copies that further sources hold of them."""

import pyarrow as pa

from weibo_pulse.schema.scores import CLASSIFIER_COLUMNS, RULE_COLUMNS
from weibo_pulse.schema.table import COUNT, FLAG, SCORE, TEXT, TIME, TOPIC, Column, Table

CRAWL = "crawl"
"""The `source` of everything that was not imported."""

# Whatever a user adds lies in these two maps, so that all files of the table keep one schema.
KEPT = Column(
    "kept",
    pa.map_(TEXT, TEXT),
    "The file's own columns, by name, as text. `load_comments` gives each as a column of its type.",
    personal=True,
)
MEASURES = Column(
    "measures",
    pa.map_(TEXT, SCORE),
    "The probability of each class of the user's measures, by `MEASURE_CLASS`.",
)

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
        Column("text", TEXT, "Without markup; @names, phone and ID numbers masked.", personal=True),
        Column("author_key", TEXT, "A keyed hash of the author's id, else of the name.", personal=True),
        Column("region", TEXT, "One of the 34 short names, or `海外`."),
        Column("region_source", TEXT, "`ip` or `profile`."),
        Column("likes", COUNT, "Its likes when it was last seen."),
        Column("skipped", TEXT, "Why it has no scores: `empty`, `repost`, `spam`, `foreign` or `excluded`."),
        *CLASSIFIER_COLUMNS,
        *RULE_COLUMNS,
        Column("scorer_version", TEXT, "Changes whenever cleaning, lexicon or model changes."),
        Column("curated", FLAG, "Whether the post's author, or Weibo, chose which of its comments show."),
        Column("source_id", TEXT, "Its id as the imported file wrote it."),
        Column("source_post_id", TEXT, "Its thread's id as the imported file wrote it."),
        KEPT,
        MEASURES,
    ),
)

OVERLAPS = Table(
    "overlaps",
    "What undoing one import needs, where several sources hold a comment: its further copies, and its own "
    "row as it was before it took ids or columns from them. A row whose `kind` is `link` is no comment: it "
    "says that its source's comment `source_id` is the comment `parent_id` of another source.",
    key=("source", "comment_id"),
    by_day="created_at",
    columns=COMMENTS.columns,
)
