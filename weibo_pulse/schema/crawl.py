"""The crawl's progress, which is saved with the batch that it belongs to."""

import pyarrow as pa

from weibo_pulse.schema.table import COUNT, FLAG, NUMBER, TEXT, TIME, TOPIC, Column, Table

POSTS = Table(
    "posts",
    "The posts whose comments are tracked.",
    key=("post_id",),
    by_day="created_at",
    columns=(
        TOPIC,
        Column("post_id", TEXT, "Weibo's id."),
        Column("created_at", TIME, "When it was written, by its id."),
        Column(
            "text", TEXT, "As written, without markup; @names, phone and ID numbers masked.", personal=True
        ),
        Column("text_cut", FLAG, "Whether Weibo gave only the beginning of the text."),
        Column("queries", TEXT, "The keywords and `account:ID` sources that found it, one a line."),
        Column("announced", COUNT, "The comments and replies that Weibo last said it has."),
        Column("collected", COUNT, "Those that were collected."),
        Column("counted_at", TIME, "When Weibo last gave that count."),
        Column("rate", NUMBER, "Its recent comments per 12 minutes."),
        Column("read_until", TIME, "Up to when its comments and replies have been read."),
        Column("polled_at", TIME, "When its latest poll began."),
        Column("unfinished", FLAG, "Whether that poll has yet to end."),
        Column("again", FLAG, "Whether a repeated backfill has yet to poll it."),
        Column(
            "gone",
            FLAG,
            "Whether Weibo says that it is deleted or barred. Believed at three `failures`.",
        ),
        Column("failures", COUNT, "Polls that have failed in a row."),
        Column("failed_at", TIME, "When the last of them failed."),
        Column("problem", TEXT, "Why."),
        Column("curated", FLAG, "Whether its author, or Weibo, chooses which comments show."),
        Column(
            "counts",
            TEXT,
            "The counts that place its missing comments in time: JSON of `[Unix time, count]`.",
        ),
        Column("rechecks", COUNT, "How often it was read again for comments that it lacks."),
        Column("recheck_at", TIME, "When that is next due."),
        Column("active_until", TIME, "The latest time at which it holds or lacks a comment."),
    ),
)

THREADS = Table(
    "threads",
    "How far each list has been read: the comments under a post, or the replies under a comment.",
    key=("thread_id",),
    by_day="post_at",
    columns=(
        TOPIC,
        Column("thread_id", TEXT, "The id of the post or comment."),
        Column("post_id", TEXT, "The post."),
        Column("post_at", TIME, "When the post was written."),
        Column("announced", COUNT, "The size that Weibo last gave."),
        Column("hidden", COUNT, "What a reading to the end lacked of that size."),
        Column("packed", pa.binary(), "The ids collected, as little-endian 64-bit integers."),
        Column("order", TEXT, "How Weibo last sent it: `newest` first, `oldest` first or `mixed`."),
        Column("tail", COUNT, "If `oldest`, the cursor of the last page."),
        Column("walks", TEXT, "Unfinished readings with their cursors, as JSON."),
        Column("swept_at", TIME, "When it was last gone through for new replies."),
        Column("refused", TEXT, "The Unix times of the bins in which an item was refused, as JSON."),
    ),
)

SEARCHES = Table(
    "searches",
    "How far each hour has been searched for each source.",
    key=("query", "start"),
    by_day="start",
    columns=(
        TOPIC,
        Column("query", TEXT, "The keyword, or `account:ID`."),
        Column("start", TIME, "The start of the hour."),
        Column("pages", COUNT, "The pages that Weibo announced."),
        Column("hits", COUNT, "The posts on the first page. One such search is repeated to test silence."),
        Column("looked_at", TIME, "When Weibo last gave a usable response."),
        Column("searched_at", TIME, "When the latest finished search began."),
        Column("began_at", TIME, "When an unfinished search began."),
        Column("next_page", COUNT, "Where it goes on."),
        Column("capped", FLAG, "Whether Weibo's limit on pages may have cut the results."),
        Column("oldest", TIME, "The oldest post reached."),
        Column("popular_at", TIME, "When a busy hour's popular posts were last listed."),
        Column("problem", TEXT, "Why the latest search left a gap."),
        Column("unconfirmed", FLAG, "Whether it came back empty at a time when no other search had hits."),
        Column("rechecks", COUNT, "How often it was repeated after it had finished."),
        Column("strict", FLAG, "Whether the setting `strict` held whenever it had hits."),
    ),
)

FOLLOWING = Table(
    "following",
    "One row a topic, once a run without dates has followed it.",
    key=("began_at",),
    by_day="began_at",
    columns=(
        TOPIC,
        Column("began_at", TIME, "When the first such run began."),
        Column("horizon", TIME, "The oldest hour in which work remains."),
    ),
)

PROGRESS: tuple[Table, ...] = (POSTS, THREADS, SEARCHES, FOLLOWING)
"""A later row replaces the row with the same key, so a row's `by_day` time must never change."""
