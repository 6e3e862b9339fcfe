"""Ten times the stream, a viral day, a cycle on a small and a large store, 200 topics, and an upgrade.

python -m benchmarks.scale [rows | topics | upgrade]
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from io import BytesIO
from itertools import count
from pathlib import Path
from statistics import median
from zipfile import ZipFile

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.data import reference
from benchmarks.timing import call, command, scratch_folder
from crawler.replay import ReplayServer
from flows.build import build
from flows.cli.common import note, print_table
from flows.imports import import_files
from weibo_pulse import load_series
from weibo_pulse.core.ids import make_id
from weibo_pulse.core.times import BIN, BINS_A_DAY, moment
from weibo_pulse.schema import COMMENTS
from weibo_pulse.store import NewBatch, Store

CYCLE_ROWS = 3000
LATER = moment("2025-01-01 08:00")
"""After the last copy."""
VIRAL_ROWS = 2_000_000
TOPICS, COMMENTS_A_TOPIC = 200, 40
FORMAT_1_COMMIT = "d2d9d5d"
"""Release 0.1.0."""


def write_copies(comments: pd.DataFrame, path: str) -> None:
    """Ten copies, each later than the last, and none with another's texts, authors or threads."""
    with pq.ParquetWriter(path, pa.Schema.from_pandas(comments, preserve_index=False)) as writer:
        for number, mark in enumerate(["", *"甲乙丙丁戊己庚辛壬"]):
            copy = comments.assign(
                created_at=comments["created_at"] + pd.Timedelta(days=153 * number),
                text=comments["text"].where(comments["text"] == "", comments["text"] + mark),
                **{name: comments[name] + number * 10**6 for name in ("comment_id", "post_id", "author_id")},
            )
            writer.write_table(pa.Table.from_pandas(copy, preserve_index=False))


def write_viral_day(copies: str, path: str) -> None:
    rows = next(pq.ParquetFile(copies).iter_batches(VIRAL_ROWS)).to_pandas()
    seconds = np.sort(np.random.default_rng(0).integers(86_400, size=VIRAL_ROWS))
    rows.assign(created_at=LATER + pd.to_timedelta(seconds, "s")).to_parquet(path)


def deliver(data: str, start: datetime, texts: list[str]) -> None:
    """What a cycle's crawl leaves in the inbox."""
    rows = [
        {"comment_id": make_id(start, n), "post_id": str(n % 40), "created_at": start, "text": text}
        for n, text in enumerate(texts)
    ]
    with NewBatch(Store(data), "t") as batch:
        batch.add(COMMENTS, rows)
        batch.cover(start, start + BIN, "complete", live=True)


def cycles(data: str, texts: pd.Series, size: int) -> Iterator[None]:
    """Deliver one cycle after another, from the end of the store's series on."""
    end = load_series(data=data)["bin_start"].iloc[-1].ceil("D").to_pydatetime()
    for number in count():
        deliver(data, end + number * BIN, texts.sample(size, random_state=number).tolist())
        yield


def many_rows() -> None:
    stream = reference("streams/covid_comments.parquet").absolute()
    comments = pd.read_parquet(stream)
    with scratch_folder():
        write_copies(comments, "tenfold.parquet")
        write_viral_day("tenfold.parquet", "day.parquet")
        rows = []
        for name, file in (("stream", stream), ("tenfold", "tenfold.parquet"), ("one day", "day.parquet")):
            note(f"import: {name}")
            cost = command("import", file, "--topic", "t", "--continuous", "--data", name)
            size = sum(path.stat().st_size for path in Path(name).rglob("*.parquet")) // 10**6
            rows.append([name, pq.read_metadata(file).num_rows, *cost, size])
        print_table(["import", "rows", "seconds", "CPU seconds", "MB a process", "MB on disk"], rows)

        comments[-3000:].to_parquet("small.parquet")
        import_files("small.parquet", "t", "small", continuous=True)
        rows = []
        for data in ("small", "tenfold"):
            feed = cycles(data, comments["text"], CYCLE_ROWS)
            by_command = [command("build", "--data", data).seconds for _ in zip(range(5), feed, strict=False)]
            by_call = [call(lambda data=data: build(data)).seconds for _ in zip(range(5), feed, strict=False)]
            rows.append([data, median(by_command), median(by_call)])
        print_table(["store", "command", "Python"], rows, f"\nSeconds to build {CYCLE_ROWS:,} new comments")

        year = call(lambda: load_series(data="tenfold", until=moment("2020-01-01") + timedelta(days=365)))
        print(f"\nA year of the tenfold store's series loads in {year.seconds:.3f} s.")

        note("a month of cycles")
        before = len(list(Path("small").rglob("*.*")))
        for _ in zip(range(30 * BINS_A_DAY), cycles("small", comments["text"][:1000], 5), strict=False):
            build("small")
        print(f"A month of cycles adds {len(list(Path('small').rglob('*.*'))) - before} files.")


