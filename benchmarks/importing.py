"""From a file to the inbox, by format, beside pandas merely loading the same file. Scoring is not included.

python -m benchmarks.importing [--copies N] [FORMAT ...]
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.data import reference

FORMATS = ("parquet", "csv", "jsonl")


def write(path: Path, copies: int) -> None:
    """The COVID stream, with each copy half a year later than the one before."""
    import pandas as pd

    from weibo_pulse.files import TableWriter

    rows = pd.read_parquet(reference("streams/covid_comments.parquet"))
    with TableWriter(path) as writer:
        for copy in range(copies):
            writer.write(rows.assign(created_at=rows.created_at + pd.Timedelta(days=182 * copy)))


def ours(path: Path) -> tuple[float, float, int]:
    from weibo_pulse.importing import Importer, Options
    from weibo_pulse.store import Store

    start = time.process_time()
    with Importer(Store(path.parent / "data"), "covid", Options(continuous=True)) as importer:
        summary = importer.read(path)
        importer.deliver()
    return time.process_time() - start, peak_megabytes(), summary.rows


def peer(path: Path) -> tuple[float, float]:
    import pandas as pd

    start = time.process_time()
    if path.suffix == ".jsonl":
        pd.read_json(path, lines=True)
    else:
        pd.to_datetime((pd.read_csv if path.suffix == ".csv" else pd.read_parquet)(path).created_at)
    return time.process_time() - start, peak_megabytes()


def peak_megabytes() -> float:
    """Known on Linux only."""
    status = Path("/proc/self/status")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1000 if status.exists() else float("nan")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=FORMATS)
    parser.add_argument("--copies", type=int, default=1)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        os.environ["WEIBO_PULSE_HOME"] = home
        for ending in arguments.formats:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / f"comments.{ending}"
                fresh.submit(write, path, arguments.copies).result()
                seconds, megabytes, rows = fresh.submit(ours, path).result()
                peer_seconds, peer_megabytes = fresh.submit(peer, path).result()
            print(
                f"{ending}: {rows:,} rows in {seconds:.1f} CPU s and {megabytes:,.0f} MB; "
                f"pandas loads it in {peer_seconds:.1f} CPU s and {peer_megabytes:,.0f} MB"
            )


if __name__ == "__main__":
    main()
