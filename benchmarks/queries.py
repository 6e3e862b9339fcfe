"""Queries beside hand-written DuckDB over the same files, in one run."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

from flows.cli.common import print_table
from weibo_pulse import compare, load_comments, load_regions, load_series

ROUNDS = 5
DAY, BIN = "(epoch_us(created_at) + 28800000000) // 86400000000", "epoch_us(created_at) // 720000000"

SERIES = """
    with c as materialized (
        select {period} as period, post_id, hash(author_key) as author, hash(text) as wording, score::double as s,
            rule_score::double as r, label, source, curated, scorer_version,
            p_positive, p_negative, p_joy, p_support, p_anger, p_sadness, p_fear
        from '{files}' where {where}),
    threads as (
        select period, post_id, count(*) as n, count(s) as k, sum(s) as s, sum(s * s) as ss, sum(r) as r,
            sum(r * r) as rr, count_if(label = 1) as up, count_if(label = 0) as flat, count_if(label = -1) as down,
            count_if(source <> 'crawl') as imported, count_if(curated) as curated, min(scorer_version) as version,
            sum(columns('^p_'))
        from c group by period, post_id),
    totals as (
        select period, count(*) as n_posts, sum(s) / sum(k) as mean, avg(s / k) as post_mean, max(n) / sum(n) as top,
            sqrt(abs(sum(s * s) - 2 * sum(s * k) * mean + sum(k * k) * mean ^ 2)) / sum(k) as stderr,
            min(version), sum(columns(* exclude (period, post_id, version)))
        from threads group by period),
    authors as (
        select period, count(*) as n_authors, avg(s) as author_mean
        from (select period, author, avg(s) as s from c group by all) group by period),
    texts as (select period, count(distinct wording) as n_texts from c group by period)
    select * from totals join authors using (period) join texts using (period) order by period
"""
"""The series' columns with a plain clustered error, and without statuses, gaps or checksums."""
CELLS = """
    select {keys}, post_id, count(*), count(score), sum(score), sum(score * score) {more} from '{files}' group by all
"""


def least(work: Callable[[], object]) -> tuple[float, float]:
    """The least seconds, and the least CPU seconds, of a few calls."""
    costs = []
    for _ in range(ROUNDS):
        began, used = time.perf_counter(), time.process_time()
        work()
        costs.append((time.perf_counter() - began, time.process_time() - used))
    seconds, cpu_seconds = zip(*costs, strict=True)
    return min(seconds), min(cpu_seconds)


def pairs(data: Path) -> dict[str, tuple[Callable[[], object], str]]:
    """For each question, our call and the SQL that answers it."""
    files = f"{data}/comments/*/*.parquet"

    def series(period: str, where: str = "true") -> str:
        return SERIES.format(period=period, files=files, where=where)

    sums = (
        ", count_if(label = 1), count_if(label = 0), count_if(label = -1), count_if(source <> 'crawl'), "
        "count_if(region_source = 'profile'), min(scorer_version), sum(rule_score), "
        "sum(rule_score ^ 2), sum(columns('^p_'))"
    )
    return {
        "the stored series": (lambda: load_series(data=data), f"from '{data}/series/*.parquet'"),
        "the series by day": (lambda: load_series(data=data, freq="1d"), series(DAY)),
        "`where`, every 12 minutes": (
            lambda: load_series(data=data, where="label <> 0"),
            series(BIN, "label <> 0"),
        ),
        "`mentions`, by day": (
            lambda: load_series(data=data, freq="1d", mentions="口罩,N95"),
            series(DAY, "contains(text, '口罩') or contains(text, 'N95')"),
        ),
        "`by`, by day": (
            lambda: load_series(data=data, freq="1d", by="label"),
            series(f"({DAY}) * 4 + coalesce(label, 2)"),
        ),
        "the regions by day": (
            lambda: load_regions(data=data),
            CELLS.format(keys=f"{DAY}, region", more=sums, files=files),
        ),
        "all comments": (
            lambda: load_comments(data=data),
            f"select * exclude (kept, measures) from '{files}'",
        ),
        "`compare --by`": (
            lambda: compare(data=data, by="label"),
            CELLS.format(keys="label, source, scorer_version, curated", more="", files=files),
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.queries", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a store with one topic")
    rows = []
    for name, (ours, query) in pairs(parser.parse_args().data).items():
        seconds, cpu = least(ours)
        their_seconds, their_cpu = least(lambda query=query: duckdb.sql(query).df())
        rows.append((name, seconds, their_seconds, seconds / their_seconds, cpu, their_cpu, cpu / their_cpu))
    print_table(["query", "seconds", "DuckDB's", "times", "CPU seconds", "DuckDB's", "times"], rows)


if __name__ == "__main__":
    main()
