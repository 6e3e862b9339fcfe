"""Timing a command or a call."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: int | None = None
    """The peak resident memory of the largest process."""


@contextmanager
def scratch_folder() -> Iterator[None]:
    """Work in an empty folder, away from the user's settings, key and store."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in ("WEIBO_PULSE_CONFIG", "WEIBO_PULSE_DATA", "WEIBO_COOKIE"):
            os.environ.pop(name, None)
        os.environ["WEIBO_PULSE_HOME"] = f"{folder}/home"
        yield


def call(work: Callable[[], object]) -> Cost:
    began, used = time.perf_counter(), sum(os.times()[:4])
    work()
    return Cost(time.perf_counter() - began, sum(os.times()[:4]) - used)


def command(*arguments: object) -> Cost:
    """`weibo-pulse` with these arguments, from start to exit, its workers included."""
    began, used, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    with tempfile.TemporaryFile() as output:
        line = [sys.executable, "-m", "flows", *map(str, arguments)]
        process = subprocess.Popen(line, stdout=output, stderr=output)
        waiting = threading.Thread(target=process.wait)
        waiting.start()
        while waiting.is_alive():
            with suppress(psutil.Error):
                family = psutil.Process(process.pid)
                peak = max(peak, *(one.memory_info().rss for one in [family, *family.children(True)]))
            waiting.join(0.1)
        if process.returncode:
            output.seek(0)
            raise SystemExit(f"weibo-pulse {line[3:]} failed:\n{output.read().decode(errors='replace')}")
    return Cost(time.perf_counter() - began, sum(os.times()[2:4]) - used, peak // 10**6)
