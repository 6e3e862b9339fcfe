"""What the user says about a file that the file does not say itself."""

import re
import zoneinfo
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, timedelta, timezone, tzinfo
from typing import Literal, TypeAlias

from weibo_pulse.core import times
from weibo_pulse.core.dates import NO_CONTEXT, ORDERS, Context
from weibo_pulse.core.errors import PulseError

Pairs: TypeAlias = str | Iterable[str] | Mapping[str, object] | None
"""Names with their values: a mapping, or texts as they are typed after an option."""

ROLES = (
    *("text", "time", "id", "post_id", "parent", "kind"),
    *("author_id", "author", "ip_region", "profile_region", "likes"),
)
_ROLES_BY_OTHER_NAMES = {
    "comment_id": "id",
    "source_id": "id",
    "source_post_id": "post_id",
    "post": "post_id",
    "thread": "post_id",
    "parent_id": "parent",
    "created_at": "time",
    "region": "ip_region",
}
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-]?)(1[0-4]|0?\d)(?::?([0-5]\d))?")


@dataclass(frozen=True)
class Options:
    columns: dict[str, str] = field(default_factory=dict)
    """The file's column for a role. An empty name says that it has none."""
    context: Context = NO_CONTEXT
    keep: dict[str, str] = field(default_factory=dict)
    """For each name in the store, the file's column."""
    constants: dict[str, str] = field(default_factory=dict)
    thread_per_file: bool = False
    continuous: bool = False
    if_changed: Literal["replace", "add"] | None = None
    """What to do with a changed file under a known name. By default its rows decide."""


def columns_by_role(given: Pairs, text_column: str | None, time_column: str | None) -> dict[str, str]:
    columns = {
        role: name for role, name in (("text", text_column), ("time", time_column)) if name is not None
    }
    for written, name in _pairs(given, split_at=r"[,，](?=\s*\w+\s*=)"):
        role = written.lower().replace("-", "_")
        role = _ROLES_BY_OTHER_NAMES.get(role, role)
        if role not in ROLES or name is None:
            raise PulseError(
                f"--column takes ROLE=NAME, and {written!r} is not a role with a name.",
                f"The roles are: {', '.join(ROLES)}. --keep carries other columns.",
            )
        if columns.setdefault(role, name) != name:
            raise PulseError(f"Two columns were named for the {role}.", "Name one.")
    return columns


def own_columns(keep: Pairs, constants: Pairs) -> tuple[dict[str, str], dict[str, str]]:
    """What `--keep` and `--set` ask for. `--keep NEW=OLD` gives a column another name."""
    kept = list(dict.fromkeys((name, column or name) for name, column in _pairs(keep, split_at="[,，]")))
    fixed = []
    for name, value in _pairs(constants):
        if not value:
            raise PulseError(f"--set {name} has no value.", "Write it as --set NAME=VALUE.")
        fixed.append((name, value))
    names = [name.lower() for name, _ in kept + fixed]
    if twice := [name for name in names if names.count(name) > 1]:
        raise PulseError(
            f"--keep and --set give the name {twice[0]!r} twice.", "Give each column its own name."
        )
    return dict(kept), dict(fixed)


def time_context(
    year: int | None, zone: str | None, order: str | None, crawled_at: times.Moment | None
) -> Context:
    first, last = (moment.year for moment in times.plausible_span())
    if year is not None and not first <= year <= last:
        raise PulseError(f"Nothing on Weibo is from {year}.", f"Give a --year from {first} to {last}.")
    if order is not None and order.lower() not in ORDERS:
        raise PulseError(f"{order!r} is not a --date-order.", f"Choose from: {', '.join(ORDERS)}.")
    present = None if crawled_at is None else times.moment(crawled_at)
    return Context(year, _zone(zone), order and order.lower(), present)


def _pairs(given: Pairs, split_at: str | None = None) -> list[tuple[str, str | None]]:
    """Each name, and what follows its `=`, if it has one."""
    if isinstance(given, Mapping):
        return [(name.strip(), "" if value is None else str(value).strip()) for name, value in given.items()]
    items = [given] if isinstance(given, str) else list(given or ())
    if split_at:
        items = [part for item in items for part in re.split(split_at, item) if part.strip()]
    parts = [item.partition("=") for item in items]
    return [(name.strip(), value.strip() if equals else None) for name, equals, value in parts]


def _zone(name: str | None) -> tzinfo:
    word = (name or "beijing").strip().lower()
    if word in ("beijing", "asia/shanghai", "北京", "北京时间"):
        return times.BEIJING
    if word in ("utc", "gmt", "z"):
        return UTC
    if found := _OFFSET.fullmatch(word):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    for key in zoneinfo.available_timezones():
        if key.lower() == word:
            return zoneinfo.ZoneInfo(key)
    raise PulseError(f"{name!r} is not a time zone.", "Give --timezone as UTC, +09:00 or America/New_York.")