def serve_once(last_topic: str) -> tuple[float, int]:
    """The CPU seconds and megabytes of all processes of a `serve`, from its start to the end of its first run."""
    line = [sys.executable, "-m", "flows", "serve", "--port", "0", "--every", "1w"]
    with psutil.Popen(line, stderr=subprocess.PIPE, encoding="utf-8") as process:
        last_line = next((logged for logged in process.stderr if f"{last_topic}: " in logged), "")
        family = [process, *process.children(recursive=True)]
        seconds = sum(sum(member.cpu_times()[:4]) for member in family)
        megabytes = sum(member.memory_info().rss for member in family) // 10**6
        process.terminate()
        process.communicate()
    if f": {COMMENTS_A_TOPIC} new comments" not in last_line:
        raise SystemExit(f"`serve` did not collect everything: {last_line}")
    return seconds, megabytes


def many_topics() -> None:
    """Each topic has one post on a replay server, and one `serve` follows them all."""
    texts = pd.read_parquet(reference("streams/covid_comments.parquet"), columns=["text"])["text"]
    names = [f"话题{number:03}" for number in range(TOPICS)]
    posts = pd.DataFrame({"post_id": names, "text": names, "created_at": LATER})
    comments = posts.loc[posts.index.repeat(COMMENTS_A_TOPIC)].reset_index(drop=True)
    comments["text"] = texts.sample(len(comments), random_state=0).to_numpy()
    comments["created_at"] += pd.to_timedelta(1 + comments.index % COMMENTS_A_TOPIC, "min")
    with scratch_folder(), ReplayServer(pa.table(comments), pa.table(posts), clock=LATER + 4 * BIN) as replay:
        tables = [f'[topics."{name}"]\nkeywords = ["{name}"]\n' for name in names]
        Path("weibo-pulse.toml").write_text(
            "".join(["[crawl]\ntracking_hours = 1\nbudget_minutes = 30\n", *tables]), "utf-8"
        )
        os.environ["WEIBO_BASE_URL"] = replay.url
        rows = [["`serve`, to the end of its first run", *serve_once(names[-1])]]
        for arguments in (["build"], ["status", "--stale-after", "9999w"]):
            rows.append([f"`{arguments[0]}`", *command(*arguments)[1:]])
        rows.append(["`load_series` of all", *call(lambda: load_series(names))[1:]])
    print_table([f"{TOPICS} topics", "CPU seconds", "MB"], rows)


def old_store() -> None:
    """Release 0.1.0 is taken from the repository's history, to write a store of ten times the stream."""
    comments = pd.read_parquet(reference("streams/covid_comments.parquet"))
    release = subprocess.check_output(["git", "archive", "--format=zip", FORMAT_1_COMMIT])
    with scratch_folder():
        write_copies(comments, "tenfold.parquet")
        ZipFile(BytesIO(release)).extractall("release")
        importing = ["import", "../tenfold.parquet", "--topic", "t", "--continuous", "--data", "../data"]
        subprocess.run([sys.executable, "-m", "flows", *importing], cwd="release", check=True)
        rows = [
            ["the daily series, before it", *command("export", "--freq", "1d", "--output", "days.csv")],
            ["the upgrade, and new scores", *command("build", "--rescore")],
        ]
    print_table(["a store of format 1", "seconds", "CPU seconds", "MB a process"], rows)


def main() -> None:
    parts = {"rows": many_rows, "topics": many_topics, "upgrade": old_store}
    parser = argparse.ArgumentParser("python -m benchmarks.scale", description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="by default all")
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else parts:
        parts[name]()


if __name__ == "__main__":
    main()
