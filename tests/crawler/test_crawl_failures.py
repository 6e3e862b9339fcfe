"""Each way in which Weibo fails, over HTTP against the replay server."""

import json
import time
from itertools import pairwise

import pytest

from crawler import account
from crawler.account import Account
from crawler.protocol import Response
from crawler.replay import ReplayServer
from crawler.replay.faults import as_html, as_json
from crawler.replay.pages import card, search_page, stamp
from tests.crawler.world import (
    LEAD_IN,
    World,
    at,
    comments,
    crawl,
    kinds,
    progress,
    settings,
    spread,
    texts,
    verdicts,
)
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.ids import make_id
from weibo_pulse.core.privacy import home, write_private
from weibo_pulse.schema import POSTS, SEARCHES
from weibo_pulse.schema.reasons import Reason
from weibo_pulse.store import Store

SPAN = (LEAD_IN, 120)


@pytest.fixture
def world():
    """A thread of six pages, six small ones, and three search pages in their hour."""
    world = World()
    world.post(1, spread(100, 2, 100))
    for minute in range(2, 8):
        world.post(minute, [minute + 1], author_id=12345, text="下雨" * 100)
    for minute in range(10, 30):
        world.post(minute)
    return world


@pytest.fixture
def server(world):
    with ReplayServer(*world.tables(), clock=at(9000)) as server:
        yield server


def heals(server, world):
    server.faults.injections.clear()
    for rest in home().glob("*.cooldown"):
        rest.unlink()
    assert crawl(server, span=SPAN).error is None
    assert texts() == world.texts()
    assert verdicts(0, 120) == {"complete"}
    assert Store("data").record("rain").last_error is None


@pytest.mark.parametrize(
    ("fault", "on", "cause"),
    [
        ("redirect", "search", "asks for a login"),
        ("login", "comments", "asks for a login"),
        ("captcha", "comments", "verification"),
        ("verification", "search", "verification"),
        ("403", "comments", "403"),
        ("logged-out", "comments", "asks for a login"),
        (Response(403, json.dumps({"error": "请登录后使用"}).encode()), "comments", "asks for a login"),
        ("414", "comments", "414"),
        ("418", "comments", "418"),
        ("429", "search", "429"),
        ("432", "comments", "432"),
        ("html", "comments", "a web page where data was due"),
        (as_html("<title>Sina Visitor System</title>"), "search", "asks for a login"),
    ],
)
def test_a_wall_or_refusal_stops_at_once_and_keeps_what_was_collected(server, world, fault, on, cause):
    server.faults.inject(fault, after=3, on=on)
    outcome = crawl(server, span=SPAN)
    assert cause in outcome.error.cause
    assert kinds(server)[on] == 4
    assert server.log[-1].kind == on
    assert len(texts()) == outcome.comments["rain"]
    assert on == "search" or texts()
    assert "complete" not in verdicts(0, 120)
    assert cause in Store("data").record("rain").last_error
    heals(server, world)


def test_a_cool_down_outlives_the_run_doubles_and_honours_retry_after(server, monkeypatch):
    def refused(response):
        server.faults.inject(response, times=1)
        assert "cool-down" in crawl(server, span=SPAN).error.next_step
        return round((json.loads(next(home().glob("*.cooldown")).read_text())[0] - time.time()) / 3600)

    def let_pass(hours):
        later = time.time() + hours * 3600
        monkeypatch.setattr(account.time, "time", lambda: later)

    assert refused(Response(418)) == 1
    assert "cooling down" in crawl(server, span=SPAN).error.cause
    assert not server.log
    let_pass(1.1)
    assert refused(Response(432)) == 2
    let_pass(2.1)
    assert refused(Response(429, headers={"retry-after": "36000"})) == 10
    let_pass(10.1)
    assert crawl(server, span=SPAN).error is None
    assert not list(home().glob("*.cooldown"))


@pytest.mark.parametrize("fault", ["500", "cut", "timeout", "empty-page"])
def test_a_passing_fault_is_retried(server, world, fault):
    server.faults.inject(fault, after=8, times=2, on="comments")
    assert crawl(server, settings(timeout=1), SPAN).error is None
    assert texts() == world.texts()
    assert verdicts(0, 120) == {"complete"}


