"""Running a build's days on this machine's cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed, wait
from concurrent.futures.process import BrokenProcessPool

from flows.day import DayJob, DayResult, build_day
from weibo_pulse.core.errors import PulseError

ROWS_A_WORKER = 30_000
"""Starting a worker takes about as long as scoring this many comments."""
MOST_WORKERS = 61
"""Windows allows no more in one pool."""


def run_locally(jobs: list[DayJob], workers: int | None = None) -> Iterator[DayResult]:
    """Each day's result as it is ready. `workers` is at most that many processes; None is one a core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    worthwhile = min(cores, sum(job.rows for job in jobs) // ROWS_A_WORKER)
    count = min(workers or worthwhile, len(jobs), MOST_WORKERS)
    if count < 2:
        yield from map(build_day, jobs)
        return
    try:
        yield from _shared_with_workers(sorted(jobs, key=lambda job: -job.rows), count - 1)
    except BrokenProcessPool:
        raise PulseError(
            "A worker process died, perhaps for lack of memory.",
            "Nothing is lost. Run `weibo-pulse build --workers 1`.",
        ) from None


def _shared_with_workers(jobs: list[DayJob], workers: int) -> Iterator[DayResult]:
    """This process has its scorer loaded already, so it takes every job that no worker has begun."""
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), serve_parent)
    # The pool queues jobs ahead, and those cannot be taken back. A thread hands over one at a time.
    couriers = ThreadPoolExecutor(workers)

    def in_a_worker(job: DayJob) -> DayResult:
        return pool.submit(build_day, job).result()

    try:
        offers = [couriers.submit(in_a_worker, job) for job in jobs]
        begun: set[Future[DayResult]] = set()
        for job, offer in zip(jobs, offers, strict=True):
            if offer.cancel():
                yield build_day(job)
            else:
                begun.add(offer)
            finished, begun = wait(begun, timeout=0)
            yield from (each.result() for each in finished)
        yield from (each.result() for each in as_completed(begun))
    finally:
        couriers.shutdown(wait=False, cancel_futures=True)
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
