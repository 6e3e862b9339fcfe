"""`campaigns`: the texts that many accounts repeat with small changes, and what they do to the mood."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from weibo_pulse.core import times
from weibo_pulse.core.times import Moment
from weibo_pulse.files import write_table
from weibo_pulse.selection import GROUP, Mentions, Selected, Selection, StoredComments, sql
from weibo_pulse.series.frames import as_frame
from weibo_pulse.store import Store

_BEIJING_DAY = "(epoch_us(created_at) + 8 * 3600000000) // (24 * 3600000000)"

_COPIES = f"""
    select campaign, grp, {_BEIJING_DAY} as day, created_at, score, hash(text) as variant,
        post_id is not null as threaded, hash(post_id) as thread,
        if(author_key is null, null, hash(author_key)) as account
    from comments where campaign >= 0
"""
_DAYS = (
    f"select grp, {_BEIJING_DAY} as day, count(score) as n, sum(score) as total from comments group by all"
)
_FIGURES = """
    with all_days as (select grp, day, sum(n) as n, sum(total) as total from days group by all),
    overall as (select grp, sum(n) as n, sum(total) as total from days group by all),
    own as (
        select campaign, grp, count(*) as n, nullif(count(distinct account), 0) as n_authors,
            count(distinct variant) as n_variants, nullif(count(distinct thread) filter (threaded), 0) as n_posts,
            min(created_at) as first_at, max(created_at) as last_at, count(score) as n_scored, sum(score) as total
        from copies group by all
    ),
    own_days as (
        select campaign, grp, day, count(*) as n, count(score) as n_scored, sum(score) as total
        from copies group by campaign, grp, day
        qualify row_number() over (partition by campaign, grp order by count(*) desc, day) = 1
    ),
    commonest as (
        select campaign, variant from copies group by campaign, variant
        qualify row_number() over (partition by campaign order by count(*) desc, min(created_at), variant) = 1
    )
    select commonest.variant, grp, own.n, n_authors, n_variants, n_posts, first_at, last_at,
        own.total / own.n_scored as score_mean,
        overall.total / overall.n - (overall.total - own.total) / nullif(overall.n - own.n_scored, 0) as effect,
        date '1970-01-01' + day::integer as busiest_day,
        all_days.total / all_days.n
            - (all_days.total - own_days.total) / nullif(all_days.n - own_days.n_scored, 0) as effect_that_day
    from own join overall using (grp) join own_days using (campaign, grp) join all_days using (grp, day)
        join commonest using (campaign)
    order by sum(own.n) over (partition by campaign) desc, min(first_at) over (partition by campaign), variant, grp
"""


def campaigns(
    topic: str | None = None,
    data: str | Path | None = None,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    where: str | None = None,
    mentions: Mentions | None = None,
    by: str | None = None,
    top: int | None = None,
    output: str | Path | None = None,
) -> pd.DataFrame:
    """The texts that ten or more accounts repeat with small changes, the most repeated first.

    A row gives the commonest variant as `text`, and counts of copies, accounts, variants and threads.
    `effect` is the mean score of the selected comments, less what it would be without the campaign;
    `effect_that_day` is the same within its `busiest_day`. With `by`, a campaign has a row for each group.
    The other arguments are those of `load_series`, and `output` is a file to write the table to.
    """
    store = Store(data)
    if output:
        store.refuse_as_output(Path(output))
    comments = StoredComments.of(store, topic)
    selected = Selected(comments, Selection.of(where, mentions), *times.period(since, until), by, top)
    table = as_frame(campaign_table(selected))
    selected.warn_of_undecided_days()
    if output:
        write_table(output, table)
    return table


def campaign_table(selected: Selected) -> pa.Table:
    found = selected.campaigns
    copies, days = [], []
    for rows in selected.chosen(["score", "post_id", "author_key"], deciding=["text"]):
        columns = {name: rows[name] for name in ("created_at", "text", "score", "post_id", "author_key")}
        table = pa.table(columns | {"grp": rows[GROUP], "campaign": found.numbers(rows["text"])})
        copies.append(sql.query(_COPIES, comments=table))
        days.append(sql.query(_DAYS, comments=table))
    figures = sql.query(_FIGURES, copies=pa.concat_tables(copies), days=pa.concat_tables(days))
    table = figures.drop_columns(["variant", "grp"]).add_column(
        0, "text", _texts(selected, figures["variant"])
    )
    if selected.by and selected.by not in table.column_names:
        table = table.add_column(1, selected.by, selected.groups.take(figures["grp"]))
    return table


def _texts(selected: Selected, variants: pa.ChunkedArray) -> pa.ChunkedArray:
    """The texts with these hashes. They are read again, so that all copies need not be held."""
    query = "select distinct hash(text) as variant, text from comments where hash(text) in (from wanted)"
    wanted = pa.table({"variant": variants})
    parts = selected.comments.parts(["text"], selected.since, selected.until)
    known = pa.concat_tables(sql.query(query, comments=rows, wanted=wanted) for rows in parts)
    hashes = known["variant"].to_numpy()
    order = np.argsort(hashes)
    return known["text"].take(order[np.searchsorted(hashes, variants.to_numpy(), sorter=order)])
