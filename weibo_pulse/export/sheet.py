"""The data sheet that goes with an export: what a reader needs in order to cite it, and to doubt it."""

from collections import Counter
from importlib.metadata import version
from typing import Any

import pandas as pd

from weibo_pulse.core import times
from weibo_pulse.core.settings import load_settings
from weibo_pulse.series.coverage import gaps
from weibo_pulse.store import Store

MAX_FILES = 50
STATUSES = {
    "complete": "crawled without a cap or failure; a count of 0 means quiet",
    "imported": "as in the imported files, whose own coverage is unknown",
    "partial": "something is left out, so counts are lower bounds",
    "missing": "nothing is known; values are empty, never 0",
}
BIASES = [
    "Commenters are not the population, and a few accounts or threads can supply most of a bin.",
    "Comments that were deleted, hidden or filtered before collection are unseen.",
    "Search is ranked and capped, and an imported file shows when its crawler ran as well as when people wrote.",
    "Scores are a model's reading. It misses irony and pictures, and the standard errors leave its mistakes out.",
    "Late comments revise old bins. Only an `as_of` or `lag` view is free of hindsight.",
    "A region is an IP label (since 2022) or a self-declared profile place. Many comments have neither.",
]


def data_sheet(
    store: Store,
    topic: str,
    table: str,
    options: dict[str, Any],
    series: pd.DataFrame,
    meanings: dict[str, str],
    rows: int,
) -> str:
    """Markdown. `series` holds the bins that the export spans."""
    starts = series["bin_start"]
    scorers = sorted(
        {name for names in series["scorer_version"].dropna().unique() for name in names.split("+")}
    )
    facts = [
        f"Topic: {_code(topic)}",
        f"Rows: {rows:,}",
        f"Options: {', '.join(f'{name} {_code(value)}' for name, value in options.items()) or 'none'}",
        "Period: "
        + (
            f"bins that start from {times.show(starts.min())} to {times.show(starts.max())}"
            if len(series)
            else "empty"
        ),
        f"Scorer version: {', '.join(map(_code, scorers)) or 'none'}",
        f"Written on {times.show(times.now())} by weibo-pulse {version('weibo-pulse')}",
        "Times are Beijing time (UTC+8), here and in the export. Parquet holds them as UTC.",
    ]
    if "fill" in options:
        facts.append(
            "Gaps were filled: in `missing`, `partial` and unscored bins, values are not observations."
        )
    if table == "comments":
        facts.append("Rows are pseudonymous, not anonymous: an id or a text can be looked up on Weibo.")
    sections = {
        f"# Data sheet: {table}": facts,
        "## Query and sources": _sources(store, topic),
        "## Coverage": _coverage(store, topic, series, present=not {"as_of", "lag"} & set(options)),
        "## Known biases": BIASES,
        "## Columns": [f"`{name}`: {meaning}" for name, meaning in meanings.items()],
    }
    return "\n".join(
        f"{title}\n\n" + "".join(f"- {line}\n" for line in lines) for title, lines in sections.items()
    )


def _sources(store: Store, topic: str) -> list[str]:
    record, settings = store.record(topic), load_settings().topic(topic)
    lines = []
    if record.origin:
        origin = "Weibo" if record.origin == "weibo" else "a replay server, not from Weibo"
        query = {"keywords": settings.keywords, "accounts": settings.accounts, "posts": settings.posts}
        listed = "; ".join(
            f"{name} {', '.join(map(_code, values))}" for name, values in query.items() if values
        )
        lines.append(f"Crawled from {origin}. The query in the present settings: {listed or 'none'}")
    if settings.exclude:
        lines.append(f"Not scored if they hold: {', '.join(map(_code, settings.exclude))}")
    files = list(record.built.imports.items())
    for source, file in files[:MAX_FILES]:
        lines.append(f"Imported from {_code(source)}: {file.rows:,} rows, SHA-256 {file.sha256}")
    if len(files) > MAX_FILES:
        lines.append(f"Imported from {len(files) - MAX_FILES:,} more files, which `store.json` lists")
    if files:
        lines.append("The query behind an imported file is not known here.")
    return lines or ["None"]


def _coverage(store: Store, topic: str, series: pd.DataFrame, present: bool) -> list[str]:
    counts = series["status"].value_counts()
    lines = [
        f"`{status}`: {counts[status]:,} bins ({counts[status] / len(series):.1%}), {meaning}"
        for status, meaning in STATUSES.items()
        if status in counts
    ]
    if present and len(series):
        first, last = series["bin_start"].min(), series["bin_start"].max()
        within = (gap for gap in gaps(store, topic) if gap.end > first and gap.start <= last)
        reasons = Counter(gap.reason for gap in within if gap.reason)
        lines += [
            f"Gaps for the reason {_code(reason)}: {count:,}" for reason, count in reasons.most_common(5)
        ]
    return lines or ["No bins"]


def _code(value: object) -> str:
    """Users' words stay words in Markdown."""
    return "`" + " ".join(str(value).replace("`", "'").split()) + "`"
