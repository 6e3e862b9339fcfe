"""Running a build's days on this machine's cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

from flows.day import DayJob, DayResult, build_day
from weibo_pulse.core.errors import PulseError

ROWS_A_WORKER = 30_000
"""Starting a worker takes about as long as scoring this many comments."""
MOST_WORKERS = 61
"""Windows allows no more in one pool."""


def run_locally(jobs: list[DayJob], workers: int | None) -> Iterator[DayResult]:
    """Each day's result as it is ready. `workers` is at most that many processes; None is one a core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    worthwhile = min(cores, sum(job.rows for job in jobs) // ROWS_A_WORKER)
    count = min(workers or worthwhile, len(jobs), MOST_WORKERS)
    if count < 2:
        yield from map(build_day, jobs)
        return
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), serve_parent)
    try:
        largest_first = sorted(jobs, key=lambda job: -job.rows)
        for finished in as_completed([pool.submit(build_day, job) for job in largest_first]):
            yield finished.result()
    except BrokenProcessPool:
        raise PulseError(
            "A worker process died, perhaps for lack of memory.",
            "Nothing is lost. Run `weibo-pulse build --workers 1`.",
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def serve_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it ends, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent

    def follow() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
