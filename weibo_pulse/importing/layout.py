"""Which column holds what: by its name first, and then by what is in it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import DAY, SECOND, codes, first_of, mask, micros
from weibo_pulse.files import Lack, as_text, find_column, read_times
from weibo_pulse.files.names import aliases_in, named, no_column, plain, unclear
from weibo_pulse.importing.identifiers import labels, read_ids
from weibo_pulse.importing.options import Options
from weibo_pulse.importing.timing import timing

SAMPLE_ROWS = 5_000
DETAILS = ("author_id", "author", "ip_region", "origin", "profile_region", "region_source", "likes", "kind")

_EXACTNESS = [Lack.NOTHING, Lack.ORDER, Lack.YEAR, Lack.CLOCK, Lack.PRESENT]
_GENDERS = pa.array(["m", "f", "男", "女"])


@dataclass(frozen=True)
class Layout:
    columns: dict[str, str]
    """By role. `clock` is a time of day apart from its date, and `post_text` that of the post above."""
    posts: bool
    """Whether the rows are posts and not comments."""
    linked: bool
    """Whether replies refer to the rows' ids, which shows that those are more than row numbers."""

    def cells(self, rows: pa.Table, role: str) -> pa.Array | pa.ChunkedArray:
        return rows[self.columns[role]] if role in self.columns else pa.repeat("", len(rows))

    def times(self, rows: pa.Table) -> pa.Array | pa.ChunkedArray:
        """The cells that state the time. There are none if the user has pointed to the ids."""
        if self.columns["time"] == self.columns.get("id"):
            return pa.repeat("", len(rows))
        cells = self.cells(rows, "time")
        return _joined(cells, self.cells(rows, "clock")) if "clock" in self.columns else cells


def choose_layout(rows: pa.Table, options: Options) -> Layout:
    text = find_column(rows, "text", options.text_column)
    return _Chooser(rows.slice(0, SAMPLE_ROWS) if _filled(rows[text][:SAMPLE_ROWS]) else rows, text).layout(
        options
    )


def _joined(day: pa.ChunkedArray, clock: pa.ChunkedArray) -> pa.Array:
    dates = pc.replace_substring_regex(as_text(day), r"[ T]0?0:00(?::00(?:\.0+)?)?$", "")
    return pc.binary_join_element_wise(dates, as_text(clock), " ")


