"""Which column holds what: by its name first, and then by what is in it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import DAY, SECOND, Values, mask, micros
from weibo_pulse.core.dates import Precision
from weibo_pulse.core.errors import PulseError
from weibo_pulse.files import as_text, find_column, read_times
from weibo_pulse.files.columns import candidates, no_column, unclear
from weibo_pulse.files.names import aliases_in, column_called, has_header, named
from weibo_pulse.importing.identifiers import Ids, labels, read_ids
from weibo_pulse.importing.options import Options
from weibo_pulse.importing.timing import timing
from weibo_pulse.store.inbox import CLOSE

SAMPLE_ROWS = 5_000
SAMPLE_TIMES = 200
DETAILS = (
    "author_id",
    "author",
    "ip_region",
    "origin",
    "profile_region",
    "region_source",
    "likes",
    "kind",
    "curated",
)

_BEST_FIRST = [
    Precision.EXACT,
    Precision.AMBIGUOUS,
    Precision.NO_YEAR,
    Precision.DATE_ONLY,
    Precision.RELATIVE,
]
_GENDERS = {"m", "f", "男", "女"}
_NEARLY_ALL = 0.9
_LEAP_YEAR = 2020
"""For times without a year that are only compared."""


@dataclass(frozen=True)
class Layout:
    columns: dict[str, str]
    """By role. `clock` is a time of day apart from its date, and `post_text` that of the post above."""
    posts: bool = False
    """Whether the rows are posts and not comments."""
    linked: bool = False
    """Whether replies refer to the rows' ids, which shows that those are more than row numbers."""

    def authors(self, rows: pa.Table) -> dict[str, Values]:
        """The columns of the authors' ids and names."""
        names = [self.columns[role] for role in ("author_id", "author") if role in self.columns]
        return {name: rows[name] for name in names}

    def cells(self, rows: pa.Table, role: str) -> Values:
        return rows[self.columns[role]] if role in self.columns else pa.nulls(len(rows), pa.string())

    def ids(self, rows: pa.Table, role: str) -> Ids:
        return read_ids(self.cells(rows, role))

    def times(self, rows: pa.Table) -> Values:
        """The cells that state the time. There are none if the user has pointed to the ids."""
        if self.columns["time"] == self.columns.get("id"):
            return pa.nulls(len(rows), pa.string())
        cells = self.cells(rows, "time")
        return _with_clock(cells, self.cells(rows, "clock")) if "clock" in self.columns else cells


def choose_layout(rows: pa.Table, options: Options) -> Layout:
    text = find_column(rows, "text", options.columns.get("text"))
    starts_with_texts = any(labels(rows[text][:SAMPLE_ROWS]).to_pylist())
    return _Chooser(rows.slice(0, SAMPLE_ROWS) if starts_with_texts else rows, text, options).layout()


