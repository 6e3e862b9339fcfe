"""The time and memory that a year's backfill takes apart from its requests, at its start and near its end.

python -m benchmarks.backfill
"""

import argparse
import asyncio
import logging
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pyarrow as pa

from benchmarks.timing import call, scratch_folder
from crawler import journal
from crawler.client import Client
from crawler.estimate import work_left
from crawler.pace import DELAY, SEARCH_DELAY, Pace
from crawler.plan.planner import Planner
from crawler.plan.scope import Scope
from crawler.plan.state import Count, Post
from crawler.protocol import DAY, HOUR
from crawler.rejudge import rejudged
from crawler.replay import Site
from crawler.replay.simulation import SimulatedClock, SimulatedTransport
from crawler.replay.stream import Stream
from flows.build import build
from weibo_pulse.core import ids
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import moment
from weibo_pulse.store import Store

TOPIC = "covid"
START = int(moment("2023-01-01").timestamp())
END = START + 365 * DAY
NOW = END + 30 * DAY
COMMENTS_A_POST = 100
HIDDEN = 0.2
REPLY_EVERY = 20


def load() -> Scope:
    return journal.load(Store("data"), TOPIC, Settings(), NOW, (START, END), None)


def make_up_progress(posts: int) -> None:
    """Every hour has been searched, and all but a tenth of the posts have been read."""
    scope, random = load(), np.random.default_rng(0)
    topic = scope.topic
    for query in topic.queries:
        for search in scope.searches(query):
            search.pages = search.hits = 1
            search.finish(NOW)
            topic.changed.add(search)
    for number, created_at in enumerate(random.integers(START, END, posts).tolist()):
        post = topic.post(str((created_at - ids.EPOCH) << ids.SEQUENCE_BITS | number))
        post.announced = 1 + int(COMMENTS_A_POST * random.lognormal(-0.5))
        post.queries, post.text, post.counted_at = topic.queries[0], "文" * 140, NOW
        post.counts = [Count(NOW, post.announced)]
        topic.changed.add(post)
        if number % 10:
            post.collected = int(random.binomial(post.announced, 1 - HIDDEN))
            times = created_at + random.lognormal(np.log(HOUR), 1.2, post.collected).astype(np.int64)
            fill_threads(post, np.sort((times - ids.EPOCH) << ids.SEQUENCE_BITS | number))
            post.polled_at = post.read_until = NOW
            topic.changed.update(post.threads.values())
    journal.save(Store("data"), scope, [])
    build("data")


def fill_threads(post: Post, held: np.ndarray) -> None:
    """Every twentieth of the ids is a reply to the one before it."""
    replies = np.arange(REPLY_EVERY, len(held), REPLY_EVERY)
    for place in replies.tolist():
        thread = post.thread(str(held[place - 1]))
        thread.packed, thread.announced = held[place].tobytes(), 1
    own = post.thread(post.post_id)
    own.packed = np.delete(held, replies).tobytes()
    own.announced, own.hidden = post.announced or 0, post.lacking


def plan() -> dict[str, float]:
    """What a backfill does when it starts, and again whenever it has given way to a cycle."""
    logging.disable(logging.WARNING)  # the site is empty
    began = time.process_time()
    scope = load()
    nothing = pa.table({"created_at": pa.array([], pa.timestamp("s")), "text": pa.array([], pa.string())})
    site = Site(Stream(nothing), NOW)
    pace = Pace(SimulatedClock(site), SEARCH_DELAY, DELAY, replay=True)
    steps = Planner(Client(SimulatedTransport(site, pace), pace), [scope]).backfill(lambda: False)
    figures = {}

    async def first_request_and_two_batches() -> None:
        await anext(steps)
        figures["to the first request"] = time.process_time() - began
        for name in ("first batch", "later batch"):
            cost = call(lambda: (journal.save(Store("data"), scope, []), work_left([scope])))
            figures[name] = cost.cpu_seconds

    asyncio.run(first_request_and_two_batches())
    return figures | {"MB": peak_megabytes()}


def judge_again() -> dict[str, float]:
    return {"judging": call(lambda: rejudged(Store("data"), TOPIC)).cpu_seconds, "MB": peak_megabytes()}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=100_000)
    posts = parser.parse_args().posts
    with scratch_folder(), ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:

        def show(name: str, measure: Callable[[], dict[str, float]]) -> None:
            figures = fresh.submit(measure).result()
            print(f"{name}: {', '.join(f'{key} {value:,.1f}' for key, value in figures.items())}", flush=True)

        print("Times are CPU seconds.")
        Store("data").admit(TOPIC, "weibo")
        show("At the start", plan)
        fresh.submit(make_up_progress, posts).result()
        show(f"With {posts:,} posts", plan)
        show("An upgrade", judge_again)


if __name__ == "__main__":
    main()
