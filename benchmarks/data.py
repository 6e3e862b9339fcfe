"""Where the third-party data sets lie that benchmarks measure on. They are not part of this project."""

import os
from pathlib import Path

ROOT = Path(
    os.environ.get("WEIBO_PULSE_REFERENCE") or Path(__file__).resolve().parents[2] / "shared" / "data"
)


def reference(name: str) -> Path:
    """A file such as `streams/covid_comments.parquet`."""
    if not (path := ROOT / name).exists():
        raise SystemExit(f"{path} is missing. Set WEIBO_PULSE_REFERENCE; docs/benchmarks.md lists the data.")
    return path
