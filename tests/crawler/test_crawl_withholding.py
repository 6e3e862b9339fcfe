"""`complete` has to be earned: servers that announce more than they serve, from the crawl to the series."""

import json
import random
from collections import Counter

import numpy as np
import pytest

from crawler import journal
from crawler.plan.coverage import statements
from crawler.plan.shortfall import Tally
from crawler.plan.state import Count, Post, Topic
from crawler.replay.simulation import run_cycle
from flows.build import build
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
from weibo_pulse import load_series, load_turning_points
from weibo_pulse.core import ids
from weibo_pulse.schema import COMMENTS, COVERAGE, POSTS
from weibo_pulse.schema.reasons import Reason, kind_of
from weibo_pulse.store import NewBatch, Store

HOURS = 60


def bin_of(time):
    return int((time - at(0)).total_seconds() // 720)


def built_series():
    build("data")
    series = load_series()
    return series.set_index(series.bin_start.map(bin_of))


def follow(site, minutes, config=None, topic=None):
    """Cycles of the planner alone, which is quicker than Scrapy. What they found goes into one batch."""
    config = config or settings()
    topic = topic or Topic("rain", config.topic("rain"))
    Store("data").admit("rain")
    with NewBatch(Store("data"), "rain") as batch:
        for minute in minutes:
            site.now = int(at(minute).timestamp()) + 20
            scope = run_cycle(site, topic, config.crawl)
            batch.add(COVERAGE, [journal.coverage_row(statement, True) for statement in statements(scope)])
        rows = [
            {"comment_id": c.id, "post_id": post_id, "created_at": journal.utc(c.created_at), "text": c.text}
            for post_id, _, c, _ in topic.seen
        ]
        batch.add(COMMENTS, rows)
    return topic


def false_zeros(world, series):
    """The complete bins with ten or more true comments that hold under half of them."""
    true = Counter(bin_of(row["created_at"]) for row in world.comments)
    return [
        number for number, n in series[series.status == "complete"].n.items() if 2 * n < true[number] >= 10
    ]


@pytest.fixture
def long_thread():
    world = World()
    world.post(1, spread(3000, 2, 15 * HOURS))
    return world


@pytest.mark.parametrize(
    ("served", "order", "lacking"),
    [
        (slice(-300, None), "newest", range(1, 66)),
        (slice(300), "newest", range(9, 75)),
        (slice(0), "newest", range(75)),
        (slice(-2400, None), "newest", range(1, 14)),
        (slice(2400), "oldest", range(61, 75)),
        (slice(2400), "newest", range(61, 75)),
    ],
)
def test_bins_that_a_thread_withholds_are_partial_and_make_no_surge(long_thread, served, order, lacking):
    site = long_thread.site(9000)
    site.faults.served, site.faults.order = served, order
    assert crawl(site, span=(-24 * HOURS, 20 * HOURS)).error is None
    series = built_series()
    assert set(series.status[lacking]) == {"partial"}
    assert set(series.seen_share[lacking]) == {0}
    assert not false_zeros(long_thread, series)
    assert set(series.status.loc[-100:-1]) == {"complete"}
    assert not load_turning_points().bin_start.map(bin_of).isin([lacking.stop, lacking.stop + 1]).any()


@pytest.mark.parametrize(("per_bin", "false_count"), [(3, False), (40, False), (40, True)])
def test_a_followed_thread_that_stops_serving_is_partial_for_as_long_as_it_grows(per_bin, false_count):
    world = World()
    world.post(1, spread(per_bin * 30, 2, 6 * HOURS))
    site = world.site(0)
    site.faults.served, site.faults.counts_what_it_serves = slice(per_bin * 5), false_count
    follow(site, range(12, 20 * HOURS, 12))
    series = built_series()
    assert set(series.status.loc[0:3]) == set(series.status.loc[32:90]) == {"complete"}
    assert set(series.status.loc[6:29]) == {"partial"}


def test_pages_lost_between_two_close_counts_may_all_lie_in_one_bin():
    """The first bin holds 40 of its 100, at such even steps that no silence gives that away."""
    start = int(at(0).timestamp())
    times = np.concatenate([np.arange(0, 720, 18), np.arange(720, 2880, 8)]) + start
    post = Post("1", start, collected=len(times), counts=[Count(start + 2879, len(times) + 60)])
    post.thread("1").packed = ((times - ids.EPOCH) << ids.SEQUENCE_BITS).tobytes()
    tally = Tally(range(start // 720, start // 720 + 4))
    tally.add([post])
    assert tally.lacks_much().tolist() == [True, False, False, False]


def test_a_count_that_stalled_unnoticed_is_found_out_when_tracking_ends():
    world = World()
    world.post(1, [*spread(10, 2, 2 * HOURS), *spread(100, 4 * HOURS, 5 * HOURS)])
    site = world.site(0)
    site.faults.served, site.faults.counts_what_it_serves = slice(10), True
    config = settings(tracking_hours=12)
    topic = follow(site, range(12, 3 * HOURS, 12), config)
    for search in topic.searches.values():
        search.rechecks = 2  # so that no search gives the count away
    follow(site, range(3 * HOURS, 14 * HOURS, 24), config, topic)
    assert verdicts(4 * HOURS, 5 * HOURS) == {Reason.WITHHELD}


def test_a_shortfall_is_remembered_after_its_post_has_left_the_tracking_period(long_thread):
    site = long_thread.site(0)
    site.faults.served = slice(0)
    for minute in [12, *range(HOURS, 30 * HOURS, 2 * HOURS)]:
        crawl(site, minute=minute)
    assert verdicts(2 * HOURS, 15 * HOURS) == {Reason.WITHHELD}
    assert verdicts(18 * HOURS, 28 * HOURS) == {"complete"}


def test_the_other_order_is_read_before_a_thread_is_given_up():
    world = World()
    world.post(1, spread(600, 2, 100))
    site = world.site(9000)
    site.faults.ceiling = 200
    crawl(site, span=(LEAD_IN, 120))
    assert {request.query["flow"] for request in site.log if request.kind == "comments"} == {"0", "1"}
    assert len(texts()) > 300


@pytest.mark.parametrize("fault", ["empty-list", "no-comments"])
@pytest.mark.parametrize("times", [2, 1000])
def test_empty_lists_are_not_believed_while_comments_are_announced(fault, times):
    world = World()
    world.post(1, spread(200, 2, 50))
    site = world.site(0)
    site.faults.inject(fault, times=times)
    for minute in (48, 60, 72, 84):
        assert crawl(site, minute=minute).error is None
    assert [(post["announced"], post["collected"]) for post in progress(POSTS)] == [(200, 200 * (times == 2))]
    assert verdicts(0, 48) == ({"complete"} if times == 2 else {Reason.WITHHELD})


def test_a_backfill_asks_again_about_empty_lists_before_it_ends():
    world = World()
    world.post(1, spread(200, 2, 50))
    site = world.site(9000)
    site.faults.inject("no-comments", times=2)
    crawl(site, span=(LEAD_IN, 120))
    assert texts() == world.texts()


def test_comments_that_were_really_deleted_are_believed():
    world, emptied = World(), World()
    world.post(1, spread(100, 2, 10))
    emptied.post(1, [500])
    crawl(world.site(12))
    site = emptied.site(24)
    crawl(site)
    assert kinds(site)["show"] == 1
    assert verdicts(0, 24) == {"complete"}


def test_a_live_post_that_is_called_gone_once_is_read_on():
    world = World()
    world.post(1, spread(500, 2, 150))
    site = world.site(0)
    crawl(site, minute=12)
    crawl(site, minute=84)
    site.faults.inject("gone", times=1)
    crawl(site, minute=96)
    assert verdicts(84, 96) == {Reason.MAYBE_DELETED}
    crawl(site, minute=156)
    assert texts() == world.texts()
    assert verdicts(0, 156) == {"complete"}


def test_a_post_that_was_believed_deleted_is_asked_for_ever_more_rarely_and_can_come_back():
    world = World()
    world.post(1, spread(500, 2, 150))
    site = world.site(0)
    site.faults.inject("gone", after=10, times=6)
    assert follow(site, range(12, 12 * HOURS, 12)).collected == 500
    site.faults.inject("gone")
    site.log.clear()
    follow(site, range(12, 60 * HOURS, 12))
    assert 9 <= kinds(site)["comments"] <= 20


@pytest.mark.parametrize(
    ("fault", "times"), [("empty-page", 1), ("empty-list", 1), ("empty-page", 2), ("empty-page", 4)]
)
def test_an_empty_page_does_not_end_a_timeline(fault, times):
    world = World()
    for minute in spread(100, 0, 50 * HOURS):
        world.post(minute, spread(10, minute + 1, minute + 5), author_id=12345)
    site, config, span = world.site(9000), settings({"accounts": [12345]}), (LEAD_IN, 50 * HOURS)
    site.faults.inject(fault, after=1, times=times, on="timeline")
    crawl(site, config, span)
    assert len(texts()) == {1: 1000, 2: 800, 4: 200}[times]
    assert not false_zeros(world, built_series())
    crawl(site, config, span)
    assert built_series().n.sum() == 1000


def test_a_post_that_a_search_left_out_is_found_when_the_hour_is_searched_again():
    world = World()
    for minute in (-50, -40):
        world.post(minute, [minute + 1])
    site = world.site(0)
    site.faults.inject("short-page", on="search")
    crawl(site, minute=12)
    site.faults.injections.clear()
    crawl(site, minute=36)
    assert texts() == world.texts()


def test_a_full_hour_that_search_hid_for_half_a_day_is_searched_anew():
    shown, whole = World(), World()
    for world in (shown, whole):
        world.post(-50, [-49])
    for minute in spread(70, 1, 59):
        whole.post(minute, [minute + 1])
    config = settings(tracking_hours=16)
    topic = follow(shown.site(0), range(12, 12 * HOURS, 36), config)
    follow(whole.site(0), range(12 * HOURS, 20 * HOURS, 12), config, topic)
    assert topic.collected == 71


@pytest.mark.parametrize("after", range(8))
def test_a_backfill_does_not_take_one_search_without_result_for_an_empty_hour(after):
    world = World()
    for hour in (0, 1, 4):
        world.post(hour * HOURS + 1, spread(20, hour * HOURS + 2, hour * HOURS + 10))
    site = world.site(9000)
    site.faults.inject("no-result", after=after, times=1)
    assert crawl(site, span=(LEAD_IN, 6 * HOURS)).error is None
    assert texts() == world.texts()
    assert verdicts(0, 6 * HOURS) == {"complete"}


@pytest.mark.parametrize("change", ["a linked post is removed", "strict is set"])
def test_other_changes_of_what_is_collected_are_marked_too(change):
    world = World()
    for hour in range(-3, 8):
        world.post(hour * HOURS + 1, [hour * HOURS + 2])
    world.post(5, spread(400, 6, 8 * HOURS), text="今天下雪")
    site = world.site(0)
    before = {"keywords": ["下雨"], "posts": [int(site.stream.post_ids[-1])]}
    after = before | ({"strict": True} if change == "strict is set" else {"posts": []})
    for minute in (60, 120, 180, 240):
        crawl(site, settings(before if minute <= 120 else after), minute=minute)
    assert Reason.SOURCES_CHANGED in verdicts(120, 180)
    assert verdicts(60, 108) == {"complete"}


def steady_crowd(seed, hours, posts_an_hour=1.0, comments_a_post=60, text="今天下雨", world=None):
    """Posts at even steps. Neither the topic's heat nor its mood ever turns."""
    chance, world = random.Random(seed), world or World()
    for minute in spread(int(hours * posts_an_hour), -3 * HOURS, (hours - 3) * HOURS):
        post, glad, roots = world.post(minute, text=text, author_id=12345), chance.uniform(0.48, 0.52), []
        for delay in sorted(chance.uniform(1, 2 * HOURS) for _ in range(comments_a_post)):
            parent = chance.choice(roots) if roots and chance.random() < 0.1 else None
            words = "太好了，真开心" if chance.random() < glad else "太差了，真失望"
            number = world.comment(post, minute + delay, parent, words)
            roots += [] if parent else [number]
    return world


@pytest.mark.parametrize("tracking_hours", [1, 6])
@pytest.mark.parametrize("change", ["added", "removed"])
def test_a_changed_keyword_is_marked_and_makes_no_turning_point(change, tracking_hours):
    world = steady_crowd(0, 48, comments_a_post=40)
    steady_crowd(1, 48, comments_a_post=160, text="今天下雪", world=world)
    for row in world.comments[48 * 40 :]:
        row["text"] = "气死我了"
    few, both = (
        settings({"keywords": words}, tracking_hours=tracking_hours) for words in (["下雨"], ["下雨", "下雪"])
    )
    before, after = (few, both) if change == "added" else (both, few)
    site = world.site(0)
    old = follow(site, range(12, 36 * HOURS, 24), before)
    new = Topic("rain", after.topic("rain"), old.began_at, old.horizon, old.searches, old.posts)
    follow(site, range(36 * HOURS, 44 * HOURS, 24), after, new)
    assert verdicts(6 * HOURS, 43 * HOURS) == {"complete", Reason.SOURCES_CHANGED}
    build("data")
    assert load_turning_points().empty


def test_curated_comments_are_marked_and_endless_empty_pages_end_their_list():
    world = World()
    world.post(1, spread(25, 2, 50))
    world.post(2, [3])
    site = world.site(9000)
    site.faults.curated = {int(site.stream.post_ids[0])}
    site.faults.inject("empty-page", after=2)
    crawl(site, span=(LEAD_IN, 120))
    assert {(row["post_id"], row["curated"]) for row in comments()} == {
        (str(site.stream.post_ids[0]), True),
        (str(site.stream.post_ids[1]), False),
    }
    assert [(post["curated"], post["problem"]) for post in progress(POSTS)] == [(True, None), (False, None)]


def test_a_few_hidden_comments_do_not_spoil_a_quiet_day():
    world = World()
    for minute in spread(8, 0, 20 * HOURS):
        world.post(minute, spread(4, minute + 1, minute + 200))
    site = world.site(9000)
    site.faults.served = slice(1)
    crawl(site, span=(LEAD_IN, 24 * HOURS))
    assert verdicts(0, 24 * HOURS) == {"complete"}
    assert len(texts()) == 8


@pytest.mark.parametrize("hidden", [0, 0.2])
@pytest.mark.parametrize("how", ["followed", "backfilled"])
def test_with_a_random_fifth_hidden_or_none_nearly_all_bins_are_complete(hidden, how):
    site = steady_crowd(0, 24).site(9000)
    site.faults.hidden = hidden
    if how == "followed":
        follow(site, range(12, 34 * HOURS, 12))
    else:
        crawl(site, span=(LEAD_IN, 24 * HOURS))
    series = built_series().loc[5:104]
    assert (series.status == "complete").mean() >= 0.95
    assert series.seen_share.mean() == pytest.approx(1 - hidden, abs=hidden / 3)


@pytest.mark.parametrize("seed", range(6))
def test_whatever_a_server_withholds_at_random_no_gap_becomes_a_zero_or_a_turning_point(seed):
    chance = random.Random(seed)
    world = steady_crowd(seed, 30, chance.choice([0.5, 1]), chance.choice([80, 200]))
    site = world.site(0)
    site.faults.order = chance.choice(["newest", "newest", "oldest"])
    site.faults.at_random(chance.choice([0.1, 0.2, 0.35]), seed)
    site.faults.inject(
        chance.choice(["empty-list", "no-comments", "early-end", "gone"]), chance.randrange(400), 60
    )
    follow(
        site,
        range(12, 41 * HOURS, 12),
        settings({"accounts": [12345]} if seed % 3 == 2 else None, tracking_hours=6),
    )
    series = built_series()
    assert not false_zeros(world, series)
    assert load_turning_points().empty
    assert series.n.sum() > 0.8 * len(world.comments)


def test_every_stored_reason_has_a_kind_including_those_of_format_1():
    assert [kind_of(json.loads(json.dumps(reason))) for reason in Reason] == list(Reason)
    assert kind_of("a poll failed: HTTP 400") is Reason.POLL_FAILED
    assert kind_of("a search failed: its pages repeated") is Reason.SEARCH_FAILED
    assert kind_of("something else") is kind_of(None) is None


def fading_crowd(seed):
    """Threads of very different sizes, which swell and then fade over hours or days."""
    chance, world = random.Random(seed), World()
    for minute in spread(12, 0, 30 * HOURS):
        size = int(150 * chance.lognormvariate(-0.5, 1))
        delays = [min(chance.lognormvariate(4.3, 1.2), 60 * HOURS) for _ in range(size)]
        world.post(minute, sorted(minute + 1 + delay for delay in delays))
    return world


@pytest.mark.parametrize("order", ["newest", "oldest"])
def test_a_backfill_does_not_take_the_pauses_of_fading_threads_for_withholding(order):
    site = fading_crowd(0).site(9000)
    site.faults.hidden, site.faults.order = 0.2, order
    crawl(site, span=(LEAD_IN, 48 * HOURS))
    assert (built_series().status.loc[0:239] == "complete").mean() >= 0.95


def test_a_backfill_notices_fading_threads_that_all_lack_their_newest_quarter():
    world = World()
    for minute in (0, 20 * HOURS):
        world.post(minute, [minute + 1 + 600 * (step / 1000) ** 2 for step in range(1000)])
    site = world.site(9000)
    site.faults.served = slice(750)
    crawl(site, span=(LEAD_IN, 48 * HOURS))
    assert not false_zeros(world, built_series())
