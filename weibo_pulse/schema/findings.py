"""What is worked out from a series and stored beside it: turning points and forecasts."""

from weibo_pulse.schema.table import BIN_START, COUNT, FLAG, NUMBER, TEXT, TIME, TOPIC, Column, Table

TURNING_POINTS = Table(
    "turning_points",
    "Moves of mood and surges of heat. Every value is what could be known at `detected_at`.",
    key=("kind", "detected_at"),
    by_day=None,
    columns=(
        TOPIC,
        Column("kind", TEXT, "`mood` or `heat`."),
        Column("baseline_start", TIME, "The start of the stretch that it is compared with."),
        Column("bin_start", TIME, "The bin in which it began."),
        Column("detected_at", TIME, "The end of the bin that made it certain."),
        Column("before", NUMBER, "The baseline's mean `score`; for `heat`, the comments expected in a bin."),
        Column(
            "after", NUMBER, "The mean `score`, or the comments in a bin, from `bin_start` to `detected_at`."
        ),
        Column("n", COUNT, "The comments that `after` rests on."),
        Column("z", NUMBER, "The change in standard errors, which for `mood` allow for threads."),
        Column("strict", FLAG, "Whether it is more than threads usually differ by. Always true for `heat`."),
        Column("cause", TEXT, "What made most of it: `new_posts`, `attention`, `tone` or `unknown`."),
    ),
)

FORECASTS = Table(
    "forecasts",
    "What was predicted, one row a future bin.",
    key=("target", "model", "origin", "bin_start"),
    by_day="origin",
    columns=(
        TOPIC,
        Column("target", TEXT, "The series column that is predicted, such as `score_mean`, `n` or a share."),
        Column("model", TEXT, "The forecaster."),
        Column("origin", TIME, "The end of the history that it saw."),
        BIN_START,
        Column("forecast", NUMBER, "The predicted value."),
        Column(
            "lower",
            NUMBER,
            "The lower end of an interval for the value that will be observed. "
            "Its level is 90%, unless `forecast` or `backtest` was given another.",
        ),
        Column("upper", NUMBER, "Its upper end."),
    ),
)
