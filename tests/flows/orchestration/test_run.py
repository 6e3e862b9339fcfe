import json
import os
import re
import socket
import sqlite3
import time
from collections import Counter
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crawler.replay import ReplayServer
from flows.summary import RunFailed, Summary, TopicSummary
from tests.stores import at, contents
from weibo_pulse import load_comments, load_series
from weibo_pulse.core.errors import PulseError
from weibo_pulse.store import Store, pending

TEXT = "这条评论不该出现在别处"
COOKIE = "SUB=a-secret-login"
HOOK = "a-secret-token"
DAY = ["--since", at(0).isoformat(), "--until", at(1440).isoformat()]


def configure(more=""):
    Path("weibo-pulse.toml").write_text(
        f'[serve]\non_stop = ["notify", "{HOOK}"]\n[crawl]\ntracking_hours = 6\n'
        f'[topics.storm]\nkeywords = ["台风"]\n{more}',
        encoding="utf-8",
    )


@pytest.fixture
def replay(monkeypatch):
    """Two posts, with 180 and 60 comments over four hours."""
    posts = [{"post_id": name, "created_at": at(0), "text": "台风来了"} for name in "ab"]
    comments = [
        {"post_id": "aaab"[minute % 4], "created_at": at(minute + 0.5), "text": f"{TEXT}{minute}"}
        for minute in range(240)
    ]
    configure()
    with ReplayServer(pa.Table.from_pylist(comments), pa.Table.from_pylist(posts), clock=at(1500)) as server:
        monkeypatch.setenv("WEIBO_BASE_URL", server.url)
        yield server


def last_run(prefect_api):
    """The latest flow run, and its summary."""
    from prefect.client.schemas.sorting import ArtifactSort, FlowRunSort

    [run] = prefect_api.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=1)
    [artifact] = prefect_api.read_artifacts(sort=ArtifactSort.CREATED_DESC, limit=1)
    assert artifact.flow_run_id == run.id
    return run, artifact.data


def tasks_of_last_run(prefect_api, expected):
    """Each task's name, final state and number of tries. Prefect records them in the background."""
    from prefect.client.schemas.filters import FlowRunFilter

    of_the_run = FlowRunFilter(id={"any_": [last_run(prefect_api)[0].id]})
    for _ in range(600):
        tasks = prefect_api.read_task_runs(flow_run_filter=of_the_run)
        if len(tasks) >= expected and all(task.state.is_final() for task in tasks):
            break
        time.sleep(0.1)
    return {re.match("[a-z]+", task.name)[0]: (task.state_name, task.run_count) for task in tasks}


def test_each_step_is_a_named_task_and_a_passing_fault_is_retried(prefect_api, replay, pulse, monkeypatch):
    import flows.run
    from flows.build import Build

    def busy_once(self, real=Build.aggregate):
        monkeypatch.setattr(Build, "aggregate", real)
        raise OSError("The network drive went away.")

    configure('forecast = true\nreport = "storm.html"')
    monkeypatch.setattr(Build, "aggregate", busy_once)
    for task in (flows.run.crawl, flows.run.aggregate):
        monkeypatch.setattr(task, "retry_delay_seconds", 0)
    replay.faults.inject("503", times=15, on="search")
    assert "240 new comments" in pulse("run", *DAY)
    tries = {"crawl": 2, "score": 1, "aggregate": 2, "forecast": 1, "report": 1}
    assert tasks_of_last_run(prefect_api, 5) == {name: ("Completed", count) for name, count in tries.items()}


def test_a_run_that_hangs_is_stopped_at_its_time_limit(prefect_api, replay, pulse, monkeypatch):
    Path("weibo-pulse.toml").write_text("[crawl]\nbudget_minutes = 0.01\ntime_limit_minutes = 0.02")
    monkeypatch.setattr("crawler.launch.run_job", lambda job: time.sleep(600))
    with pytest.raises(RunFailed, match=r"time limit of 0\.02 minutes"):
        pulse("run")
    assert last_run(prefect_api)[0].state.is_failed()