class _Chooser:
    """Finds the other columns, once that of the text is known."""

    def __init__(self, rows: pa.Table, text: str, options: Options) -> None:
        self.rows, self.text, self.options = rows, text, options
        self.given = _given_columns(rows, options)
        self.names = tuple(
            name for name in rows.column_names if name == text or name not in self.given.values()
        )
        """The columns among which the other roles are sought."""
        self.values = cache(lambda name: labels(rows[name]).to_pylist())
        self.ids = cache(lambda name: read_ids(rows[name]))
        self.id_values = cache(lambda name: self.ids(name).texts.to_pylist())

        self.whose = next((whose for whose, found in aliases_in(self.names, "text") if text in found), "any")
        """Whose text it is, by its column's name."""
        has_ids_of_comments = (
            named(self.names, "id", "comment")
            or named(self.names, "parent")
            or self.given.get("post_id")
            or self.given.get("parent")
        )
        self.may_be_posts = self.whose == "any" and not has_ids_of_comments
        self.posts = self.whose == "post" or (self.may_be_posts and bool(named(self.names, "reposts")))
        owners = ("post", "any") if self.whose == "comment" else ("post",)
        other_texts = [name for name in named(self.names, "text", *owners) if name != text]
        self.post_text = other_texts[0] if other_texts and not self.posts else None

    def layout(self) -> Layout:
        columns = self.settled({"text": self.text, **self.time_columns(), **self.id_columns()})
        if "time" in self.options.columns and self.has_weibo_ids(columns["time"]):
            columns = self.dated_by_ids(columns)
        elif "post_id" in columns and self.are_posts(Layout(columns)):
            self.posts = True
            return self.layout()
        elif self.dates_the_post(Layout(columns)):
            raise self.posts_time(columns["time"])
        columns = self.settled(columns | self.detail_columns())
        if self.post_text:
            columns["post_text"] = self.post_text
        return Layout(columns, self.posts, linked=self.replies_refer_to_ids(columns))

    def replies_refer_to_ids(self, columns: dict[str, str]) -> bool:
        if "id" not in columns or "parent" not in columns:
            return False
        return any(set(self.id_values(columns["id"])) & set(self.id_values(columns["parent"])))

    def settled(self, columns: dict[str, str]) -> dict[str, str]:
        """What the user has said overrules what was found."""
        return {role: name for role, name in (columns | self.given).items() if name}

    def dated_by_ids(self, columns: dict[str, str]) -> dict[str, str]:
        """The ids that the user has named for the time are the rows' own, unless they are their threads'."""
        name = columns["time"]
        are_posts_ids = name in named(self.names, "id", "post")
        if not self.is_one_a_row(name) or (are_posts_ids and not (self.posts or self.may_be_posts)):
            raise self.posts_time(name)
        self.posts |= are_posts_ids
        return {role: other for role, other in columns.items() if other != name} | {"time": name, "id": name}

    def posts_time(self, name: str) -> PulseError:
        cause = f"The time in {name!r} is the post's, and says nothing of when its comments were written."
        return no_column(self.rows, "time", cause)

    def candidates(self, role: str) -> list[list[str]]:
        """The columns that may describe the row itself and not the post above it, in groups, the best first."""
        if self.posts:
            owners = ["post", "any"]
        elif self.post_text or self.whose == "comment":
            owners = ["comment", "any"]
        else:
            owners = ["comment", "any", "post"]
        groups = [
            [name for name in found if owner == "comment" or not self.follows_post(name)]
            for owner in owners
            for whose, found in aliases_in(self.names, role)
            if whose == owner
        ]
        return [group for group in groups if group]

    def follows_post(self, name: str) -> bool:
        """Whether the column changes only when the post does, though posts have several comments."""
        if not self.post_text or not any(posts := self.values(self.post_text)):
            return False
        return _distinct(posts, self.values(name)) == _distinct(posts) < len(posts) - 1

    def detail_columns(self) -> dict[str, str]:
        columns = {}
        for role in DETAILS:
            found = [name for group in self.candidates(role) for name in group]
            if found := [name for name in found if role != "author" or not self.holds_genders(name)]:
                columns[role] = max(found, key=lambda name: any(self.values(name)))
        if "author_id" in columns and "author" in columns:
            accounts, names = self.values(columns["author_id"]), self.values(columns["author"])
            is_the_posts_account = any(accounts) and _distinct(names) > 3 * _distinct(accounts)
            if is_the_posts_account:
                del columns["author_id"]
        if self.given.get("profile_region"):  # the two say different things, and are not to be mixed
            columns.pop("ip_region", None)
        elif "ip_region" in columns:
            columns.pop("profile_region", None)
        return columns

    def holds_genders(self, name: str) -> bool:
        values = set(self.values(name))
        return len(values) <= 4 and not values.isdisjoint(_GENDERS)

    def id_columns(self) -> dict[str, str]:
        of_anything, of_posts = named(self.names, "id", "any"), named(self.names, "id", "post")
        if self.posts:
            own = self.best_ids([name for name in of_anything + of_posts if self.is_one_a_row(name)])
            return {"id": own} if own else {}
        one_a_row = [name for name in of_anything if self.is_one_a_row(name)]
        shared = [name for name in of_anything if name not in one_a_row and self.has_weibo_ids(name)]
        own = self.best_ids(named(self.names, "id", "comment") + one_a_row)
        threads = of_posts + shared
        if own:  # Weibo repeats a comment's own id as its `mid` and `bid`
            threads = [name for name in threads if self.id_values(name) != self.id_values(own)]
        chosen = {
            "id": own,
            "post_id": self.best_ids(threads),
            "parent": self.best_ids(named(self.names, "parent")),
        }
        return {role: name for role, name in chosen.items() if name}

    def best_ids(self, names: list[str]) -> str | None:
        """The first column with Weibo's ids, or else the first with any."""
        return max(
            names, key=lambda name: (self.has_weibo_ids(name), any(self.id_values(name))), default=None
        )

    def has_weibo_ids(self, name: str) -> bool:
        return bool(self.ids(name).numbers.any())

    def is_one_a_row(self, name: str) -> bool:
        """Whether an id stands, as a rule, beside one text only."""
        pairs = {pair for pair in zip(self.id_values(name), self.values(self.text), strict=True) if pair[0]}
        return len(pairs) <= 1.2 * len({own for own, _ in pairs})

    def are_posts(self, layout: Layout) -> bool:
        """Whether each row has a post of its own, and was written when that post was."""
        if not self.may_be_posts or self.post_text:
            return False
        name = layout.columns["post_id"]
        return (
            len(np.unique(self.ids(name).numbers)) > 2
            and self.is_one_a_row(name)
            and self.agrees_with_ids(layout, "post_id")
        )

    def dates_the_post(self, layout: Layout) -> bool:
        """Whether the time changes only when the thread does, though threads have several comments."""
        if "time" in self.options.columns or layout.columns["time"] in named(self.names, "time", "comment"):
            return False
        titles = named(self.names, "title") if self.whose == "comment" else []
        if "post_id" not in layout.columns and not titles:
            return False
        threads = self.values(titles[0]) if titles else self.id_values(layout.columns["post_id"])
        times = layout.times(self.rows)
        if _distinct(threads, self.values(self.text)) < 2 * _distinct(threads):
            return False
        if _distinct(threads, as_text(times).to_pylist()) > _distinct(threads):
            return False
        if _usual_precision(times) in (Precision.DATE_ONLY, Precision.RELATIVE, Precision.EMPTY):
            return False  # so coarse a time says nothing, and is not used as it stands
        if titles:
            return True
        if "id" in layout.columns and self.agrees_with_ids(layout, "id"):
            return False
        # A few rows of a busy minute or two also have one time for each thread.
        stated = micros(read_times(times, self.options.context._replace(year=_LEAP_YEAR))[0].drop_null())
        are_far_apart = len(stated) > 0 and np.ptp(stated) > CLOSE
        return (_distinct(threads) > 2 and are_far_apart) or self.agrees_with_ids(layout, "post_id")

    def agrees_with_ids(self, layout: Layout, role: str) -> bool:
        timed = timing(layout.times(self.rows), self.ids(layout.columns[role]), self.options.context)
        return bool(timed.genuine.mean() > _NEARLY_ALL)

    def time_columns(self) -> dict[str, str]:
        given = self.options.columns.get("time")
        groups = self.candidates("time") if has_header(self.names) else candidates(self.rows, "time")
        every = [name for group in groups for name in group]
        if given is not None:
            parts = [given] if column_called(given, self.rows.column_names) else given.split("+", 1)
            names = [find_column(self.rows, "time", part.strip()) for part in parts]
            if len(names) == 2:
                return {"time": names[0], "clock": names[1]}
            groups = [names]
        if not groups and (of_the_post := named(self.names, "time")):
            raise self.posts_time(of_the_post[0])
        if not groups:
            raise no_column(self.rows, "time", "No column has a name that is known for the time of writing.")
        precisions = {name: _usual_precision(self.rows[name]) for name in dict.fromkeys(every + groups[0])}
        best = self.most_precise(groups, precisions)
        if best is None:
            return {"time": groups[0][0]}
        clock = next((name for name in every if precisions[name] == Precision.TIME_ONLY), None)
        if clock and _usual_precision(_with_clock(self.rows[best], self.rows[clock])) in _BEST_FIRST:
            return {"time": best, "clock": clock}
        return {"time": best}

    def most_precise(self, groups: list[list[str]], precisions: dict[str, Precision]) -> str | None:
        """The best column of the first group that holds dates. The others of that group must agree with it."""
        for group in groups:
            if usable := [name for name in group if precisions[name] in _BEST_FIRST]:
                usable.sort(key=lambda name: (_BEST_FIRST.index(precisions[name]), self.is_numeric(name)))
                best, *others = usable
                if not all(self.agree(best, other) for other in others):
                    raise unclear(self.rows, "time", usable)
                return best
        return None

    def agree(self, best: str, other: str) -> bool:
        """Whether two columns give the same times, as far as each goes. If not, one may be the crawl's."""
        if self.values(best) == self.values(other):
            return True
        context = self.options.context._replace(year=_LEAP_YEAR, present=None)
        first, _ = read_times(self.rows[best][:SAMPLE_TIMES], context)
        year = pc.mode(pc.year(first))[0]["mode"].as_py() if first.null_count < len(first) else None
        second, precisions = read_times(self.rows[other][:SAMPLE_TIMES], context._replace(year=year))
        both = mask(pc.and_(first.is_valid(), second.is_valid()))
        apart = micros(first.filter(both)) - micros(second.filter(both))
        if self.is_numeric(other):  # MediaCrawler's Unix times were eight hours late
            apart = np.minimum(abs(apart), abs(apart + DAY // 3))
        same_day, same_minute = (apart >= 0) & (apart < DAY), abs(apart) <= 60 * SECOND
        close = np.where(precisions[both] == Precision.DATE_ONLY, same_day, same_minute)
        return bool(both.any() and close.mean() > _NEARLY_ALL)

    def is_numeric(self, name: str) -> bool:
        return not "".join(self.values(name)[:SAMPLE_TIMES]).strip("0123456789.")


def _given_columns(rows: pa.Table, options: Options) -> dict[str, str | None]:
    """The column that the user named for each role but the time, or None if she said that there is none.

    Under a header that lacks a named column, its role is sought as usual.
    """
    given = {}
    for role, wanted in options.columns.items():
        column = column_called(wanted, rows.column_names)
        if role != "time" and (column or not wanted):
            given[role] = column
    return given


def _with_clock(day: Values, clock: Values) -> pa.Array:
    dates = pc.replace_substring_regex(as_text(day), r"[ T]0?0:00(?::00(?:\.0+)?)?$", "")
    return pc.binary_join_element_wise(dates, as_text(clock), " ")


def _usual_precision(column: Values) -> Precision:
    cells = [cell for cell in labels(column).to_pylist() if cell][:SAMPLE_TIMES]
    return Precision(int(np.bincount(read_times(pa.array(cells))[1]).argmax())) if cells else Precision.EMPTY


def _distinct(*columns: list[str]) -> int:
    return len(set(zip(*columns, strict=True)))
