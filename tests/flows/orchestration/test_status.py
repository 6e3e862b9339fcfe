import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from flows.status import topic_status
from tests.stores import at, comment, deliver, fill
from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import CrawlSettings, TopicSettings, load_settings
from weibo_pulse.schema import POSTS
from weibo_pulse.store import NewBatch, Store


@pytest.fixture
def clock(monkeypatch):
    return lambda minutes: monkeypatch.setattr(times, "now", lambda: at(minutes))


def cycle(minute, error=None):
    store = fill(
        [comment(minute - 5)], [(minute - 12, minute, "partial" if error else "complete")], minute, live=True
    )
    store.note_crawl("t", at(minute), error, live=True)
    return store


def test_it_counts_bins_threads_and_the_inbox_and_names_gaps(pulse):
    store = deliver()
    with NewBatch(store, "t") as batch:
        batch.add(POSTS, [{"post_id": "1", "created_at": at(0), "announced": 8, "collected": 2}])
    cover = [(0, 24, "complete"), (24, 36, "partial", "the budget ran out"), (60, 72, "complete")]
    fill([comment(1), comment(25, 1)], cover)
    deliver([comment(61, 2)])

    [found] = json.loads(pulse("status", "--json"))
    assert found["comments"] == 2
    assert (found["start"], found["end"]) == (at(0).isoformat(), at(72).isoformat())
    assert found["bins"] == {"complete": 3, "missing": 2, "partial": 1}
    assert [(gap["status"], gap["reason"]) for gap in found["gaps"]] == [
        ("partial", "the budget ran out"),
        ("missing", None),
    ]
    assert (found["collected"], found["announced"], found["inbox_comments"]) == (2, 8, 1)
    assert not found["stale"]  # a backfill is old by design
    shown = pulse("status")
    assert "2024-03-04 12:24 to 2024-03-04 12:36 partial: the budget ran out" in shown
    assert "2 of 8 announced comments (25.0%)" in shown


def test_neither_a_count_that_fell_nor_another_post_s_surplus_hides_a_shortfall():
    store, post = deliver(), {"created_at": at(0), "announced": 0}
    with NewBatch(store, "t") as batch:
        emptied = post | {"post_id": "1", "collected": 0, "counts": "[[100,20],[200,60]]"}
        batch.add(POSTS, [emptied, post | {"post_id": "2", "collected": 40, "counts": "[]"}])
    found = topic_status(fill([comment(1)]), "t")
    assert (found.collected, found.announced) == (40, 100)


def test_a_live_topic_goes_stale_when_no_run_comes(pulse, clock):
    cycle(12)
    clock(48)
    assert "up to date at 2024-03-04 12:12" in pulse("status")
    clock(49)
    with pytest.raises(PulseError, match=r"Stale.* for t"):
        pulse("status")
    assert "STALE" not in pulse("status", "--stale-after", "1h")


def test_failing_runs_do_not_keep_it_fresh(clock):
    cycle(12)
    store = cycle(60, "The cookie has expired.")
    clock(61)
    found = topic_status(store, "t")
    assert (found.stale, found.fresh_at, found.last_error) == (True, at(12), "The cookie has expired.")


def test_crawls_that_are_not_built_do_not_keep_it_fresh(clock):
    cycle(12).note_crawl("t", at(60), None, live=True)
    clock(61)
    assert topic_status(Store(), "t").stale


def test_a_topic_that_never_got_going_is_stale():
    deliver().note_crawl("t", times.now(), "There is no cookie.", live=False)
    assert topic_status(Store(), "t").stale


@pytest.mark.parametrize("error", ["There is no cookie.", None])
def test_an_imported_topic_goes_stale_once_followed_in_vain(error):
    store = fill([comment(1)], source="a.csv")
    store.note_crawl("t", times.now(), error, live=False)
    assert not topic_status(store, "t").stale
    store.note_crawl("t", times.now(), error, live=True)  # without an error, it was never built
    assert topic_status(store, "t").stale


def test_a_backfill_does_not_keep_it_fresh(clock):
    cycle(12)
    store = cycle(60, "Another crawl holds the account.")
    store.note_crawl("t", at(61), None, live=False)
    clock(62)
    assert topic_status(store, "t").stale


def test_a_monitor_gets_json_and_a_failing_exit_status():
    cycle(12)
    done = subprocess.run([sys.executable, "-m", "flows", "status", "--json"], capture_output=True)
    assert (done.returncode, json.loads(done.stdout)[0]["stale"]) == (1, True)


def test_without_a_store_it_says_so(pulse):
    with pytest.raises(PulseError, match="no store"):
        pulse("status")


def test_a_topic_of_the_settings_that_never_reached_the_store_is_listed_and_stale(pulse):
    Path("weibo-pulse.toml").write_text('[topics.rain]\nkeywords = ["rain"]\n[topics.files]\n')
    for listed in (["rain"], ["t", "rain"]):
        result = CliRunner().invoke(app, ["status", "--json"])
        assert [each["topic"] for each in json.loads(result.stdout)] == listed
        assert "for rain" in result.exception.cause
        fill([comment(1)])
    assert "no crawl of it has reached" in CliRunner().invoke(app, ["status", "--topic", "rain"]).stdout
    assert "rain" not in pulse("status", "--topic", "t")


def test_it_gives_the_share_of_curated_comments(pulse):
    fill([comment(1, number, curated=number == 0) for number in range(4)])
    assert "Curated: 25.0% of the comments" in pulse("status")
    assert json.loads(pulse("status", "--json"))[0]["curated_share"] == 0.25


def test_init_writes_a_valid_file_and_never_overwrites(pulse):
    pulse("init")
    assert load_settings().crawled_topics() == ["covid"]
    Path("weibo-pulse.toml").write_text("# mine")
    with pytest.raises(PulseError, match="exists already"):
        pulse("init")
    assert Path("weibo-pulse.toml").read_text() == "# mine"


def test_every_example_of_init_is_valid_and_crawl_values_are_the_defaults(pulse):
    pulse("init")
    path = Path("weibo-pulse.toml")
    path.write_text(re.sub(r"(?m)^# (?=\w+ = )", "", path.read_text("utf-8")), "utf-8")
    settings = load_settings()
    assert settings.crawl.run_seconds == CrawlSettings().run_seconds
    assert settings.crawl.model_dump() | {"time_limit_minutes": None} == CrawlSettings().model_dump()
    assert settings.topics["covid"].model_fields_set == set(TopicSettings.model_fields)
