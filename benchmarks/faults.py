"""Disturb real commands, and check that the next run ends where an undisturbed one would.

    python -m benchmarks.faults --kills 200 --others 24

Each trial starts from the same store. While the command runs, a reader keeps loading the tables.
"""

import argparse
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.timing import scratch_folder
from benchmarks.works import WORKS, Work
from weibo_pulse import load_comments, load_series
from weibo_pulse.core.progress import progress
from weibo_pulse.series import ScorerChangeWarning
from weibo_pulse.store import Store

BY_THE_CLOCK = 0.3
"""The share of the kills that strike at a random time, and not before a write."""


def other_faults(work: Work) -> list[str]:
    """Those besides a kill."""
    return ["ctrl-c", "full disk", "two writers"] if work.takes_turns else ["ctrl-c", "full disk"]


def reset(work: Work) -> None:
    shutil.rmtree("data", ignore_errors=True)
    shutil.copytree("start", "data")
    Path("weibo-pulse.toml").write_text(work.settings, encoding="utf-8")


def start(work: Work, fault: str = "none", write: int = 0) -> psutil.Popen:
    command = [sys.executable, str(Path(__file__).with_name("saboteur.py")), fault, str(write), *work.command]
    with Path("output.txt").open("ab") as output:
        return psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)


def count_comments() -> int:
    """Read every topic, as a user would."""
    count = 0
    for topic in Store().topics():
        with warnings.catch_warnings(action="ignore", category=ScorerChangeWarning):  # in mid-commit
            load_series(topic)
            ids = load_comments(topic)["comment_id"]
        assert ids.is_unique, "a reader saw comments doubled"
        count += len(ids)
    return count


def read_until(process: psutil.Popen, seconds: float, least: int) -> list[psutil.Process]:
    """Keep reading while it runs, or for so long. Returns the children that it was seen to have."""
    end, children = time.monotonic() + seconds, []
    while True:
        assert count_comments() >= least, "a reader saw comments lost"
        if process.poll() is not None or time.monotonic() > end:
            return children
        children = process.children(recursive=True) or children
        time.sleep(max(0, min(0.1, end - time.monotonic())))


def trials(name: str, work: Work, faults: list[str], draw: random.Random) -> Iterator[bool]:
    """Run one trial for each fault. Yields whether the fault struck before the command had finished."""
    reset(work)
    before, began = count_comments(), time.monotonic()
    assert start(work, "count").wait() == 0, Path("output.txt").read_text(encoding="utf-8")
    seconds, writes = time.monotonic() - began, int(Path("writes.txt").read_text(encoding="utf-8"))
    work.again()
    expected = work.outcome()

    for fault in faults:
        reset(work)
        Path("output.txt").unlink()
        by_the_clock = fault == "kill" and draw.random() < BY_THE_CLOCK
        first = start(work, "none" if by_the_clock else fault, draw.randrange(writes))
        second = start(work) if fault == "two writers" else first
        children = read_until(first, draw.uniform(0.3, 1) * seconds if by_the_clock else 300, before)
        if first.poll() is None:
            first.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        statuses = [first.wait(), second.wait()]
        _, alive = psutil.wait_procs(children, timeout=10)
        assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive), "a worker outlived its command"
        output = Path("output.txt").read_text(encoding="utf-8")
        assert "Traceback" not in output, f"{name}, {fault}:\n{output}"
        if fault == "two writers":
            assert statuses == [0, 0] or "Another crawl" in output, output

        work.again()
        for found, wanted in zip(work.outcome(), expected, strict=True):
            pd.testing.assert_frame_equal(found, wanted, obj=f"{name}, {fault}")
        litter = [path for path in Store().root.rglob("*") if path.suffix in (".tmp", ".part")]
        assert not litter, f"{name}, {fault}: {litter}"
        yield fault == "two writers" or any(statuses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="shared among the kinds of work")
    parser.add_argument("--others", type=int, default=24, help="trials of each other fault, shared likewise")
    parser.add_argument("--only", nargs="+", choices=list(WORKS), default=list(WORKS), help="kinds of work")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    kills, others = (math.ceil(count / len(options.only)) for count in (options.kills, options.others))
    results, draw = [], random.Random(options.seed)
    for name in options.only:
        with scratch_folder(), WORKS[name]() as work:
            faults = ["kill"] * kills + other_faults(work) * others
            with progress(f"Trials of {name}", len(faults)) as advance:
                for fault, struck in zip(faults, trials(name, work, faults, draw), strict=True):
                    results.append({"work": name, "fault": fault, "struck": struck})
                    advance(1)
    print(f"All {len(results)} trials ended as an undisturbed run. So many struck before the command's end:")
    counts = pd.DataFrame(results).groupby(["work", "fault"], sort=False)["struck"]
    print(counts.agg(lambda struck: f"{struck.sum()} of {len(struck)}").unstack(fill_value="").to_string())


if __name__ == "__main__":
    main()
