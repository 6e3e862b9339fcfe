"""Disturb real commands, and check that the next run ends where an undisturbed one would.

    python -m benchmarks.faults --kills 200 --others 24

Each trial starts from the same store. While the command runs, a reader keeps loading the tables.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pandas as pd
import psutil
import pyarrow as pa

from benchmarks.timing import scratch_folder
from crawler.launch import crawl
from crawler.replay import ReplayServer
from flows.build import build
from flows.imports import import_files
from weibo_pulse import load_comments, load_series, load_turning_points
from weibo_pulse.core.progress import progress
from weibo_pulse.core.settings import load_settings
from weibo_pulse.core.times import moment
from weibo_pulse.series import ScorerChangeWarning
from weibo_pulse.store import Store

WORKS = ("import", "build", "rescore", "crawl")
FAULTS = ("kill", "ctrl-c", "full disk", "two writers")
START, DAYS = moment("2024-03-04"), 3
WORDS = ["加油", "失望", "今天", "谢谢", "什么时候", "太差了", "开心", "通知"]


@dataclass
class Work:
    command: list[str]
    """A module and its arguments."""
    again: Callable[[], object]
    """The same work, in this process."""
    settings: str = '[topics.t]\nkeywords = ["word"]\n'
    prepare: Callable[[], object] = lambda: None


def comments(seed: int, size: int) -> pd.DataFrame:
    draw = random.Random(seed)
    times = [START + timedelta(minutes=draw.randrange(DAYS * 1440)) for _ in range(size)]
    return pd.DataFrame(
        {
            "created_at": times,
            "post_id": [int(time.timestamp()) // 40_000 for time in times],
            "author_id": [draw.randrange(300) for _ in times],
            "text": ["".join(draw.choices(WORDS, k=3)) for _ in times],
        }
    )


@contextmanager
def works() -> Iterator[dict[str, Work]]:
    """The four kinds of work, on a store in the working folder that already holds a file."""
    old = comments(1, 600)
    old.to_csv("old.csv", index=False)
    pd.concat([old[:200], comments(2, 600)]).to_csv("new.csv", index=False)
    import_files("old.csv", "t", "start")
    since, until = f"{START:%FT%H:%M%z}", f"{START + timedelta(days=DAYS):%FT%H:%M%z}"

    def crawl_and_build() -> None:
        outcome = crawl("data", ["t"], load_settings(), since=since, until=until)
        assert outcome.error is None, outcome.error
        build("data")

    def fill_inbox() -> None:
        shutil.copytree("waiting", "data", dirs_exist_ok=True)

    with ReplayServer(pa.Table.from_pandas(comments(3, 900))) as server:
        os.environ |= {"WEIBO_BASE_URL": server.url, "SCRAPY_SETTINGS_MODULE": "crawler.settings"}
        Path("weibo-pulse.toml").write_text(Work.settings, encoding="utf-8")
        shutil.copytree("start", "waiting")
        crawl("waiting", ["t"], load_settings(), since=since, until=until)
        yield {
            "import": Work(["flows", "import", "new.csv"], lambda: import_files("new.csv", "t", "data")),
            "build": Work(["flows", "build", "--workers", "2"], build, prepare=fill_inbox),
            "rescore": Work(
                ["flows", "build", "--rescore"],
                lambda: build(rescore=True),
                Work.settings + 'exclude = ["通知"]\n',
            ),
            "crawl": Work(
                ["scrapy", "crawl", "weibo", "-a", f"since={since}", "-a", f"until={until}"], crawl_and_build
            ),
        }


def reset(work: Work) -> None:
    shutil.rmtree("data", ignore_errors=True)
    shutil.copytree("start", "data")
    Path("weibo-pulse.toml").write_text(work.settings, encoding="utf-8")
    work.prepare()


def start(work: Work, fault: str = "none", write: int = 0) -> psutil.Popen:
    command = [sys.executable, str(Path(__file__).with_name("saboteur.py")), fault, str(write), *work.command]
    with Path("output.txt").open("ab") as output:
        return psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)


def read_until(process: psutil.Popen, seconds: float, least: int) -> list[psutil.Process]:
    """Keep reading while it runs, or for so long. Returns the children that it was seen to have."""
    end, children = time.monotonic() + seconds, []
    while True:
        with warnings.catch_warnings(action="ignore", category=ScorerChangeWarning):  # in mid-commit
            load_series()
            ids = load_comments(columns=["comment_id"])["comment_id"]
        assert ids.is_unique and len(ids) >= least, "a reader saw comments lost or doubled"
        if process.poll() is not None or time.monotonic() > end:
            return children
        children = process.children(recursive=True) or children
        time.sleep(max(0, min(0.1, end - time.monotonic())))


def state() -> list[pd.DataFrame]:
    return [load_comments().drop(columns="first_seen_at"), load_series(), load_turning_points()]


def trials(name: str, work: Work, faults: list[str], draw: random.Random) -> Iterator[bool]:
    """Run one trial for each fault. Yields whether the fault struck before the command had finished."""
    reset(work)
    before, began = len(load_comments()), time.monotonic()
    assert start(work, "count").wait() == 0, Path("output.txt").read_text(encoding="utf-8")
    seconds, writes = time.monotonic() - began, int(Path("writes.txt").read_text(encoding="utf-8"))
    work.again()
    expected = state()

    for fault in faults:
        reset(work)
        Path("output.txt").unlink()
        by_the_clock = fault == "kill" and draw.random() < 0.3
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
        for found, wanted in zip(state(), expected, strict=True):
            pd.testing.assert_frame_equal(found, wanted, obj=f"{name}, {fault}")
        litter = [path for path in Store().root.rglob("*") if path.suffix in (".tmp", ".part")]
        assert not litter, f"{name}, {fault}: {litter}"
        yield fault == "two writers" or any(statuses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--others", type=int, default=24, help="trials of each other fault")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    faults = ["kill"] * (options.kills // len(WORKS)) + list(FAULTS[1:]) * (options.others // len(WORKS))
    struck, draw = Counter[tuple[str, str]](), random.Random(options.seed)
    with scratch_folder(), works() as every, progress("Trials", len(faults) * len(WORKS)) as advance:
        for name, work in every.items():
            for fault, hit in zip(faults, trials(name, work, faults, draw), strict=True):
                struck[name, fault] += hit
                advance(1)
    print(
        f"All {len(faults) * len(WORKS)} trials ended as an undisturbed run. Struck before the command's end:"
    )
    print(pd.Series(struck).unstack())


if __name__ == "__main__":
    main()
