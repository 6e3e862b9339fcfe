"""From a file to the inbox, by format, beside pandas merely loading the same file. Scoring is not included.

python -m benchmarks.importing [CASE ...]

`day` is one day of two million rows as CSV. `folder` is the whole command, scoring included, on 2,000 small files.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.data import reference

CASES = ("parquet", "csv", "jsonl", "day", "folder")
DAY_ROWS = 2_000_000
FILES, FILE_ROWS = 2_000, 20


def write(case: str, folder: Path) -> Path:
    """The COVID stream, or a part or several copies of it."""
    import pandas as pd

    from weibo_pulse.files import write_table

    rows = pd.read_parquet(reference("streams/covid_comments.parquet"))
    if case == "folder":
        (folder / "threads").mkdir()
        for number in range(FILES):
            rows[number * FILE_ROWS :][:FILE_ROWS].to_csv(folder / "threads" / f"{number}.csv", index=False)
        return folder / "threads"
    if case == "day":
        rows = pd.concat([rows] * 3, ignore_index=True)[:DAY_ROWS]
        seconds = pd.to_timedelta(rows.index * 86_400 // DAY_ROWS, "s")
        rows = rows.assign(comment_id=rows.index + 1, created_at=pd.Timestamp("2020-03-01T00:00Z") + seconds)
    path = folder / f"comments.{'csv' if case == 'day' else case}"
    write_table(path, rows)
    return path


def ours(path: Path) -> tuple[float, float, int]:
    from flows.imports import import_files
    from weibo_pulse.importing import Importer, Options
    from weibo_pulse.store import Store

    if path.is_dir():  # from the start of the process
        rows = sum(file.rows for file in import_files(path, "covid", path.parent / "data").files)
        return time.process_time(), peak_megabytes(), rows
    start = time.process_time()
    with Importer(Store(path.parent / "data"), "covid", Options(continuous=True)) as importer:
        rows = importer.read(path).rows
        importer.deliver()
    return time.process_time() - start, peak_megabytes(), rows


def peer(path: Path) -> tuple[float, float]:
    import pandas as pd

    start = time.process_time()
    for file in path.iterdir() if path.is_dir() else [path]:
        if file.suffix == ".jsonl":
            pd.read_json(file, lines=True)
        else:
            pd.to_datetime((pd.read_csv if file.suffix == ".csv" else pd.read_parquet)(file).created_at)
    return time.process_time() - start, peak_megabytes()


def peak_megabytes() -> float:
    """Known on Linux only."""
    status = Path("/proc/self/status")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1000 if status.exists() else float("nan")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    with (
        tempfile.TemporaryDirectory() as home,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        os.environ["WEIBO_PULSE_HOME"] = home
        for case in parser.parse_args().cases:
            with tempfile.TemporaryDirectory() as folder:
                path = fresh.submit(write, case, Path(folder)).result()
                seconds, megabytes, rows = fresh.submit(ours, path).result()
                peer_seconds, peer_megabytes = fresh.submit(peer, path).result()
            print(
                f"{case}: {rows:,} rows in {seconds:.1f} CPU s and {megabytes:,.0f} MB; "
                f"pandas loads it in {peer_seconds:.1f} CPU s and {peer_megabytes:,.0f} MB"
            )


if __name__ == "__main__":
    main()
