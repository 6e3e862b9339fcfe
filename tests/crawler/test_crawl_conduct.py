"""How Weibo itself is treated. A simulated site stands in for the network, so nothing leaves this process."""

import os
import re
import time
from itertools import pairwise

import pytest
from typer.testing import CliRunner

from crawler.account import COOKIE_FILE, Account, saved_cookie, tidy_cookie
from crawler.estimate import estimate
from crawler.job import Job
from crawler.protocol import Response
from crawler.replay import Site
from crawler.replay.stream import Stream
from flows.cli.account import app
from tests.crawler.world import World, at, comments, crawl, delivered, kinds, run_job, settings, spread
from weibo_pulse.core.crawl_settings import CrawlSettings, Sources
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.privacy import Hasher, home
from weibo_pulse.schema import COVERAGE
from weibo_pulse.store import Store


class Recording(Site):
    def __init__(self):
        world = World()
        world.post(1, spread(50, 2, 9), text="@小红 今天下雨")
        super().__init__(Stream(*world.tables()), int(at(600).timestamp()))
        self.urls = []

    def respond(self, url, headers, at):
        self.urls.append(url)
        return super().respond(url, headers, at)


def backfill(site, config=None):
    return run_job(Job("data", ["rain"], config or settings(), at(0), at(120)), site).outcome


def test_without_a_cookie_nothing_is_asked_and_the_message_says_how_to_get_one():
    site = Recording()
    assert "weibo-pulse cookie" in backfill(site).error.next_step
    assert not site.urls
    assert not Store("data").catalog().topics


def test_requests_carry_the_login_and_keep_the_pace_whatever_the_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("WEIBO_COOKIE", "SUB=secret")
    site = Recording()
    outcome = backfill(site, settings(search_delay=1, comment_delay=1))
    assert (outcome.error, outcome.clock, outcome.comments) == (None, None, {"rain": 50})
    assert site.urls[:2] == ["https://s.weibo.com/robots.txt", "https://weibo.com/robots.txt"]
    search = "https://s.weibo.com/weibo?q=%E4%B8%8B%E9%9B%A8&typeall=1&suball=1&timescope=custom:"
    assert f"{search}2024-05-01-0:2024-05-01-1&page=1" in site.urls
    for before, request in pairwise(site.log):
        assert request.at - before.at >= (10 if request.kind == "search" else 3)
        assert request.headers.get("cookie") == ("SUB=secret" if request.kind else None)
        assert not request.kind or request.headers["referer"] == "https://weibo.com/"
        assert request.headers["accept-language"] == "zh-CN"
        assert "x-requested-with" not in request.headers
        assert "type" not in request.query
    assert len({request.headers["user-agent"] for request in site.log}) == 1
    assert comments()[0]["author_key"] in {Hasher().author_key(7_700_000 + n) for n in range(50)}
    stored = b"".join(path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file())
    assert not any(word.encode() in stored for word in ("secret", "7700001", "小红"))


@pytest.mark.parametrize(("status", "allowed"), [(404, True), (403, True), (503, False), (302, False)])
def test_an_unreadable_robots_txt_forbids_and_a_missing_one_allows(monkeypatch, status, allowed):
    monkeypatch.setenv("WEIBO_COOKIE", "SUB=secret")
    site = Recording()
    site.faults.robots = Response(status)
    assert (backfill(site).error is None) == allowed


@pytest.mark.parametrize(
    ("hops", "last", "allowed"),
    [
        (1, b"<html><title>Sina Visitor System</title></html>", True),
        (5, b"User-agent: *\nDisallow: /ajax/", False),
        (6, b"User-agent: *\nDisallow: /", True),
    ],
)
def test_robots_txt_is_followed_through_five_redirects_without_the_cookie(monkeypatch, hops, last, allowed):
    class Redirecting(Recording):
        def respond(self, url, headers, at):
            response = super().respond(url, headers, at)
            if not (url.endswith("robots.txt") or "/hop/" in url):
                return response
            assert "cookie" not in self.log[-1].headers
            done = int(url.partition("/hop/")[2] or 0)
            return (
                Response(200, last)
                if done == hops
                else Response(302, headers={"location": f"/hop/{done + 1}"})
            )

    monkeypatch.setenv("WEIBO_COOKIE", "SUB=secret")
    outcome = backfill(Redirecting())
    assert outcome.comments == {"rain": 50 * allowed}
    assert allowed or "robots.txt forbids" in outcome.error.cause


