"""Ten times the stream, one very busy day, and the cost of a cycle on a small and a large store.

python -m benchmarks.scale
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.data import reference
from benchmarks.timing import call, command, scratch_folder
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


def main() -> None:
    stream = reference("streams/covid_comments.parquet").absolute()
    comments = pd.read_parquet(stream)
    with scratch_folder():
        write_copies(comments, "tenfold.parquet")
        seconds = np.sort(np.random.default_rng(0).integers(86_400, size=500_000))
        comments[:500_000].assign(created_at=LATER + pd.to_timedelta(seconds, "s")).to_parquet("day.parquet")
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


if __name__ == "__main__":
    main()