def test_a_socks_proxy_is_not_used_for_this_machine_and_a_wrong_one_is_named(
    prefect_api, replay, pulse, monkeypatch
):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"127.0.0.1:{proxy.getsockname()[1]}"
        monkeypatch.setenv("all_proxy", f"socks5://{address}")
        assert "240 new comments" in pulse("run", *DAY)
        monkeypatch.setenv("all_proxy", f"socks4://me:secret@{address}")
        with pytest.raises(PulseError, match="socks5://HOST:PORT") as refusal:
            pulse("run", *DAY)
    assert "secret" not in str(refusal.value)


def test_a_stopped_crawl_is_built_fails_the_run_and_is_resumed(prefect_api, replay, pulse, monkeypatch):
    monkeypatch.setenv("WEIBO_COOKIE", COOKIE)
    replay.faults.inject("login", after=4, times=1, on="comments")
    with pytest.raises(RunFailed, match="cookie has expired"):
        pulse("run", *DAY)
    run, summary = last_run(prefect_api)
    assert run.state.is_failed()
    assert "cookie has expired" in run.state.message
    assert "cookie has expired" in summary
    assert tasks_of_last_run(prefect_api, 3) == {
        "crawl": ("Failed", 1),
        "score": ("Completed", 1),
        "aggregate": ("Completed", 1),
    }
    kept = load_series().n.sum()
    assert 0 < kept < 240
    assert "cookie has expired" in Store().record("storm").last_error

    [topic] = json.loads(pulse("run", *DAY, "--json"))["topics"]
    assert (topic["added"], topic["status"]["comments"], topic["status"]["last_error"]) == (
        240 - kept,
        240,
        None,
    )
    run, summary = last_run(prefect_api)
    assert run.state.is_completed()
    assert "240 in all" in summary

    with closing(sqlite3.connect(Path(os.environ["PREFECT_HOME"], "prefect.db"))) as database:
        history = "\n".join(database.iterdump())
    assert "240 in all" in history
    for private in (TEXT, json.dumps(TEXT)[1:-1], COOKIE, HOOK, os.environ["PREFECT_API_AUTH_STRING"]):
        assert private not in history


def test_a_changed_scorer_stops_the_build_while_the_inbox_fills(prefect_api, replay, pulse):
    replay.clock = at(120)
    pulse("run")
    before = load_comments()
    assert set(before.first_seen_at) == {at(120)}

    configure('exclude = ["抽奖"]')
    replay.clock = at(240)
    with pytest.raises(RunFailed, match="build --rescore"):
        pulse("run")
    assert load_comments().equals(before)
    assert pending(Store(), "storm")
    pulse("build", "--rescore")
    assert len(load_comments()) == 240


def test_a_topic_whose_files_cannot_be_written_does_not_hold_up_the_next(
    prefect_api, replay, pulse, monkeypatch
):
    import flows.run
    from flows.build import Build

    def denied_for_storm(self, real=Build.score):
        if self._topic == "storm":
            raise PermissionError("Permission denied")
        return real(self)

    configure('[topics.wind]\nkeywords = ["台风"]')
    monkeypatch.setattr(Build, "score", denied_for_storm)
    monkeypatch.setattr(flows.run.score, "retry_delay_seconds", 0)
    with pytest.raises(RunFailed, match="The build of storm failed: Permission denied"):
        pulse("run", *DAY)
    assert len(load_comments("wind")) == 240 and pending(Store(), "storm")


def test_top_posts_and_a_report_that_cannot_be_written(prefect_api, replay, pulse):
    configure('report = "weibo-pulse.toml/storm.html"')
    summary = json.loads(pulse("run", *DAY, "--top-posts", 1, "--json"))
    assert (summary["topics"][0]["added"], summary["error"]) == (180, None)
    assert summary["warnings"][0].startswith("No report for storm")
    assert tasks_of_last_run(prefect_api, 4)["report"][0] == "Failed"


