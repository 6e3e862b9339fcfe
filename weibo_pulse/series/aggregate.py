"""The one aggregation: from comments to the figures of each period and group."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.classes import POLARITIES
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import BINS_A_DAY
from weibo_pulse.schema import CRAWL
from weibo_pulse.schema.scores import MEANS
from weibo_pulse.selection import GROUP
from weibo_pulse.selection.sql import query, summable
from weibo_pulse.series.errors import standard_errors
from weibo_pulse.series.moments import Cells, Moments, Places, moments, pooled_by_period
from weibo_pulse.series.people import personal_figures
from weibo_pulse.series.periods import Periods

LONGEST_UNKNOWN_THREAD = BINS_A_DAY // 2
"""A period's comments without a known thread count as one thread, up to so many bins of them.

With the threads of real comments hidden, this gives errors as large as they are with the threads known.
"""

_COUNTED = {
    **{f"n_{name}": f"label = {label}" for name, label in POLARITIES.items()},
    "n_imported": f"source <> '{CRAWL}'",
    "n_curated": "curated",
    "n_profile": "region_source = 'profile'",
}
_FOR_ERRORS = ["scored_threads", "squared_sizes", *(f"{mean.prefix}_explained" for mean in MEANS)]
_READ = ["post_id", "label", "source", "curated", "region_source", "scorer_version"]


def thread_cells(
    keys: Mapping[str, np.ndarray | pa.ChunkedArray],
    rows: pa.Table,
    values: Sequence[str],
    counted: Mapping[str, str] | None = None,
    squared: int = 1,
    stand_ins: np.ndarray | None = None,
) -> pa.Table:
    """Sums for each thread within the `keys`. They add up over any parts of the comments.

    For the i-th of the columns `values` there are `n_i` and `sum_i`, and for the first `squared` of them
    `squares_i`. `counted` names conditions to count. Comments without a known thread are taken for one
    thread where they share their number in `stand_ins`, or by default their 12-minute bin.
    Such a `thread` is negative.
    """
    sums = ["count(*) as n"]
    for name, test in (counted or {}).items():
        sums.append(f"sum(coalesce({test}, false)::tinyint)::bigint as {name}")
    columns = {name: rows[name] for name in (_READ if counted else ["post_id"])}
    columns |= {"stand_in": FINEST.bins(rows["created_at"]) if stand_ins is None else stand_ins, **keys}
    for i, name in enumerate(values):
        columns[f"value_{i}"] = rows[name]
        sums += [
            f"count(value_{i}) as n_{i}",
            f"coalesce(sum({summable(f'value_{i}')}), 0) as sum_{i}",
        ]
        if i < squared:
            sums.append(f"coalesce(sum({summable(f'value_{i}::double * value_{i}')}), 0) as squares_{i}")
    return query(
        f"""select {", ".join(keys)}, post_id is not null as threaded,
                if(post_id is null, -1 - stand_in, (hash(post_id) >> 1)::bigint) as thread,
                {", ".join(sums)}
            from comments group by all""",
        comments=pa.table(columns),
    )


class Aggregation:
    """Is given comments a part at a time, oldest first, and holds only their sums by thread.

    The figures of authors and texts are left out unless `personal`: they need all of a period's comments at once.
    """

    def __init__(self, periods: Periods, shares: Mapping[str, str], personal: bool) -> None:
        self._periods, self._shares, self._personal = periods, shares, personal
        self._values = [*(mean.score for mean in MEANS), *shares.values()]
        self.needed = [*_READ, *self._values, *(["author_key", "text"] if personal else [])]
        """The comments' columns that `add` reads, besides `created_at` and `GROUP`."""
        self._threads = ThreadPoolExecutor(2)  # a query over an Arrow table keeps only one core busy
        self._cells: list[Future[pa.Table]] = []
        self._personal_figures: list[Future[pa.Table]] = []
        self._unfinished: list[pa.Table] = []

    def add(self, rows: pa.Table, period: np.ndarray, known_from: np.ndarray) -> None:
        """Add comments with the number of their period, and of the first period whose view has them.

        A comment that came too late for its own period only informs the errors of later ones.
        """
        wait([*self._cells[:-1], *self._personal_figures[:-1]])  # so that two parts at most are held
        keys = {"grp": rows[GROUP], "period": period, "known_from": known_from}
        cells = self._threads.submit(
            thread_cells,
            keys | {"scorer_version": rows["scorer_version"]},
            rows,
            self._values,
            counted=_COUNTED,
            squared=len(MEANS),
            stand_ins=self._periods.stretches(FINEST.bins(rows["created_at"]), LONGEST_UNKNOWN_THREAD),
        )
        self._cells.append(cells)
        if self._personal:
            personal = pa.table(keys | {name: rows[name] for name in ("author_key", "text", "score")})
            is_own = (period >= self._periods.earlier) & (known_from == period)
            self._add_personal(personal if is_own.all() else personal.filter(is_own), period)

    def figures(self) -> pa.Table:
        """A row for each `grp` and `period` with comments, in that order. Period 0 is the first asked for."""
        tables = {}
        with self._threads:
            if self._personal:
                self._finish_personal(pa.concat_tables(self._unfinished))
                tables["personal"] = pa.concat_tables(part.result() for part in self._personal_figures)
            tables["cells"] = cells = pa.concat_tables(part.result() for part in self._cells)
        figures = query(self._query(), **tables)
        for i, name in enumerate(self._shares, len(MEANS)):
            figures = figures.rename_columns({f"share_{i}": name})
        for name, values in self._errors(cells, figures).items():
            figures = figures.append_column(name, pa.array(values, mask=np.isnan(values)))
        periods = pc.subtract(figures["period"], self._periods.earlier)
        return figures.drop_columns(["period", *_FOR_ERRORS]).append_column("period", periods)

    def _add_personal(self, rows: pa.Table, period: np.ndarray) -> None:
        """Hold the rows until their period is whole, which it is once a later `period` has come."""
        self._unfinished.append(rows)
        waiting = pa.concat_tables(self._unfinished)
        finished = np.searchsorted(waiting["period"].to_numpy(), period.max(initial=0))
        if finished:
            self._finish_personal(waiting[:finished])
            self._unfinished = [waiting[finished:]]

    def _finish_personal(self, rows: pa.Table) -> None:
        self._personal_figures.append(self._threads.submit(personal_figures, rows))

    def _query(self) -> str:
        columns = [f"sum({name})::bigint as {name}" for name in ("n", *_COUNTED)]
        for i, mean in enumerate(MEANS):
            columns += [
                f"sum(sum_{i}) / nullif(sum(n_{i}), 0) as {mean.prefix}_mean",
                f"sum(sum_{i}) as {mean.prefix}_sum",
                f"sum(squares_{i}) as {mean.prefix}_sumsq",
                f"coalesce(sum({summable(f'sum_{i} * sum_{i} / nullif(n_0, 0)')}), 0) as {mean.prefix}_explained",
            ]
        for i in range(len(MEANS), len(self._values)):
            columns.append(f"sum(sum_{i}) / nullif(sum(n_{i}), 0) as share_{i}")
        return f"""
            with own as (
                select * exclude (known_from) from cells
                where period >= {self._periods.earlier} and known_from = period
            ), threads as (
                select grp, period, threaded, thread,
                    sum(columns(* exclude (grp, period, threaded, thread, scorer_version)))
                from own group by all
            ), totals as (
                select grp, period, {", ".join(columns)}, sum(n_0)::bigint as n_scored,
                    count(*) filter (n_0 > 0) as scored_threads, sum(n_0 * n_0)::bigint as squared_sizes,
                    nullif(count(*) filter (threaded), 0) as n_posts,
                    avg({summable("sum_0 / nullif(n_0, 0)")}) filter (threaded) as post_mean,
                    max(n) filter (threaded) / sum(n) as top_post_share
                from threads group by all
            ), versions as (
                select grp, period, string_agg(scorer_version, '+' order by scorer_version) as scorer_version
                from (select distinct grp, period, scorer_version from own) group by all
            )
            select * from totals join versions using (grp, period)
            {"left join personal using (grp, period)" if self._personal else ""}
            order by grp, period
        """

    def _errors(self, table: pa.Table, figures: pa.Table) -> dict[str, np.ndarray]:
        group, period, known_from = (
            table[name].to_numpy().astype(np.int64) for name in ("grp", "period", "known_from")
        )
        sums, squares = (
            np.array([table[f"{name}_{i}"].to_numpy() for i in range(len(MEANS))])
            for name in ("sum", "squares")
        )
        leaves = np.maximum(self._periods.forgotten_at()[period], known_from)
        cells = Cells(
            group, table["thread"].to_numpy(), known_from, leaves, table["n_0"].to_numpy(), sums, squares
        )
        at = Places(figures["grp"].to_numpy().astype(np.int64), figures["period"].to_numpy())
        by_period = pooled_by_period(cells, self._periods.uncut(period), at)
        stderrs, noises = standard_errors(_own_moments(figures), moments(cells, at), by_period)
        errors: dict[str, np.ndarray] = {}
        for mean, stderr, noise in zip(MEANS, stderrs, noises, strict=True):
            errors |= {f"{mean.prefix}_stderr": stderr, f"{mean.prefix}_noise": noise}
        return errors


def _own_moments(figures: pa.Table) -> Moments:
    n, threads, squared_sizes = (
        figures[name].to_numpy() for name in ("n_scored", "scored_threads", "squared_sizes")
    )
    sums, squares, explained = (
        np.array([figures[f"{mean.prefix}_{name}"].to_numpy() for mean in MEANS])
        for name in ("sum", "sumsq", "explained")
    )
    return Moments.of(n, threads, squared_sizes, sums, squares, explained)
