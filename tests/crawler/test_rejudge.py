"""`withheld-format-1` holds the progress and coverage that the first release stored from misbehaving replays.

Each topic met one fault. Minutes count from `world.START`, and the tracking period was two hours.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crawler.rejudge import rejudged
from tests.crawler.world import World, at, crawl, progress, settings, spread, verdicts
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import BIN
from weibo_pulse.schema import COVERAGE, POSTS
from weibo_pulse.schema.reasons import Reason
from weibo_pulse.store import Store

OLD = Path(__file__).with_name("withheld-format-1")


def by_minute(rows):
    return {
        (row["start"] + step * BIN - at(0)).total_seconds() // 60: row
        for row in rows.to_pylist()
        for step in range((row["end"] - row["start"]) // BIN)
    }


def before_and_after(topic):
    before = by_minute(Store(OLD).read_file(COVERAGE, topic))
    return before, before | by_minute(rejudged(Store(OLD), topic))


@pytest.mark.parametrize(
    ("topic", "start", "end", "reason", "lacking"),
    [
        ("newest", 0, 804, Reason.WITHHELD, 2700),
        ("oldest", 96, 900, Reason.WITHHELD, None),
        ("none", 0, 900, Reason.WITHHELD, None),
        ("emptied", 60, 288, Reason.POLL_FAILED, None),
        ("gone", 96, 228, Reason.MAYBE_DELETED, 0),
        ("timeline", 0, 2400, Reason.SEARCH_FAILED, 0),
    ],
)
def test_what_was_wrongly_complete_becomes_partial(topic, start, end, reason, lacking):
    before, after = before_and_after(topic)
    assert {before[minute]["status"] for minute in range(start, end, 12)} == {"complete"}
    assert {(after[minute]["status"], after[minute]["reason"]) for minute in range(start, end, 12)} == {
        ("partial", reason)
    }
    assert lacking is None or sum(row["lacking"] or 0 for row in after.values()) == lacking
    assert all(
        after[minute]["status"] == "partial" for minute, row in before.items() if row["status"] == "partial"
    )
    assert all(after[minute]["live"] == row["live"] for minute, row in before.items())


@pytest.mark.parametrize(("topic", "lacking"), [("healthy", 0), ("hidden", 80)])
def test_a_store_that_lacks_little_keeps_its_statuses(topic, lacking):
    """The one thread stops dead at minute 300. If it lacks comments, they may lie after that."""
    before, after = before_and_after(topic)
    changed = [minute for minute, row in before.items() if after[minute]["status"] != row["status"]]
    assert all(lacking and 288 <= minute < 600 for minute in changed)
    assert sum(row["lacking"] for row in after.values()) == pytest.approx(lacking, rel=0.2)
    assert {(row["source"], row["known_at"]) for row in after.values()} == {("crawl", None)}


def test_an_added_keyword_is_marked():
    before, after = before_and_after("keywords")
    marked = [minute for minute, row in after.items() if row["reason"] == Reason.SOURCES_CHANGED]
    assert len(marked) == 10
    assert {before[minute]["reason"] for minute in marked} == {Reason.UNSEARCHED}


def test_it_agrees_with_a_crawl_of_today():
    world = World()
    world.post(1, spread(600, 2, 300))
    site = world.site(9000)
    site.faults.served = slice(-100, None)
    crawl(site, span=(-240, 600))
    assert Reason.WITHHELD in verdicts(0, 600)
    assert not len(rejudged(Store("data"), "rain"))
    assert not len(rejudged(Store("data"), "no-such-topic"))


@pytest.mark.parametrize("topic", ["newest", "emptied", "gone", "timeline"])
def test_a_crawl_goes_on_from_such_a_store_and_closes_its_gaps(topic):
    shutil.copytree(OLD, "data")
    Store("data").adopt_key()
    world, config = World(), Settings(crawl=settings().crawl)
    config.topics[topic] = settings({"accounts": [12345]} if topic == "timeline" else None).topic("rain")
    if topic == "timeline":
        for minute in spread(100, 0, 3000):
            world.post(minute, spread(10, minute + 1, minute + 5), author_id=12345)
    else:
        world.post(1, spread(3000, 2, 900) if topic == "newest" else spread(400, 2, 300))
    assert crawl(world.site(9000), config, (-120, 3000), topics=[topic]).error is None
    assert sum(post["collected"] for post in progress(POSTS, topic)) == len(world.comments)
    assert verdicts(0, 3000, topic) == {"complete"}


def test_it_needs_no_scrapy():
    program = "import sys, crawler.rejudge; sys.exit('scrapy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