@pytest.mark.parametrize(
    ("fault", "tries"),
    [
        ("503", 3),
        ("cut", 3),
        ("400", 1),
        ("declined", 1),
        ("oversized", 1),
        ("deep", 1),
        ("empty-page", 3),
        ("same-cursor", 1),
    ],
)
def test_a_lasting_fault_leaves_a_gap_that_a_later_run_closes(server, world, fault, tries):
    server.faults.inject(fault, after=8, times=tries, on="comments")
    assert crawl(server, span=SPAN).error is None
    assert kinds(server)["comments"] == 8 + tries
    [reason] = verdicts(0, 120)
    assert reason.startswith("a poll failed")
    heals(server, world)


def test_an_expired_cursor_is_not_taken_for_the_end(server, world):
    server.faults.inject("login", after=8, times=1, on="comments")
    crawl(server, span=SPAN)
    server.faults.inject(as_json({"ok": 1, "data": [], "max_id": 0}), times=1, on="comments")
    crawl(server, span=SPAN)
    assert texts() == world.texts()


@pytest.mark.parametrize("fault", ["gone", "not-permitted"])
def test_a_post_that_is_gone_three_times_is_recorded_and_skipped(server, fault):
    server.faults.inject(fault, after=1, times=1)
    server.faults.inject(fault, after=12, times=2)
    assert crawl(server, span=SPAN).error is None
    assert [post["failures"] for post in progress(POSTS) if post["gone"]] == [3]
    assert len(texts()) == 105
    assert verdicts(0, 120) == {"complete"}


def test_posts_that_the_account_may_not_see_do_not_stop_the_crawl(server):
    server.faults.inject("not-permitted")
    assert crawl(server, span=SPAN).error is None
    assert {post["problem"] for post in progress(POSTS) if post["gone"]} == {
        "this account may not see the post"
    }
    assert "complete" not in verdicts(0, 120)


@pytest.mark.parametrize("fault", ["gone", "declined", "500"])
def test_five_failures_in_a_row_stop_the_crawl_and_none_is_believed(server, world, fault):
    server.faults.inject(fault, on="comments")
    assert "5 requests in a row" in crawl(server, span=SPAN).error.cause
    assert "complete" not in verdicts(0, 120)
    heals(server, world)


def test_five_deleted_posts_in_a_row_do_not_stop_a_crawl_that_otherwise_works(server, world):
    server.faults.inject("gone", after=1, times=5)
    assert crawl(server, span=SPAN).error is None
    assert texts() == world.texts()


def test_blank_search_pages_are_retried_twice_and_three_stop_the_crawl(server, world):
    server.faults.inject("blank")
    assert "blank search page" in crawl(server, span=SPAN).error.cause
    assert kinds(server)["search"] == 9
    assert verdicts(*SPAN) == {"missing"}
    heals(server, world)


def test_a_cycle_whose_search_only_fails_does_not_end_quietly(world):
    site = world.site(60)
    site.faults.inject("blank")
    assert "blank" in crawl(site, settings(search_delay=10, comment_delay=4)).error.cause
    assert [b.at - a.at for a, b in pairwise(site.log)][:3] == [10, 60, 60]


@pytest.mark.parametrize(("times", "posts"), [(2, 27), (3, 17)])
def test_an_empty_page_in_the_middle_does_not_end_a_search(server, world, times, posts):
    server.faults.inject("no-result", after=1, times=times)
    assert crawl(server, span=(0, 60)).error is None
    assert len(progress(POSTS)) == posts
    assert any(reason.startswith("a search failed") for reason in verdicts(0, 60)) == (posts < 27)
    heals(server, world)


def test_search_stops_when_its_pages_repeat(server):
    post = next(iter(server.stream.posts.values()))
    server.faults.inject(as_html(search_page(card(post, 0, post.time), pages=30)), on="search")
    crawl(server, span=(0, 60))
    assert kinds(server)["search"] == 2
    assert verdicts(0, 60) == {Reason.SEARCH_FAILED}
    assert progress(SEARCHES)[0]["problem"] == "its pages repeated"


def test_posts_from_another_time_are_no_answer_to_an_hour(server):
    post = next(iter(server.stream.posts.values()))
    server.faults.inject(as_html(search_page(card(post, 5, post.time), pages=50)), on="search")
    crawl(server, span=(600, 660))
    assert kinds(server) == {None: 1, "search": 1}
    assert not progress(POSTS)
    assert verdicts(600, 660) == {"missing"}