def test_a_dry_run_asks_and_writes_nothing(replay, pulse):
    estimate = json.loads(pulse("run", *DAY, "--dry-run", "--json"))
    assert estimate["search_requests"] >= 24
    assert "requests" in pulse("run", *DAY, "--dry-run")
    assert not replay.log and not Path("data").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--topic", "strom"], "choose from: storm"),
        (["--until", "2024-03-01"], "--since"),
        (["--since", "yesterday"], "not a time"),
        (["--since", "2024-03-02", "--until", "2024-03-01"], "empty"),
    ],
)
def test_a_bad_request_is_refused_before_a_server_starts(replay, pulse, tmp_path, arguments, cause):
    with pytest.raises(PulseError, match=cause):
        pulse("run", *arguments)
    assert not (tmp_path / "home" / "prefect").exists()


def test_the_private_server_is_on_loopback_and_closed_to_web_pages(shared_server):
    url = shared_server["PREFECT_API_URL"]
    listening = {
        connection.laddr.ip
        for child in psutil.Process().children()
        for connection in child.net_connections()
        if connection.laddr.port == urlsplit(url).port
    }
    assert listening == {"127.0.0.1"}
    with httpx.Client(trust_env=False, timeout=60) as client:
        assert client.post(f"{url}/flow_runs/filter").status_code == 401
        answer = client.get(f"{url}/health", headers={"Origin": "https://example.org"})
        assert "access-control-allow-origin" not in answer.headers
        login = tuple(shared_server["PREFECT_API_AUTH_STRING"].split(":"))
        server = client.get(f"{url}/admin/settings", auth=login).json()["server"]
    assert server["analytics_enabled"] is False
    assert "flow_runs" in server["services"]["db_vacuum"]["enabled"]


def test_a_wrong_password_for_the_users_server_is_named(prefect_api, replay, pulse, monkeypatch):
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", "admin:wrong")
    with pytest.raises(PulseError, match=r"HTTP 401.*PREFECT_API_AUTH_STRING"):
        pulse("run")


def test_a_port_in_use_is_named(replay, pulse):
    with pytest.raises(PulseError, match="cannot listen on port"):
        pulse("serve", "--port", urlsplit(replay.url).port)


def test_a_topics_name_stays_text_in_the_summary():
    summary = Summary(topics=[TopicSummary("![x](y) <b>")]).markdown(None)
    assert r"## \!\[x\](y) \<b\>" in summary


def test_a_real_week_is_stored_once_however_often_it_is_run(shared, prefect_api, pulse, monkeypatch):
    streams = shared / "data" / "streams"
    posts = pq.read_table(streams / "covid_comments_posts.parquet")
    since = pd.Timestamp("2020-03-01", tz="Asia/Shanghai")
    week = posts.to_pandas().loc[lambda post: post.created_at.between(since, since + timedelta(days=7))]
    comments = pq.read_table(
        streams / "covid_comments.parquet", filters=[("post_id", "in", list(week.post_id))]
    )
    with ReplayServer(comments, posts) as server:
        monkeypatch.setenv("WEIBO_BASE_URL", server.url)
        pulse("run", "--since", "2020-03-01", "--until", "2020-03-08")
        first = contents("data/comments"), contents("data/series")
        pulse("run", "--since", "2020-03-01", "--until", "2020-03-08")
        assert (contents("data/comments"), contents("data/series")) == first
    source_ids = dict(zip(map(str, server.stream.post_ids), posts["post_id"].to_pylist(), strict=True))
    found = pd.read_parquet("data/posts").post_id.map(source_ids)
    assert len(found) >= 40
    stored, source = load_comments(), comments.to_pandas()
    source = source[source.post_id.isin(found)]
    assert stored.comment_id.is_unique
    assert Counter(zip(stored.post_id.map(source_ids), stored.created_at, strict=True)) == Counter(
        zip(source.post_id, source.created_at, strict=True)
    )


def test_a_mistyped_server_address_is_named(pulse, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", "http://127.0.0.1:42oo/api")
    with pytest.raises(PulseError, match="If you set PREFECT_API_URL"):
        pulse("run")
