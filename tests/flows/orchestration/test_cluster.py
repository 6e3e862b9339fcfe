import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

import pytest

from flows.build import build
from flows.cluster import build_on_dask
from tests.stores import at, comment, contents, deliver
from weibo_pulse.core.errors import PulseError

distributed = pytest.importorskip("distributed")

DAYS = 8
NOW = at(DAYS * 1440)


@pytest.fixture(scope="module")
def cluster(shared_server, tmp_path_factory):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=tmp_path_factory.mktemp("dask"),
    ) as cluster:
        yield cluster


@pytest.fixture
def local():
    """What a local build makes of the inbox that `data` holds."""
    deliver(comment(day * 1440 + number / 3, number) for day in range(DAYS) for number in range(300))
    shutil.copytree("data", "local")
    return build("local", now=NOW), contents("local")


def test_the_output_equals_the_local_one(cluster, prefect_api, local):
    assert (build_on_dask(cluster.scheduler_address, "data", None, now=NOW), contents()) == local
    with distributed.Client(cluster) as client:
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(done.values()) == DAYS
    assert all(done.values())


def test_a_killed_worker_changes_nothing(cluster, prefect_api, local, tmp_path):
    def stall_after_staging_a_day(marker):
        import os
        import time

        import flows.cluster.flow as module

        def build_day(job, real=module.build_day):
            real(job)
            marker.with_suffix(".tmp").write_text(str(os.getpid()))
            marker.with_suffix(".tmp").replace(marker)
            time.sleep(600)

        module.build_day = build_day

    import psutil

    marker = tmp_path / "stalled"
    with distributed.Client(cluster) as client, ThreadPoolExecutor() as pool:
        client.run(stall_after_staging_a_day, marker, workers=[min(client.nthreads())])
        building = pool.submit(
            copy_context().run, build_on_dask, cluster.scheduler_address, Path("data"), None, now=NOW
        )
        while not marker.exists() and not building.done():
            time.sleep(0.1)
        psutil.Process(int(marker.read_text())).kill()
        assert (building.result(), contents()) == local


def test_a_worker_that_does_not_see_the_store_is_named(cluster, prefect_api, tmp_path):
    from flows.cluster.flow import build_flow

    with pytest.raises(PulseError, match=r"does not see .*elsewhere"):
        build_flow(cluster.scheduler_address, tmp_path / "elsewhere", None, {})


def test_a_bad_address_is_named(prefect_api, local, pulse):
    with pytest.raises(PulseError, match="No Dask scheduler with a worker answers at nonsense://"):
        pulse("build", "--dask", "nonsense://127.0.0.1")
