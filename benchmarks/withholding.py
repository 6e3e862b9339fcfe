"""How a backfill judges its bins when Weibo withholds parts of real threads. It knows one count for each.

python -m benchmarks.withholding
"""

import argparse
from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.data import reference
from crawler.plan.shortfall import MANY, Tally
from crawler.plan.state import Count, Post
from crawler.protocol import DAY
from weibo_pulse.core import ids
from weibo_pulse.core.arrays import SECOND, micros
from weibo_pulse.core.times import BIN_SECONDS, moment

DAYS = 28
random = np.random.default_rng(0)
SERVED: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "a random fifth": lambda times: times[random.random(len(times)) > 0.2],
    "the newest quarter": lambda times: times[: len(times) * 3 // 4],
    "the third quarter": lambda times: np.delete(times, slice(len(times) // 2, len(times) * 3 // 4)),
    "the oldest quarter": lambda times: times[len(times) // 4 :],
    "all but the newest 300": lambda times: times[-300:],
    "all but the oldest 300": lambda times: times[:300],
}
"""What is left of a thread's times, by what is withheld."""


def real_threads() -> list[np.ndarray]:
    comments = pq.read_table(reference("streams/covid_comments.parquet"), columns=["post_id", "created_at"])
    comments = comments.filter(pc.field("post_id").is_valid()).sort_by("post_id")
    starts = np.flatnonzero(np.diff(comments["post_id"].to_numpy())) + 1
    return [np.sort(times) for times in np.split(micros(comments["created_at"]) // SECOND, starts)]


def tally(span: range, threads: list[np.ndarray], serve: Callable[[np.ndarray], np.ndarray]) -> Tally:
    posts = []
    for number, times in enumerate(threads):
        held = serve(times)
        count = Count(int(times[-1]) + 30 * DAY, len(times))
        post = Post(str(number), int(times[0]) - 60, collected=len(held), counts=[count])
        post.thread(post.post_id).packed = ((held - ids.EPOCH) << ids.SEQUENCE_BITS).tobytes()
        posts.append(post)
    found = Tally(span)
    found.add(posts)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--since", default="2020-02-15", help=f"the first of {DAYS} days")
    start = int(moment(parser.parse_args().since).timestamp())
    span = range(start // BIN_SECONDS, (start + DAYS * DAY) // BIN_SECONDS)
    threads = real_threads()
    true = tally(span, threads, lambda times: times).held
    for name, serve in SERVED.items():
        found = tally(span, threads, serve)
        complete, under_half = ~found.lacks_much(), (true >= MANY) & (2 * found.held < true)
        print(
            f"Without {name}: {complete.mean():.1%} of {len(span):,} bins are complete, "
            f"and {(complete & under_half).sum():,} of the {under_half.sum():,} that hold under half"
        )


if __name__ == "__main__":
    main()
