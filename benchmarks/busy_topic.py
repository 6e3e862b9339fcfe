"""A topic with 3,000 posts an hour, far beyond the budget: how well the sample follows the crowd's mood."""

import argparse
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from crawler.plan.scope import Cycle
from crawler.plan.state import Post, Search, Topic
from crawler.protocol import HOUR
from crawler.replay import Site
from crawler.replay.simulation import run_cycle
from crawler.replay.stream import Stream
from weibo_pulse.core.crawl_settings import CrawlSettings, Sources
from weibo_pulse.core.times import BIN_SECONDS, moment

START = int(moment("2024-05-01").timestamp())
POSTS_AN_HOUR = 3000
WARM_UP = 3 * HOUR
"""Bins count from here, when the first threads have grown."""


class InOrderFound(Cycle):
    """The baseline: list the newest posts, and read each due thread to its end in the order found."""

    def busy(self, search: Search) -> bool:
        return False

    def search_rank(self, search: Search, depth: int, popular: bool) -> tuple[float, ...]:
        return (-search.start,)

    def poll_rank(self, post: Post, depth: int, gain: float, unread: float) -> tuple[float, ...]:
        return (post.polled_at if depth == 0 else -1,)


CRAWLS: dict[str, dict[str, Any]] = {
    "in the order found": {"kind": InOrderFound},
    "weibo-pulse": {},
    "with half the budget": {"budget_minutes": 4.5},
    "if popular search is ignored": {"popular_search": False},
}


def crowd(hours: int, seed: int) -> tuple[pa.Table, pa.Table, np.ndarray]:
    """Comments, posts and each comment's score.

    Thread sizes are Pareto with exponent 1.1, up to 20,000: most posts get no comment. Delays are
    log-normal about 100 minutes, as in the COVID stream. A score is the mood of its moment, plus its
    thread's lean, plus noise. The popular ranking sees a thread's size only through a noisy factor.
    """
    random = np.random.default_rng(seed)
    posted = np.sort(random.integers(0, hours * HOUR, hours * POSTS_AN_HOUR))
    sizes = np.minimum(random.pareto(1.1, len(posted)) * 0.8, 20_000).astype(int)
    under = np.repeat(np.arange(len(posted)), sizes)
    written = posted[under] + random.lognormal(np.log(6000), 1.6, len(under)).astype(int) + 1
    under, written = under[written < hours * HOUR], written[written < hours * HOUR]
    turns = np.repeat(random.normal(0, 0.15, hours), HOUR)
    mood = 0.3 * np.sin(2 * np.pi * written / (9 * HOUR)) + turns[written]
    lean = random.normal(0, 0.25, len(posted))[under]
    scores = np.clip(mood + lean + random.normal(0, 0.5, len(under)), -1, 1)

    def table(post_ids: np.ndarray, seconds: np.ndarray) -> pa.Table:
        times = pa.array(START + seconds, pa.timestamp("s", "UTC"))
        return pa.table({"post_id": post_ids, "created_at": times, "text": pa.repeat("话题", len(seconds))})

    appeal = pa.array(random.lognormal(0, 1, len(posted)))
    posts = table(np.arange(len(posted)), posted).append_column("appeal", appeal)
    return table(under, written), posts, scores


def simulate(
    stream: Stream,
    scores: np.ndarray,
    hours: int,
    kind: type[Cycle] = Cycle,
    budget_minutes: float = 9,
    popular_search: bool = True,
) -> dict[str, float]:
    """Errors are root mean squares over bins. A bin without a comment takes the last known mean."""
    site, topic = Site(stream, START), Topic("busy", Sources(keywords=("话题",)))
    site.faults.popular_search = popular_search
    settings = CrawlSettings(budget_minutes=budget_minutes)
    found: dict[int, int] = {}
    cycles = hours * HOUR // BIN_SECONDS
    for cycle in range(1, cycles + 1):
        site.now = START + cycle * BIN_SECONDS + 20
        run_cycle(site, topic, settings, kind)
        for sighting in topic.seen:
            found.setdefault(int(sighting.comment.id), cycle)
        topic.seen.clear()
    collected_in = np.array([found.get(comment, np.inf) for comment in stream.ids.tolist()])
    bins = (stream.times - START) // BIN_SECONDS

    def means(chosen: np.ndarray) -> np.ndarray:
        counts = np.bincount(bins[chosen], minlength=cycles)
        known = np.maximum.accumulate(np.where(counts > 0, np.arange(cycles), 0))
        return (np.bincount(bins[chosen], scores[chosen], cycles) / counts.clip(1))[known]

    def error(chosen: np.ndarray) -> float:
        return np.sqrt(np.mean((means(chosen) - means(bins >= 0))[WARM_UP // BIN_SECONDS :] ** 2))

    requests = Counter(request.kind for request in site.log)
    return {
        "collected": np.isfinite(collected_in).mean(),
        "error": error(np.isfinite(collected_in)),
        "error after one cycle": error(collected_in <= bins + 1),
        "comment requests": requests["comments"],
        "search requests": requests["search"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    comments, posts, scores = crowd(options.hours, options.seed)
    stream = Stream(comments, posts)
    print(f"{len(posts):,} posts, {len(comments):,} comments")
    for name, crawl in CRAWLS.items():
        figures = simulate(stream, scores, options.hours, **crawl).items()
        shown = (
            f"{key} {value:.3f}" if isinstance(value, float) else f"{key} {value:,}" for key, value in figures
        )
        print(f"{name}: {', '.join(shown)}")


if __name__ == "__main__":
    main()
