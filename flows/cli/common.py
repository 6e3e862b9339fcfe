"""Options and output that the commands share."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from weibo_pulse.core.errors import PulseError

Data = Annotated[
    Path,
    typer.Option("--data", envvar="WEIBO_PULSE_DATA", metavar="DIR", help="The store's folder."),
]
DEFAULT_DATA = Path("data")
Topic = Annotated[
    str | None,
    typer.Option("--topic", metavar="NAME", help="The topic. May be left out where only one makes sense."),
]
Topics = Annotated[
    list[str] | None,
    typer.Option("--topic", metavar="NAME", help="The topic, if the store has several. Repeat it for more."),
]
Where = Annotated[
    str | None,
    typer.Option(
        "--where", metavar="CONDITION", help="Only the comments that meet this, such as 'likes >= 10'."
    ),
]
Mentions = Annotated[
    list[str] | None,
    typer.Option("--mentions", metavar="WORD,WORD", help="Only the comments that hold any of these words."),
]
By = Annotated[
    str | None,
    typer.Option(
        "--by", metavar="COLUMN", help="A group for each value of this column, or each hashtag or word."
    ),
]
Top = Annotated[int | None, typer.Option("--top", min=1, metavar="N", help="Keep only the N largest groups.")]
OncePerCampaign = Annotated[
    bool, typer.Option("--once-per-campaign", help="Count the copies of each campaign once in a bin.")
]
Since = Annotated[
    str | None,
    typer.Option("--since", metavar="TIME", help="The start. A time without an offset is Beijing time."),
]
Until = Annotated[str | None, typer.Option("--until", metavar="TIME", help="The end, exclusive.")]
Quotes = Annotated[bool, typer.Option("--quotes", help="Quote posts and repeated comments.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Workers = Annotated[
    int | None,
    typer.Option("--workers", min=1, max=256, metavar="N", help="Processes that score. Default: one a core."),
]
TextColumn = Annotated[
    str | None, typer.Option(metavar="NAME", help="The column of texts, if not found by name.")
]
LabelColumn = Annotated[
    str | None, typer.Option(metavar="NAME", help="The column of labels, if not found by name.")
]
Labels = Annotated[
    str | None,
    typer.Option(
        metavar="VALUE=CLASS,...", help="What your labels mean, such as 0=negative,1=neutral,2=positive."
    ),
]
Model = Annotated[Path | None, typer.Option(metavar="DIR", help="A model from `train`.")]
OwnWords = Annotated[Path | None, typer.Option(metavar="FILE", help="Your own words for the rules.")]
Profile = Annotated[str, typer.Option(metavar="NAME", help="The rules' weights: default or paper.")]

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def mentioned(options: list[str] | None) -> str | None:
    """The words of every `--mentions` together."""
    return ",".join(options) if options else None


def note(message: str) -> None:
    """Say something that is not the result."""
    print(message, file=sys.stderr)


def keep_inputs(output: Path | None, *inputs: Path | None) -> None:
    """Refuse to write over a file that the command reads."""
    if not output or not output.exists():
        return
    if any(path and path.exists() and output.samefile(path) for path in inputs):
        raise PulseError(f"{output} is also an input, and would be overwritten.", "Choose another --output.")


def print_json(result: Any) -> None:
    """Print dictionaries, lists, times and NumPy values as JSON. An unknown number is null."""
    is_unicode = sys.stdout.encoding.lower().startswith("utf")
    print(json.dumps(_plain(result), ensure_ascii=not is_unicode, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """Print rows as they are, never as markup: floats to three places, and `-` for the unknown."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(name), overflow="fold") for name in header]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    if title:
        print(title)
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def _cell(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, float):
        return f"{value:.3f}"
    text = "-" if value is None else str(value)
    return _CONTROL_CHARACTER.sub(" ", text)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if (value == value) is not True or value in (float("inf"), float("-inf")):  # NaN, NaT and pandas.NA
        return None
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, Path) else value
