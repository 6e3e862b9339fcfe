import json
import multiprocessing
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import httpx
import psutil
import pyarrow as pa
import pytest

from crawler.replay import ReplayServer
from flows.alarm import Alarm
from flows.summary import Summary
from tests.stores import at
from weibo_pulse import load_series
from weibo_pulse.core.errors import PulseError
from weibo_pulse.store import Store

PATIENCE = 300
TELL = [sys.executable, "-c", "import sys; open('told.txt', 'ab').write(sys.stdin.buffer.read())"]


def pulse_process(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "flows", *arguments], capture_output=True, text=True, **options
    )


class Serving:
    def __init__(self, process):
        self.process = process

    def log(self):
        return Path("serve.log").read_text("utf-8")

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert self.process.poll() is None and time.monotonic() < deadline, self.log()
            time.sleep(0.2)
        return found

    def api(self, path):
        address = self.wait_until(lambda: re.search(r"http://127.0.0.1:\d+", self.log()))[0]
        login = Path(os.environ["WEIBO_PULSE_HOME"], "prefect.password").read_text().split(":")
        return httpx.post(
            f"{address}/api/{path}", auth=tuple(login), trust_env=False, timeout=PATIENCE
        ).json()


@contextmanager
def serving():
    command = [sys.executable, "-m", "flows", "serve", "--every", "5s", "--port", "0"]
    with Path("serve.log").open("wb") as log, psutil.Popen(command, stderr=log) as process:
        try:
            yield Serving(process)
        finally:
            for member in [*process.children(recursive=True), process] if process.poll() is None else []:
                member.kill()


def series():
    return load_series(since=at(0)) if Store().catalog().topics and Path("data/series").exists() else None


def test_scheduled_runs_extend_the_series_and_a_new_cookie_closes_a_gap(monkeypatch):
    Path("weibo-pulse.toml").write_text(
        f'[crawl]\ntracking_hours = 2\n[topics.storm]\nkeywords = ["台风"]\n[serve]\non_stop = {json.dumps(TELL)}',
        encoding="utf-8",
    )
    posts = pa.Table.from_pylist([{"post_id": "a", "created_at": at(0), "text": "台风来了"}])
    comments = [{"post_id": "a", "created_at": at(minute + 0.5), "text": "平安"} for minute in range(120)]
    assert pulse_process("cookie", input="SUB=old").returncode == 0

    def complete(bins):
        found = series()
        return found is not None and (found.status == "complete").sum() >= bins

    with ReplayServer(pa.Table.from_pylist(comments), posts, clock=at(12.4)) as weibo:
        weibo.faults.cookie = "SUB=old"
        monkeypatch.setenv("WEIBO_BASE_URL", weibo.url)
        with serving() as serve:
            for bins in (1, 2, 3, 4):  # the run at the start, and three scheduled ones
                weibo.clock = at(12 * bins + 0.4)
                serve.wait_until(lambda bins=bins: complete(bins))
                assert series().n.sum() == 12 * bins
            assert "Another `serve`" in pulse_process("serve", "--port", "0").stderr

            weibo.faults.cookie = "SUB=new"
            weibo.clock = at(72.4)
            serve.wait_until(lambda: Path("told.txt").exists() and Path("told.txt").read_bytes())
            assert not complete(5)

            assert pulse_process("cookie", input="SUB=new").returncode == 0
            serve.wait_until(lambda: complete(6))
            assert list(series().n[:6]) == [12] * 6

            runs = serve.api("flow_runs/filter")
            done = [run for run in runs if run["state_type"] in ("COMPLETED", "FAILED")]
            done.sort(key=lambda run: run["start_time"])
            assert sum(run["auto_scheduled"] and run["state_type"] == "COMPLETED" for run in done) >= 3
            assert any("cookie has expired" in (run["state"]["message"] or "") for run in done)
            assert all(one["end_time"] <= other["start_time"] for one, other in pairwise(done))
            assert {run["id"] for run in done} <= {a["flow_run_id"] for a in serve.api("artifacts/filter")}

            family = serve.process.children(recursive=True)
            serve.process.terminate()
            status = serve.process.wait(PATIENCE)
            _, alive = psutil.wait_procs(family, timeout=60)
            assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
            assert status == 0 or sys.platform == "win32"  # which has no SIGTERM
            assert "Traceback" not in serve.log() and "SUB=" not in serve.log()
    assert Path("told.txt").read_text("utf-8").count("cookie has expired") == 1


def test_a_frozen_run_is_killed_and_reported(monkeypatch, capsys):
    from flows import serve

    Path("weibo-pulse.toml").write_text("[crawl]\nbudget_minutes = 0.001\ntime_limit_minutes = 0.002")
    monkeypatch.setattr(serve, "GRACE_SECONDS", 0)
    frozen = multiprocessing.get_context("spawn").Process(target=time.sleep, args=(PATIENCE,))
    frozen.start()
    monkeypatch.setattr(multiprocessing, "active_children", lambda: [frozen])
    watchdog = serve.Watchdog(Alarm((), Path("memory")))
    watchdog.look()
    assert frozen.is_alive()
    time.sleep(0.2)
    watchdog.look()
    frozen.join(60)
    assert frozen.exitcode
    assert "time limit" in capsys.readouterr().err


def test_the_command_hears_of_each_cause_once_until_a_run_succeeds():
    alarm = Alarm(tuple(TELL), Path("memory"))
    expired, refused = PulseError("Expired.", "Renew."), PulseError("Refused.", "Wait.")
    for result in (expired, expired, refused, Summary(), refused):
        alarm.ended(result)
    assert Path("told.txt").read_text().splitlines() == [
        "Expired. Renew.",
        "Refused. Wait.",
        "Refused. Wait.",
    ]


@pytest.mark.parametrize("command", [("no-such-program",), (sys.executable, "-c", "exit(3)")])
def test_a_command_that_fails_is_named_and_tried_again(command, capsys):
    alarm = Alarm(command, Path("memory"))
    for _ in range(2):
        alarm.ended(PulseError("Expired.", "Renew."))
    assert capsys.readouterr().err.count("The on_stop command") == 2


def test_an_unexpected_error_is_told_without_the_text_that_it_holds(capsys):
    Alarm((), Path("memory")).ended(UnicodeEncodeError("ascii", "a comment: 好", 11, 12, "out of range"))
    logged = capsys.readouterr().err
    assert "UnicodeEncodeError" in logged and "a comment" not in logged
