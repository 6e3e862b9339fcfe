"""One crawl at a time uses the account, and a backfill gives way to each cycle.

There are three locks. Whoever sends requests holds the account's. A cycle holds the cycles' lock from
when it starts to wait, which tells a backfill to step aside. A backfill holds the backfills' lock.
"""

import asyncio
import math
import time
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from weibo_pulse.core.errors import PulseError

POLL_SECONDS = 0.1
GLANCE_SECONDS = 0.5
"""Longer than a backfill holds the cycles' lock, just to see whether it is free."""
HANDOVER_SECONDS = 300
"""Longer than a backfill takes to finish a request with its retries, and to save."""


class Turn:
    def __init__(self, stem: Path, backfill: bool) -> None:
        self._backfill = backfill
        self._account, self._cycles, self._backfills = (
            FileLock(f"{stem}{ending}.lock") for ending in ("", ".cycle", ".backfill")
        )

    async def take(self) -> bool:
        """Take the account, and return whether another crawl had to be waited for."""
        if self._backfill:
            await _acquire(self._backfills, 0)
            return await self._after_the_cycle()
        await _acquire(self._cycles, GLANCE_SECONDS)
        return await _acquire(self._account, HANDOVER_SECONDS)

    def cycle_is_waiting(self) -> bool:
        if not _try(self._cycles):
            return True
        self._cycles.release()
        return False

    async def give_way(self) -> None:
        """Hand the account to the waiting cycle, and take it back when that has ended."""
        self._account.release()
        await self._after_the_cycle()

    def end(self) -> None:
        for lock in (self._account, self._cycles, self._backfills):
            lock.release()

    async def _after_the_cycle(self) -> bool:
        waited = await _acquire(self._cycles, math.inf)
        self._cycles.release()
        return await _acquire(self._account, math.inf) or waited


async def _acquire(lock: BaseFileLock, seconds: float) -> bool:
    """Wait for the lock without blocking the event loop, and return whether another process held it."""
    deadline, waited = time.monotonic() + seconds, False
    while not _try(lock):
        if time.monotonic() >= deadline:
            raise PulseError(
                "Another crawl is using this account.", "Wait for it to end, or stop it. Nothing is lost."
            )
        waited = True
        await asyncio.sleep(POLL_SECONDS)
    return waited


def _try(lock: BaseFileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True
