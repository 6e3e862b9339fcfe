"""A month of the COVID stream built on a real Dask cluster, beside the same build in one process.

python -m benchmarks.cluster
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import psutil
from distributed import LocalCluster

from benchmarks.data import reference
from weibo_pulse import load_comments, load_series
from weibo_pulse.importing import Importer, Options
from weibo_pulse.store import Store


def cpu_seconds() -> float:
    """Of all child processes, ended or not."""
    own = psutil.Process()
    running = [child.cpu_times() for child in own.children(recursive=True)]
    return sum(own.cpu_times()[2:4]) + sum(sum(times[:4]) for times in running)


def build(data: Path, *options: str) -> tuple[int, float]:
    start = cpu_seconds()
    command = [sys.executable, "-m", "flows", "build", "--data", str(data), "--json", *options]
    [built] = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return built["comments"], cpu_seconds() - start


def main(folder: Path) -> None:
    os.environ["WEIBO_PULSE_HOME"] = str(folder / "home")
    rows = pd.read_parquet(reference("streams/covid_comments.parquet"))
    rows[rows.created_at.dt.month == 2].to_parquet(folder / "february.parquet")
    local, spread = folder / "local", folder / "spread"
    with Importer(Store(local), "covid", Options(continuous=True)) as importer:
        importer.read(folder / "february.parquet")
        importer.deliver()
    shutil.copytree(local, spread)

    comments, alone = build(local, "--workers", "1")
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster:
        start = sum(psutil.Process().cpu_times()[:2])  # the scheduler runs in this process
        _, together = build(spread, "--dask", cluster.scheduler_address)
        together += sum(psutil.Process().cpu_times()[:2]) - start
    same = load_series(data=local).equals(load_series(data=spread)) and (
        load_comments(data=local).drop(columns="first_seen_at")
    ).equals(load_comments(data=spread).drop(columns="first_seen_at"))
    size = sum(file.stat().st_size for file in local.rglob("*.parquet"))

    print(f"{comments:,} comments; the same tables: {same}")
    print(f"CPU seconds: {alone:.0f} in one process, {together:.0f} on Dask with all its processes")
    print(f"a billion: {alone / comments * 1e9 / 3600:.0f} CPU hours, {size / comments:.0f} GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
