"""The series, the log of its coverage, and its counterpart by region."""

from weibo_pulse.schema.scores import MEANS, SHARES
from weibo_pulse.schema.table import BIN_START, COUNT, FLAG, NUMBER, TEXT, TIME, TOPIC, Column, Table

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
        Column("n_curated", COUNT, "Comments that are known to be `curated`."),
        *(column for mean in MEANS for column in mean.columns),
        *(
            Column(share, NUMBER, f"The mean `{p}` of the comments that have one.")
            for share, p in SHARES.items()
        ),
        Column("author_mean", NUMBER, "The mean `score` with each known author counted once."),
        Column("post_mean", NUMBER, "The mean `score` with each known thread counted once."),
        Column("top_post_share", NUMBER, "The share of comments in the busiest thread."),
        Column("duplicate_share", NUMBER, "The share of comments that repeat a text in the bin."),
        Column(
            "seen_share",
            NUMBER,
            "The estimated share of the bin's announced comments that the store holds. Null if none was announced.",
        ),
        Column(
            "scorer_version", TEXT, "The version that scored the bin's comments. Several are joined with `+`."
        ),
    ),
)

COVERAGE = Table(
    "coverage",
    "What was looked at, and when that became known. The crawl's last row about a bin overrules its earlier ones.",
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
        Column("known_at", TIME, "When a build recorded it."),
        Column(
            "lacking", NUMBER, "About how many announced comments of each of the bins were not collected."
        ),
    ),
)

_OF_SERIES = {column.name: column for column in SERIES.columns}
_NOT_BY_REGION = ("bin_start", "n_authors", "author_mean", "duplicate_share")

REGIONS = Table(
    "regions",
    "One row for each period and region. It is computed on request, and not stored.",
    key=("period_start", "region"),
    by_day=None,
    columns=(
        TOPIC,
        Column("period_start", TIME, "Midnight in Beijing; for `all`, the first bin's start."),
        _OF_SERIES["status"],
        Column(
            "region", TEXT, "One of the 34 short names, `海外`, or null for the comments without a region."
        ),
        Column("region_code", TEXT, "Its six-digit administrative code."),
        Column("region_en", TEXT, "Its English name."),
        *(column for name, column in _OF_SERIES.items() if name not in ("topic", "status", *_NOT_BY_REGION)),
        Column("n_profile", COUNT, "Comments placed by the author's profile, not by an IP label."),
    ),
)

SMOOTHED = Column(
    "score_smoothed", NUMBER, "The mood without its noise, from this bin and earlier ones alone."
)