class _Chooser:
    def __init__(self, rows: pa.Table, text: str) -> None:
        self.rows, self.text, self.names = rows, text, tuple(rows.column_names)
        self.whose = next((whose for whose, found in aliases_in(self.names, "text") if text in found), "any")
        self.of_comments = self.named("id", "comment") or self.named("parent", "any")
        self.posts = self.whose == "post" or (
            self.whose == "any" and not self.of_comments and bool(self.named("reposts", "post"))
        )
        others = [name for name in self.named("text", "post", "any") if name != text and not self.posts]
        self.post_text = next(
            (name for name in others if name in self.named("text", "post") or self.whose == "comment"), None
        )

    def layout(self, options: Options) -> Layout:
        columns = {"text": self.text, **self.time(options), **self.ids()}
        if self.are_posts(Layout(columns, False, False), options):
            self.posts = True
            return self.layout(options)
        if self.dates_the_post(Layout(columns, False, False), options):
            cause = f"The time in {columns['time']!r} is the post's: all comments under a post have the same."
            raise no_column(self.rows, "time", cause)
        for role in DETAILS:
            found = [name for group in self.groups(role) for name in group]
            if role == "author":
                found = [
                    name
                    for name in found
                    if not pc.any(pc.is_in(labels(self.rows[name]), _GENDERS)).as_py()
                    or len(pc.unique(self.rows[name])) > 4
                ]
            if found:
                columns[role] = max(found, key=lambda name: _filled(self.rows[name]))
        if {"author_id", "author"} <= set(columns):
            accounts, names = (labels(self.rows[columns[role]]) for role in ("author_id", "author"))
            if _filled(accounts) and _distinct(names) > 3 * _distinct(accounts):  # it is the post's author
                del columns["author_id"]
        if "ip_region" in columns:  # the two say different things, and are not to be mixed
            columns.pop("profile_region", None)
        if self.post_text:
            columns["post_text"] = self.post_text
        linked = False
        if "id" in columns and "parent" in columns:
            own, parents = (read_ids(self.rows[columns[role]]).texts for role in ("id", "parent"))
            linked = bool(pc.any(pc.is_in(parents.filter(pc.not_equal(parents, "")), own)).as_py())
        return Layout(columns, self.posts, linked)

    def are_posts(self, layout: Layout, options: Options) -> bool:
        """Whether each row has a post of its own, and was written when that post was."""
        if self.whose != "any" or self.post_text or self.of_comments or "post_id" not in layout.columns:
            return False
        posts = read_ids(layout.cells(self.rows, "post_id"), of_posts=True)
        return (
            len(np.unique(posts.numbers)) > 2
            and self.one_a_row(layout.columns["post_id"])
            and timing(layout.times(self.rows), posts, options).genuine.mean() > 0.9
        )

    def dates_the_post(self, layout: Layout, options: Options) -> bool:
        """Whether the time changes only when the thread does, though threads have several comments."""
        own = layout.columns["time"] in self.named("time", "comment")
        if own or options.time_column or "post_id" not in layout.columns:
            return False
        posts = read_ids(layout.cells(self.rows, "post_id"), of_posts=True)
        threads = _distinct(posts.texts)
        several = _distinct(posts.texts, as_text(self.rows[self.text])) >= 2 * threads
        if not several or _distinct(posts.texts, as_text(layout.times(self.rows))) > threads:
            return False
        if _usual_lack(layout.times(self.rows)) in (Lack.CLOCK, Lack.PRESENT, Lack.VALUE):
            return False  # so coarse a time says nothing, and is not used as it stands
        return threads > 2 or bool(timing(layout.times(self.rows), posts, options).genuine.mean() > 0.9)

    def named(self, role: str, *whose: str) -> list[str]:
        return named(self.names, role, *whose)

    def groups(self, role: str) -> list[list[str]]:
        """The columns that may describe the row itself, and not the post that it is under."""
        if self.posts:
            owners = ["post", "any"]
        else:
            owners = ["comment", "any", "post"][: 2 if self.post_text or self.whose == "comment" else 3]
        groups = [
            [name for name in found if owner == "comment" or not self.follows_post(name)]
            for owner in owners
            for whose, found in aliases_in(self.names, role)
            if whose == owner
        ]
        return [group for group in groups if group]

    def follows_post(self, name: str) -> bool:
        """Whether the column changes only when the post does, though posts have several comments."""
        if not self.post_text or not _filled(self.rows[self.post_text]):
            return False
        posts, cells = as_text(self.rows[self.post_text]), as_text(self.rows[name])
        return _distinct(posts, cells) == _distinct(posts) < len(posts) - 1

    def ids(self) -> dict[str, str]:
        def best(names: list[str], of_posts: bool) -> str | None:
            def worth(name: str) -> tuple[bool, bool]:
                found = read_ids(self.rows[name], of_posts)
                return bool(found.numbers.any()), _filled(found.texts)

            return max(names, key=worth, default=None)

        single = [name for name in self.named("id", "any") if self.one_a_row(name)]
        if self.posts:
            chosen = {"id": best(single + [n for n in self.named("id", "post") if self.one_a_row(n)], True)}
        else:
            own = best(self.named("id", "comment") + single, False)
            shared = [
                name
                for name in self.named("id", "any")
                if name not in single and read_ids(self.rows[name], True).numbers.any()
            ]
            itself = read_ids(self.rows[own], True).texts if own else None  # Weibo repeats it as mid and bid
            threads = [
                name
                for name in self.named("id", "post") + shared
                if read_ids(self.rows[name], True).texts != itself
            ]
            chosen = {
                "id": own,
                "post_id": best(threads, True),
                "parent": best(self.named("parent", "any"), False),
            }
        return {role: name for role, name in chosen.items() if name}

    def one_a_row(self, name: str) -> bool:
        found = read_ids(self.rows[name], True).texts
        present = pc.not_equal(found, "")
        found, texts = found.filter(present), as_text(self.rows[self.text]).filter(present)
        return _distinct(found, texts) <= 1.2 * _distinct(found)

    def time(self, options: Options) -> dict[str, str]:
        given, groups = options.time_column, self.groups("time")
        if given is not None:
            whole = any(plain(given) == plain(name) for name in self.names)
            names = [
                find_column(self.rows, "time", part.strip()) for part in given.split("+", 0 if whole else 1)
            ]
            if len(names) == 2:
                return {"time": names[0], "clock": names[1]}
            groups, clocks = [names], [name for group in groups for name in group]
        else:
            clocks = [name for group in groups for name in group]
        if not groups:
            raise no_column(self.rows, "time", "No column has a name that is known for the time of writing.")
        lacks = {name: _usual_lack(self.rows[name]) for name in [*clocks, *groups[0]]}
        clock = next((name for name in clocks if lacks[name] == Lack.DATE), None)
        for group in groups:
            if usable := [name for name in group if lacks[name] in _EXACTNESS]:
                usable.sort(key=lambda name: (_EXACTNESS.index(lacks[name]), _is_numeric(self.rows[name])))
                if not all(_agree(self.rows[usable[0]], self.rows[name], options) for name in usable[1:]):
                    raise unclear(self.rows, "time", usable)
                if clock and _usual_lack(_joined(self.rows[usable[0]], self.rows[clock])) != Lack.SENSE:
                    return {"time": usable[0], "clock": clock}
                return {"time": usable[0]}
        return {"time": groups[0][0]}


def _usual_lack(column: pa.Array | pa.ChunkedArray) -> Lack:
    cells = labels(column)
    lacks = read_times(cells.filter(pc.not_equal(cells, ""))[:200])[1]
    return Lack(int(np.bincount(lacks).argmax())) if len(lacks) else Lack.VALUE


def _agree(best: pa.ChunkedArray, other: pa.ChunkedArray, options: Options) -> bool:
    """Whether two columns give the same times, as far as each goes. If not, one may be the crawl's."""
    if best.equals(other):
        return True
    first = read_times(best[:200], 2020, options.zone, options.order)[0]
    year = pc.mode(pc.year(first))[0]["mode"].as_py() if first.null_count < len(first) else None
    second, lacks = read_times(other[:200], year, options.zone, options.order)
    both = mask(pc.and_(first.is_valid(), second.is_valid()))
    apart = micros(first.filter(both)) - micros(second.filter(both))
    if _is_numeric(other):  # MediaCrawler's Unix times were eight hours late
        apart = np.minimum(abs(apart), abs(apart + DAY // 3))
    close = np.where(lacks[both] == Lack.CLOCK, (apart >= 0) & (apart < DAY), abs(apart) <= 60 * SECOND)
    return bool(both.any() and close.mean() > 0.9)


def _is_numeric(column: pa.ChunkedArray) -> bool:
    return bool(pc.all(pc.match_substring_regex(as_text(column[:200]), r"^[0-9.]*\s*$")).as_py())


def _filled(column: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.not_equal(labels(column), "")).as_py())


def _distinct(*columns: pa.Array) -> int:
    return len(first_of(codes(*columns)))
