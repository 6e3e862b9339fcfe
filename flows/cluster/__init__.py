"""`build --dask`: a build whose days run on a Dask cluster that shares the store's file system."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from flows.build import BuildResult
from flows.server import prefect_server
from weibo_pulse.core.errors import missing_extra
from weibo_pulse.store import Store


def build_on_dask(
    address: str, data: str | Path | None, topic: str | None, **options: Any
) -> list[BuildResult]:
    """As `flows.build.build`, with each day a Prefect task on the cluster whose scheduler is at `address`."""
    if not find_spec("prefect_dask"):
        raise missing_extra("--dask", "dask")
    store = Store(data)
    store.topics(topic)  # a wrong folder or name fails before any server starts
    with prefect_server():
        from flows.cluster.flow import build_flow

        return build_flow(address, store.root, topic, options)