def test_silent_throttling_is_found_out_and_never_becomes_a_zero(server):
    crawl(server, span=SPAN)
    server.faults.inject("no-result")
    assert "throttling" in crawl(server, span=(120, 6000)).error.cause
    assert kinds(server)["search"] == 21
    assert verdicts(120, 6000) == {"missing"}
    server.faults.injections.clear()
    crawl(server, span=(120, 6000))
    assert verdicts(120, 6000) == {"complete"}


def test_silence_without_any_hit_stays_unknown(server, world):
    server.faults.inject("no-result")
    crawl(server, span=SPAN)
    assert verdicts(*SPAN) == {"missing"}
    heals(server, world)


def test_hidden_comments_are_counted_against_those_announced(server):
    server.faults.hidden = 0.6
    crawl(server, span=SPAN)
    big = max(progress(POSTS), key=lambda post: post["announced"])
    assert big["announced"] == 100
    assert 20 < big["collected"] < 60
    assert verdicts(0, 96) == {Reason.WITHHELD}
    server.faults.hidden = 0
    crawl(server, span=SPAN)
    assert verdicts(0, 120) == {"complete"}


@pytest.mark.parametrize(("fault", "calls"), [("403", 1), ("redirect", 1), ("html", 6), (None, 6)])
def test_a_post_keeps_its_short_text_where_the_long_one_is_refused(server, fault, calls):
    if fault:
        server.faults.inject(fault, on="longtext")
    assert crawl(server, settings({"accounts": [12345]}), SPAN).error is None
    assert kinds(server)["longtext"] == calls
    assert {(len(post["text"]), post["text_cut"]) for post in progress(POSTS)} == {
        (140, True) if fault else (200, False)
    }
    assert len(texts()) == 6


def test_a_bad_item_is_refused_alone_and_makes_its_bin_partial(server):
    def item(minute, **fields):
        return {"id": make_id(at(minute), 9), "created_at": stamp(int(at(minute).timestamp())), **fields}

    data = [
        item(50, text_raw="长" * 1_000_000),
        item(40, text_raw="早", created_at="Thu Jan 01 08:00:00 +0800 1970"),
        item(30, text_raw="晚", created_at="Fri Dec 31 08:00:00 +0800 9999"),
        item(20, text_raw="回复@小明:好"),
    ]
    server.faults.inject(as_json({"ok": 1, "data": data, "max_id": 0}), times=1, on="comments")
    assert crawl(server, span=SPAN).error is None
    [bare] = [row for row in comments() if row["author_key"] is None]
    assert (bare["text"], bare["region"], bare["likes"]) == ("回复@用户:好", None, None)
    assert verdicts(24, 60) == {Reason.REFUSED}
    assert verdicts(0, 24) == verdicts(60, 120) == {"complete"}


def test_robots_txt_is_obeyed_unless_the_user_decides_otherwise(server, world):
    server.faults.robots = "User-agent: *\nDisallow: /\n"
    error = crawl(server, span=SPAN).error
    assert "robots.txt forbids" in error.cause
    assert "obey_robots = false" in error.next_step
    assert kinds(server) == {None: 1}
    assert crawl(server, settings(obey_robots=False), SPAN).error is None
    assert texts() == world.texts()


def test_a_renewed_cookie_closes_the_gap_and_is_never_sent_to_a_replay(server, world):
    write_private(account.COOKIE_FILE, "SUB=first-secret")
    server.faults.cookie = "SUB=first-secret"
    assert crawl(server, minute=24).error is None
    server.faults.cookie = "SUB=second-secret"
    assert "login" in crawl(server, minute=72).error.cause
    assert verdicts(36, 72) == {"missing"}
    write_private(account.COOKIE_FILE, "SUB=second-secret")
    assert crawl(server, minute=120).error is None
    assert verdicts(24, 120) == {"complete"}
    assert "secret" not in str(server.log)
    assert Account("http://replay.invalid").cookie() is None


def test_a_topic_that_was_replayed_refuses_weibo(server):
    crawl(server, span=SPAN)
    with pytest.raises(PulseError, match="replay"):
        Store("data").admit("rain", "weibo")