def test_a_long_backfill_reads_robots_txt_every_day():
    world = World()
    world.post(1, spread(3000, 2, 9))
    site = world.site(600)
    site.faults.robots += "Crawl-delay: 600\n"
    assert crawl(site, span=(0, 60)).error is None
    assert site.log[-1].at - site.log[0].at > 24 * 3600
    assert kinds(site)[None] == 2


def test_a_clock_that_is_ahead_of_weibo_s_stops_the_crawl_before_it_vouches_for_the_future(monkeypatch):
    monkeypatch.setenv("WEIBO_COOKIE", "SUB=secret")
    site = Recording()
    site.now = int(time.time()) - 8 * 3600
    error = run_job(Job("data", ["rain"], settings()), site).outcome.error
    assert re.search(r"clock is 4[78]\d minutes ahead", error.cause)
    assert not delivered(COVERAGE)


def test_only_loopback_goes_unpaced():
    assert Account("http://127.0.0.1:8765/").delays(CrawlSettings()) == (0, 0)
    assert (
        Account("http://replay.invalid").delays(CrawlSettings())
        == Account().delays(CrawlSettings())
        == (10, 4)
    )
    with pytest.raises(PulseError, match="not a web address"):
        Account("127.0.0.1:8765")


@pytest.mark.parametrize(
    "pasted", ["A=1\nSUB=x", "Cookie: A=1; SUB=x\r\n", "\ufeffcookie:\nA=1;SUB=x;", "'Cookie: A=1; SUB=x'"]
)
def test_a_pasted_cookie_is_saved_privately(pasted):
    result = CliRunner().invoke(app, ["cookie"], input=pasted)
    assert result.exit_code == 0
    assert "SUB=x" not in result.output
    assert saved_cookie() == "A=1; SUB=x"
    assert os.name == "nt" or (home() / COOKIE_FILE).stat().st_mode & 0o077 == 0
    CliRunner().invoke(app, ["cookie", "--forget"])
    assert saved_cookie() is None


@pytest.mark.parametrize(
    "pasted",
    ["", "hunter2", "SUBP=1", "SUB=ab\ncd", "curl x -b 'A=1; SUB=x'", "SUB=ab…cd", "SUB=" + "x" * 20_000],
)
def test_what_is_no_cookie_is_refused_without_being_shown(pasted):
    with pytest.raises(PulseError) as refusal:
        tidy_cookie(pasted)
    assert "hunter2" not in str(refusal.value)


def test_links_are_reduced_to_ids_and_others_refused():
    links = ["https://weibo.com/1/OiZre8dir?x=1", "OiZre8dir", 5045260761957739]
    assert set(Sources(posts=links).posts) == {"5045260761957739"}
    assert set(Sources(accounts=[12345, "https://m.weibo.cn/u/12345?t=0"]).accounts) == {"12345"}
    for wrong in ({"posts": ["https://t.cn/x"]}, {"accounts": ["人民日报"]}, {"keywords": [" "]}):
        with pytest.raises(ValueError, match=r"give the|a keyword"):
            Sources(**wrong)


@pytest.mark.parametrize(
    "arguments", [{"until": "2020-01-01"}, {"since": "1970-01-01"}, {"since": "9999-01-01"}, {"top_posts": 3}]
)
def test_a_range_that_cannot_be_crawled_is_refused(arguments):
    with pytest.raises(PulseError):
        estimate("data", ["rain"], settings(), **arguments)


def test_the_estimate_learns_from_what_has_been_searched(tmp_path):
    world = World()
    for hour in range(48):
        world.post(60 * hour + 1, spread(90, 60 * hour + 2, 60 * hour + 50))
    assert "guess" in estimate("data", ["rain"], settings(), at(0), at(2880)).basis
    assert not (tmp_path / "data").exists()
    site = world.site(9000)
    crawl(site, span=(0, 600))
    guess = estimate("data", ["rain"], settings(), at(0), at(2880))
    crawl(site, span=(0, 2880))
    assert guess.search_requests == kinds(site)["search"]
    assert guess.comment_requests == pytest.approx(kinds(site)["comments"], rel=0.15)
    assert guess.time.total_seconds() == 10 * guess.search_requests + 4 * guess.comment_requests
