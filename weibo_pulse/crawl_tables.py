"""The crawl's progress, which is saved with the batch that it belongs to."""

from weibo_pulse.tables import COUNT, TEXT, TIME, TOPIC, Column, Table

POSTS = Table(
    "posts",
    "The posts whose comments are tracked.",
    key=("post_id",),
    by_day="created_at",
    columns=(
        TOPIC,
        Column("post_id", TEXT, "Weibo's id."),
        Column("created_at", TIME, "When it was written."),
        Column("text", TEXT, "As written, without markup, @names masked.", personal=True),
        Column("announced", COUNT, "The comments and replies that Weibo last said it has."),
        Column("collected", COUNT, "Those that were collected."),
    ),
)

PROGRESS: tuple[Table, ...] = (POSTS,)
"""A later row replaces the row with the same key, so a row's `by_day` time must never change."""
