"""`run` as a Prefect deployment, served by this process."""
# ruff: noqa: E402

import asyncio
import multiprocessing
import signal
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any
from uuid import UUID

from weibo_pulse.core import telemetry

telemetry.switch_off()

import httpx
from prefect import get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy, State
from prefect.runner import Runner
from prefect.schedules import Interval
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from crawler.lifeline import STOP_SECONDS
from flows.alarm import Alarm
from flows.run import over_the_time_limit, run
from flows.server import unreachable
from flows.workers import serve_parent
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import load_settings
from weibo_pulse.store.catalog import slug

ANCHOR = datetime(2020, 1, 1, 0, 0, 20, tzinfo=UTC)
"""Runs start 20 seconds after a bin closes."""
POLL_SECONDS = 5
GRACE_SECONDS = STOP_SECONDS + 15
"""How long a run may exceed its time limit. It needs that to start, and to stop its crawl."""
UNFINISHED = ["PENDING", "RUNNING", "CANCELLING"]


def serve(data: Path, topic: str | None, every: timedelta, alarm: Alarm) -> None:
    """Run at once and then on schedule, until Ctrl-C or SIGTERM. The caller holds the store's serve lock."""

    def began(flow: Any, flow_run: Any, state: State) -> None:
        serve_parent()

    def ended(flow: Any, flow_run: Any, state: State) -> None:
        alarm.ended(state.result(raise_on_failure=False))

    runner = Runner(query_seconds=POLL_SECONDS, prefetch_seconds=POLL_SECONDS, limit=None)
    try:
        deployment = runner.add_flow(
            run.with_options(on_running=[began], on_completion=[ended], on_failure=[ended]),
            name=slug(str(data)),
            description="Crawls, scores and aggregates. Started by `weibo-pulse serve`.",
            parameters={"data": str(data), "topic": topic},
            schedule=Interval(every, anchor_date=ANCHOR),
            paused=False,
            concurrency_limit=ConcurrencyLimitConfig(
                limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
            ),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        assert isinstance(deployment, UUID)
        _start_afresh(deployment)
        signal.signal(signal.SIGINT, runner.handle_sigterm)
        threading.Thread(target=Watchdog(alarm).watch, daemon=True).start()
        asyncio.run(runner.start())
    except* (httpx.HTTPError, RuntimeError) as errors:
        raise unreachable(errors.exceptions[0]) from None


class Watchdog:
    """A run stops itself at its time limit, but not if it is frozen or stuck in native code, nor on Windows."""

    def __init__(self, alarm: Alarm) -> None:
        self._alarm, self._settings = alarm, load_settings()
        self._started: dict[BaseProcess, float] = {}

    def watch(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            self.look()

    def look(self) -> None:
        """Kill each run's process that is well beyond the limit. Prefect then frees its slot."""
        with suppress(PulseError):  # the runs themselves report a settings file that has gone wrong
            self._settings = load_settings()
        now = time.monotonic()
        self._started = {
            process: self._started.get(process, now) for process in multiprocessing.active_children()
        }
        for process, started in self._started.items():
            if now - started > self._settings.crawl.run_seconds + GRACE_SECONDS:
                process.kill()
                self._alarm.ended(over_the_time_limit(self._settings))


def _start_afresh(deployment: UUID) -> None:
    """Close the runs that a killed predecessor left open, free their slot, and ask for a run now."""
    unfinished = {"deployment_id": {"any_": [deployment]}, "state": {"type": {"any_": UNFINISHED}}}
    with get_client(sync_client=True) as client:
        for orphan in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(unfinished)):
            client.set_flow_run_state(orphan.id, Crashed(message="Its process was killed."), force=True)
        if limit := client.read_deployment(deployment).global_concurrency_limit:
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))
        client.create_flow_run_from_deployment(deployment)
