"""The data sheet that goes with an export: what a reader needs in order to cite it, and to doubt it."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version

from weibo_pulse.core import times
from weibo_pulse.core.settings import load_settings
from weibo_pulse.export.contents import Contents
from weibo_pulse.export.methods import methods

MAX_FILES = 50
STATUSES = {
    "complete": "crawled without a cap or failure, and lacking little of what was announced; 0 means quiet",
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
    table: str,
    rows: int,
    options: Mapping[str, object],
    topics: Sequence[Contents],
    meanings: Mapping[str, str],
) -> str:
    """The sheet, in Markdown."""
    given = ", ".join(f"{name} {_code(value)}" for name, value in options.items())
    facts = [
        f"Rows: {rows:,}",
        f"Options: {given or 'none'}",
        f"Written on {times.show(times.now())} by weibo-pulse {version('weibo-pulse')}",
        "Times are Beijing time (UTC+8), here and in the export. Parquet holds them as UTC.",
    ]
    if "fill" in options:
        facts.append(
            "Gaps were filled: in `missing`, `partial` and unscored bins, values are not observations."
        )
    if "top" in options:
        facts.append(
            "The file holds only the largest groups. The figures below count the comments of all groups."
        )
    if table == "comments":
        facts.append("Rows are pseudonymous, not anonymous: an id or a text can be looked up on Weibo.")
    sections = [_section(f"# Data sheet: {table}", facts)]
    for contents in topics:
        paragraph = methods(contents, _code)
        sections += [
            _section(f"## Topic {_code(contents.topic)}", _summary(contents)),
            _section("### Query and sources", _sources(contents)),
            _section("### Coverage", _coverage(contents)),
            f"### Methods\n\n{paragraph.english}\n\n{paragraph.chinese}\n",
        ]
    sections.append(_section("## Known biases", BIASES))
    sections.append(
        _section("## Columns", [f"{_code(name)}: {meaning}" for name, meaning in meanings.items()])
    )
    return "\n".join(sections)


def _section(title: str, lines: Sequence[str]) -> str:
    return f"{title}\n\n" + "".join(f"- {line}\n" for line in lines)


def _summary(contents: Contents) -> list[str]:
    period, chosen = "empty", contents.selection.in_words()
    if contents.span:
        first, last = map(times.show, contents.span)
        period = f"bins that start from {first} to {last}"
    return [
        f"Period: {period}",
        f"Selection: comments {_code(chosen)}" if chosen else "Selection: all comments",
        f"Comments: {contents.n:,}, of which {contents.n_scored:,} are scored",
        f"Scorer version: {', '.join(map(_code, contents.scorers)) or 'none'}",
    ]


def _sources(contents: Contents) -> list[str]:
    record, settings = contents.record, load_settings().topic(contents.topic)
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


def _coverage(contents: Contents) -> list[str]:
    total = sum(contents.bins.values())
    lines = [
        f"`{status}`: {count:,} bins ({count / total:.1%}), {meaning}"
        for status, meaning in STATUSES.items()
        if (count := contents.bins.get(status))
    ]
    lines += [f"Gaps for the reason {_code(reason)}: {count:,}" for reason, count in contents.reasons]
    if contents.seen_share is not None:
        lines.append(f"The crawl holds about {contents.seen_share:.1%} of the comments that Weibo announced")
    if contents.n > contents.n_imported:
        lines.append(
            f"Curated: {contents.n_curated:,} comments ({contents.n_curated / contents.n:.1%}) lie in threads "
            "in which the post's author, or Weibo, chose which comments show"
        )
    return lines or ["No bins"]


def _code(value: object) -> str:
    """Users' words stay words in Markdown."""
    return "`" + " ".join(str(value).replace("`", "'").split()) + "`"
