"""The Prefect flow that spreads a build's days over a Dask cluster."""

import socket
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from distributed import Client, KilledWorker
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.settings import get_current_settings
from prefect_dask import DaskTaskRunner

from flows.build import BuildResult, build
from flows.day import DayJob, DayResult, build_day
from weibo_pulse.core.errors import PulseError

CONNECT_SECONDS = 20

_ONE_AT_A_TIME = threading.Lock()


def build_flow(address: str, data: Path, topic: str | None, options: dict[str, Any]) -> list[BuildResult]:
    _check_cluster(address, data)

    @flow(name="weibo-pulse-build", task_runner=DaskTaskRunner(address=address))
    def spread(data: Path, topic: str | None) -> list[BuildResult]:  # Prefect stores parameters in clear
        return build(data, topic, run_days=_run_days, **options)

    return spread(data, topic)


def _run_days(jobs: list[DayJob]) -> Iterator[DayResult]:
    """Dask gives a dead worker's days to another, and a day that runs twice changes nothing."""
    day_task = task(name="build_day", cache_policy=NO_CACHE)(_build_day)
    futures = [day_task.submit(job) for job in sorted(jobs, key=lambda job: -job.rows)]
    try:
        for future in futures:
            yield future.result()
    except (KilledWorker, CancelledError):
        raise PulseError(
            "The cluster gave up a day: its workers kept dying, perhaps for lack of memory, or its scheduler went.",
            "Nothing is lost. Give each worker process 2 GB, and build again.",
        ) from None


def _build_day(job: DayJob) -> DayResult:
    with _ONE_AT_A_TIME:  # a worker's threads would only share one core's speed and multiply its memory
        return build_day(job)


def _check_cluster(address: str, data: Path) -> None:
    """Name what is wrong with the set-up, where Dask would wait for ever or fail on every day."""
    api = urlsplit(get_current_settings().api.url or "")
    server = api.hostname, api.port or (443 if api.scheme == "https" else 80)
    try:
        with Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            lacks = client.run(_what_a_worker_lacks, data, server)
    except (OSError, ValueError, RuntimeError):
        raise PulseError(
            f"No Dask scheduler with a worker answers at {address}.",
            "Start `dask scheduler` and `dask worker`, and give the address as tcp://HOST:8786.",
        ) from None
    except ImportError as error:
        raise PulseError(
            f"A Dask worker lacks a package: {error}.",
            "Install this release of weibo-pulse, with its `dask` extra, for every worker.",
        ) from None
    for worker, lack in lacks.items():
        if lack:
            raise PulseError(f"The Dask worker {worker} {lack.cause}", lack.next_step)


def _what_a_worker_lacks(data: Path, server: tuple[str, int]) -> PulseError | None:
    if not (data / "store.json").exists():
        return PulseError(f"does not see {data}.", "Mount the store at that path on every worker's machine.")
    try:
        socket.create_connection(server, CONNECT_SECONDS).close()
    except OSError:
        return PulseError(
            "cannot reach the Prefect server.",
            "Workers on other machines need a server that all can reach: name it with PREFECT_API_URL.",
        )
    return None
