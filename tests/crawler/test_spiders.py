"""Whole crawls in real Scrapy processes, against the replay server."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, pairwise
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from crawler.account import Account
from crawler.job import Job
from crawler.launch import crawl
from crawler.replay import ReplayServer
from crawler.turns import Turn
from flows.build import build
from tests.crawler import world as small
from tests.crawler.world import World, at, kinds, settings, spread, texts, verdicts
from weibo_pulse import load_comments
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import moment
from weibo_pulse.schema import POSTS
from weibo_pulse.schema.reasons import Reason
from weibo_pulse.store import Store

CHECKOUT = Path(__file__).resolve().parents[2]
DATES = {"since": at(-120), "until": at(120)}


@pytest.fixture
def world():
    world = World()
    world.post(1, spread(600, 2, 100), text="疫情期间下雨")
    world.comment(1, 101, parent=1, text="=回复@小明:是啊")
    return world


@pytest.fixture
def server(world, monkeypatch):
    with ReplayServer(*world.tables()) as server:
        monkeypatch.setenv("WEIBO_BASE_URL", server.url)
        yield server


def scrapy(*arguments):
    environment = os.environ | {"WEIBO_PULSE_DATA": str(Path("data").absolute()), "PYTHONUTF8": "1"}
    command = [sys.executable, "-m", "scrapy", "crawl", "weibo_covid", *arguments]
    return subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, encoding="utf-8")


def built():
    build("data")
    files = [
        file for name in ("comments", "series", "coverage") for file in Path("data", name).rglob("*.parquet")
    ]
    return {file: pq.read_table(file).to_pylist() for file in files}


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_covid_spider_needs_no_arguments_and_exports_what_it_stores(server, tmp_path, monkeypatch):
    monkeypatch.setenv("WEIBO_COOKIE", "SUB=secret")
    result = scrapy("-L", "DEBUG", "-O", str(tmp_path / "out.jsonl"), "-O", str(tmp_path / "out.csv"))
    assert result.returncode == 0, result.stderr
    exported = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text("utf-8").splitlines()]
    assert sorted(row["text"] for row in exported) == texts("covid")
    assert len(exported) == 601
    assert "=回复@用户:是啊" in texts("covid")
    assert ",'=回复@用户:是啊," in (tmp_path / "out.csv").read_text("utf-8")
    assert not any(word in result.stderr + str(server.log) for word in ("secret", "雨很大"))


def test_a_users_own_pipeline_gets_every_comment_and_post_and_cannot_harm_the_store(
    server, tmp_path, monkeypatch
):
    (tmp_path / "mine.py").write_text(
        "from scrapy.exceptions import DropItem\n"
        "class Mine:\n"
        "    def process_item(self, item):\n"
        "        print(type(item).__name__)\n"
        "        item.text = 'changed'\n"
        "        raise DropItem('not wanted')\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = scrapy("-s", 'ITEM_PIPELINES={"mine.Mine": 100}', "-s", "DOWNLOADER_MIDDLEWARES={}")
    assert result.returncode == 0, result.stderr
    assert Counter(result.stdout.split()) == {"CommentItem": 601, "PostItem": 1}
    assert len(set(texts("covid"))) == 601
    assert "'weibo/new_comments': 601" in result.stderr
    assert f"'weibo/requests/comments': {kinds(server)['comments']}" in result.stderr
    assert "changed" not in result.stderr


def test_a_thread_that_is_read_again_in_the_same_run_yields_no_comment_twice(world):
    site = world.site(9000)
    site.faults.served = slice(100)
    spider = small.run_job(Job("data", ["rain"], settings(), base_url="http://localhost", **DATES), site)
    assert kinds(site)["comments"] > 15
    assert spider.crawler.stats.get_value("item_scraped_count") == len(texts()) + 1  # and the post


def test_retries_and_refusals_are_in_scrapys_stats(server):
    server.faults.inject("500", times=2, on="comments")
    stats = small.run_job(Job("data", ["rain"], settings(), **DATES)).crawler.stats.get_stats()
    assert (stats["retry/count"], stats["weibo/refusals/TransientError"]) == (2, 2)
    assert (stats["item_scraped_count"], stats["robotstxt/request_count"]) == (602, 1)


def test_a_backfill_gives_way_to_each_cycle_and_both_finish(server):
    def requests(**query):
        return [request for request in list(server.log) if query.items() <= request.query.items()]

    server.clock = at(9000)
    config = settings(comment_delay=0.1)
    config.topics["snow"] = config.topic("rain").model_copy(update={"keywords": ("下雪",)})
    with ThreadPoolExecutor() as pool:
        backfill = pool.submit(crawl, "data", ["rain"], config, **DATES)
        for pages in (3, 12):
            wait_for(lambda pages=pages: len(requests(fetch_level="0")) >= pages)
            assert small.run_job(Job("data", ["snow"], config)).outcome.error is None
            assert not backfill.done()
        assert backfill.result().error is None
    assert len(texts()) == backfill.result().comments["rain"] == 601
    assert verdicts(0, 120) == {"complete"}
    assert len(requests(fetch_level="0")) <= 600 / 17 + 2
    turns = [key for key, _ in groupby(r.query.get("q") == "下雪" for r in server.log if r.kind)]
    assert turns == [False, True, False, True, False]


def test_two_cycles_never_share_an_account(server):
    turn = Turn(Account().lock_stem, backfill=False)
    asyncio.run(turn.take())
    assert "Another crawl" in small.crawl(server).error.cause
    assert not server.log
    turn.end()


def test_a_cycle_that_hangs_is_stopped_at_its_time_limit_and_frees_the_account(server):
    server.faults.inject("timeout", times=1, on="comments")
    config = settings(timeout=600, budget_minutes=0.05, time_limit_minutes=0.1)
    assert "time limit" in crawl("data", ["rain"], config).error.cause
    server.faults.injections.clear()
    assert small.crawl(server).comments == {"rain": 601}


def test_a_misspelt_argument_is_refused_before_any_request(server):
    result = scrapy("-a", "keywords=台风")
    assert result.returncode == 1
    assert "no argument 'keywords'" in result.stderr
    assert not server.log


def test_a_login_wall_ends_scrapy_with_a_failure_and_keeps_what_was_collected(server):
    server.faults.inject("login", after=3, on="comments")
    result = scrapy("-a", "since=2024-05-01", "-a", "until=2024-05-01 02:00")
    assert result.returncode == 1
    assert "weibo-pulse cookie" in result.stderr
    assert "Traceback" not in result.stderr
    assert 51 <= len(texts("covid")) <= 60


def test_scrapy_survives_timeouts_and_huge_answers_at_its_pace_and_a_repeat_changes_nothing(server):
    server.faults.inject("timeout", after=2, times=1, on="comments")
    server.faults.inject("oversized", after=5, times=1, on="comments")
    outcome = crawl("data", ["rain"], settings(timeout=2, comment_delay=0.05), **DATES)
    assert (outcome.error, outcome.clock, outcome.requests) == (None, server.clock, len(server.log))
    assert verdicts(0, 120) == {Reason.POLL_FAILED}
    assert small.progress(POSTS)[0]["problem"] == "a response exceeded 4 MB"
    assert all(b.at - a.at >= 0.05 for a, b in pairwise(server.log) if b.kind == "comments")

    small.crawl(server, span=(-120, 120))
    before = built()
    assert len(load_comments("rain", "data")) == 601
    assert small.crawl(server, span=(-120, 120)).comments == {"rain": 0}
    assert built() == before


@pytest.mark.parametrize("how", ["kill", "interrupt"])
def test_a_crawl_saves_and_ends_with_its_parent_and_the_next_one_resumes(server, how):
    if how == "interrupt" and os.name == "nt":
        pytest.skip("Windows sends Ctrl-C only to a whole console")
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from crawler.launch import crawl; from tests.crawler.world import at, settings;"
        "crawl('data', ['rain'], settings(timeout=600), since=at(-120), until=at(120))"
    )
    server.faults.inject("timeout", after=10, times=1, on="comments")
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    with subprocess.Popen([sys.executable, "-c", program], env=environment, start_new_session=True) as parent:
        wait_for(lambda: sum(request.kind == "comments" for request in list(server.log)) > 10)
        assert (
            "Another crawl" in small.run_job(Job("other", ["rain"], settings(), **DATES)).outcome.error.cause
        )
        parent.kill() if how == "kill" else os.killpg(parent.pid, signal.SIGINT)
    wait_for(lambda: Store("data").record("rain").last_error)
    assert "interrupted" in Store("data").record("rain").last_error
    assert 170 <= len(texts()) <= 200
    small.crawl(server, span=(-120, 120))
    assert len(texts()) == 601
    assert kinds(server)["comments"] <= 28


def test_a_week_of_real_comments_is_stored_once(shared):
    comments, posts = (
        pq.read_table(shared / f"data/streams/covid_comments{end}.parquet") for end in ("", "_posts")
    )
    since, until = moment("2020-03-01"), moment("2020-03-08")
    keywords = Settings().topic("covid").keywords
    found = [
        post["post_id"]
        for post in posts.to_pylist()
        if since <= post["created_at"] < until and any(word in post["text"] for word in keywords)
    ]
    expected = comments.filter(pc.field("post_id").isin(found))
    with ReplayServer(comments, posts) as server:
        outcome = crawl("data", ["covid"], Settings(), since=since, until=until, base_url=server.url)
    assert len(found) >= 40
    assert (outcome.error, outcome.comments) == (None, {"covid": len(expected)})
    stored = small.comments("covid")
    assert sorted(row["created_at"] for row in stored) == sorted(expected["created_at"].to_pylist())
