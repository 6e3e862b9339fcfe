"""A week of real comments through 840 cycles of the planner: what it collects, how soon, at what cost."""

import argparse
import logging
from collections import Counter
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.data import reference
from crawler.plan.state import Topic
from crawler.replay import Site
from crawler.replay.simulation import run_cycle
from crawler.replay.stream import Stream
from weibo_pulse.core.arrays import with_column
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import BIN_SECONDS, moment
from weibo_pulse.store.folder import between

CYCLES = 840
AFTER_THE_BIN = 20
"""Seconds from a bin's end to its cycle."""


def week(since: str) -> tuple[pa.Table, pa.Table]:
    """The week's posts, each tagged so that the COVID topic finds it, and their comments of that week."""
    span = moment(since), moment(since) + timedelta(days=7)
    posts = between(pq.read_table(reference("streams/covid_comments_posts.parquet")), "created_at", *span)
    comments = between(pq.read_table(reference("streams/covid_comments.parquet")), "created_at", *span)
    tagged = pa.array([f"{text} #疫情#" for text in posts["text"].to_pylist()])
    return comments.filter(pc.is_in(comments["post_id"], posts["post_id"])), with_column(
        posts, "text", tagged
    )


def with_replies(comments: pa.Table, share: float = 0.2) -> pa.Table:
    """Turn a share into replies. An earlier comment draws one in proportion to 1 + the replies it has."""
    random = np.random.default_rng(0)
    comments = comments.sort_by([("created_at", "ascending"), ("comment_id", "ascending")])
    tickets: dict[int, list[int]] = {}
    parents = []
    for comment, post in zip(
        comments["comment_id"].to_pylist(), comments["post_id"].to_pylist(), strict=True
    ):
        held = tickets.setdefault(post, [])
        parents.append(held[random.integers(len(held))] if held and random.random() < share else None)
        held.append(parents[-1] or comment)
    return comments.append_column("parent_id", pa.array(parents, pa.int64()))


def simulate(comments: pa.Table, posts: pa.Table, since: str, order: str = "newest") -> dict[str, float]:
    settings, start = Settings(), int(moment(since).timestamp()) + AFTER_THE_BIN
    site, topic = Site(Stream(comments, posts), start), Topic("covid", settings.topic("covid"))
    site.faults.order = order  # type: ignore[assignment]
    found: dict[int, int] = {}
    for cycle in range(1, CYCLES + 1):
        site.now = start + cycle * BIN_SECONDS
        run_cycle(site, topic, settings.crawl)
        for sighting in topic.seen:
            found.setdefault(int(sighting.comment.id), cycle)
        topic.seen.clear()
    cycles = np.array([found.get(comment, np.inf) for comment in site.stream.ids.tolist()])
    first_chance = np.ceil((site.stream.times - start) / BIN_SECONDS).clip(1)
    requests = Counter(request.kind for request in site.log)
    return {
        "comments": len(comments),
        "collected": np.isfinite(cycles).mean(),
        "in the first cycle": (cycles <= first_chance).mean(),
        "comment requests": requests["comments"],
        "search requests": requests["search"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--since", default="2020-03-01", help="the week's first day")
    since = parser.parse_args().since
    logging.disable(logging.WARNING)  # until the first post, no hit vouches for the empty hours
    comments, posts = week(since)
    print(f"{len(posts)} posts from {since}")
    for name, table, order in (
        ("newest first", comments, "newest"),
        ("a fifth are replies", with_replies(comments), "newest"),
        ("oldest first", comments, "oldest"),
        ("order ignored", comments, "ignored"),
    ):
        figures = simulate(table, posts, since, order).items()
        print(
            f"{name}:",
            ", ".join(f"{k} {v:.2%}" if isinstance(v, float) else f"{k} {v:,}" for k, v in figures),
        )


if __name__ == "__main__":
    main()
