"""A week of real comments through 840 cycles of the planner: what it collects, how soon, at what cost."""

import argparse
import logging
from collections import Counter
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.data import reference
from crawler.plan.coverage import statements
from crawler.plan.state import Topic
from crawler.replay import Faults, Site
from crawler.replay.simulation import run_cycle
from crawler.replay.stream import Stream
from weibo_pulse.core.arrays import with_column
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import BIN_SECONDS, moment
from weibo_pulse.store.folder import between

CYCLES = 840
REPLY_SHARE = 0.2
AFTER_THE_BIN = 20
"""Seconds from a bin's end to its cycle."""


def week(since: str) -> tuple[pa.Table, pa.Table]:
    """The week's posts, each tagged so that the COVID topic finds it, and their comments of that week."""
    span = moment(since), moment(since) + timedelta(days=7)
    posts = between(pq.read_table(reference("streams/covid_comments_posts.parquet")), "created_at", *span)
    comments = between(pq.read_table(reference("streams/covid_comments.parquet")), "created_at", *span)
    tagged = pa.array([f"{text} #疫情#" for text in posts["text"].to_pylist()])
    comments = comments.filter(pc.is_in(comments["post_id"], posts["post_id"]))
    return comments, with_column(posts, "text", tagged)


def with_replies(comments: pa.Table) -> pa.Table:
    """Turn a share into replies. An earlier comment draws one in proportion to 1 + the replies it has."""
    random = np.random.default_rng(0)
    comments = comments.sort_by([("created_at", "ascending"), ("comment_id", "ascending")])
    tickets: dict[int, list[int]] = {}
    parents = []
    for row in comments.select(["comment_id", "post_id"]).to_pylist():
        held = tickets.setdefault(row["post_id"], [])
        parent = held[random.integers(len(held))] if held and random.random() < REPLY_SHARE else None
        parents.append(parent)
        held.append(parent or row["comment_id"])
    return comments.append_column("parent_id", pa.array(parents, pa.int64()))


def follow(site: Site, start: int, fault_rate: float) -> tuple[dict[int, int], dict[int, bool]]:
    """The cycle in which each comment was found, and for each bin whether it ended up complete."""
    settings = Settings()
    topic, found, complete = Topic("covid", settings.topic("covid")), {}, {}
    site.faults.at_random(fault_rate, seed=0)
    for cycle in range(1, CYCLES + 1):
        site.now = start + cycle * BIN_SECONDS
        scope = run_cycle(site, topic, settings.crawl)
        while topic.seen:
            found.setdefault(int(topic.seen.pop().comment.id), cycle)
        if cycle % 60 == 0:  # a cycle speaks of the 72 hours before it
            for statement in statements(scope):
                bins = range(statement.start // BIN_SECONDS, statement.end // BIN_SECONDS)
                complete |= dict.fromkeys(bins, statement.reason is None)
    return found, complete


def simulate(
    comments: pa.Table, posts: pa.Table, since: str, fault_rate: float = 0, **faults: Any
) -> dict[str, float]:
    """Statuses are those of the bins from the first post on, without the last twelve hours."""
    start = int(moment(since).timestamp()) + AFTER_THE_BIN
    site = Site(Stream(comments, posts), start)
    site.faults = Faults(**faults)
    found, complete = follow(site, start, fault_rate)
    cycles = np.array([found.get(comment, np.inf) for comment in site.stream.ids.tolist()])
    first_chance = np.ceil((site.stream.times - start) / BIN_SECONDS).clip(1)
    bins = site.stream.times // BIN_SECONDS
    true, held = Counter(bins.tolist()), Counter(bins[np.isfinite(cycles)].tolist())
    judged = range(min(true), start // BIN_SECONDS + CYCLES - 60)
    called_complete = [number for number in judged if complete.get(number)]
    requests = Counter(request.kind for request in site.log)
    return {
        "comments": len(comments),
        "collected": np.isfinite(cycles).mean(),
        "in the first cycle": (cycles <= first_chance).mean(),
        "complete": len(called_complete) / len(judged),
        "complete, with under half": sum(true[n] >= 10 and 2 * held[n] < true[n] for n in called_complete),
        "comment requests": requests["comments"] + requests["show"],
        "search requests": requests["search"],
    }


SERVERS: dict[str, dict[str, Any]] = {
    "newest": {},
    "replies": {},
    "oldest": {"order": "oldest"},
    "ignored": {"order": "ignored"},
    "hidden": {"hidden": 0.2},
    "faulty": {"fault_rate": 0.2},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--since", default="2020-03-01", help="the week's first day")
    parser.add_argument("--servers", nargs="+", choices=SERVERS, default=list(SERVERS))
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # until the first post, no hit vouches for the empty hours
    comments, posts = week(options.since)
    print(f"{len(posts)} posts from {options.since}")
    for name in options.servers:
        table = with_replies(comments) if name == "replies" else comments
        figures = simulate(table, posts, options.since, **SERVERS[name]).items()
        shown = (
            f"{key} {value:.2%}" if isinstance(value, float) else f"{key} {value:,}" for key, value in figures
        )
        print(f"{name}: {', '.join(shown)}", flush=True)


if __name__ == "__main__":
    main()
