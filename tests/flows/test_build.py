import json
import tempfile
import warnings
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sentiment
from flows.build import build
from tests.stores import at, comment, contents, deliver, fill, undo
from weibo_pulse import PulseError, load_comments, load_series
from weibo_pulse.core.ids import make_id
from weibo_pulse.core.settings import Settings
from weibo_pulse.schema import COMMENTS, COVERAGE, POSTS, SERIES
from weibo_pulse.series import ScorerChangeWarning
from weibo_pulse.store import NewBatch, Store, imports, pending, saved_progress

DAY = 1440


def topic_with(**options):
    return Settings.model_validate({"topics": {"t": options}})


def test_the_same_batch_again_changes_no_byte():
    batch = ([comment(1), comment(DAY, 1, likes=3)], [(0, 2 * DAY, "complete")])
    for source in ("crawl", "a.csv"):
        rows = batch if source == "crawl" else (batch[0], [(0, 30, "imported")])
        store = fill(*rows, source=source)
        before = contents()
        fill(*rows, source=source)
        assert contents() == before
        assert not pending(store, "t")


def test_a_new_sighting_changes_only_likes():
    fill([comment(1, likes=1)], now=5)
    fill([comment(1, likes=7, text="改过了")], now=20)
    fill([comment(1, likes=None)], now=30)
    row = load_comments().iloc[0]
    assert (row["likes"], row["first_seen_at"], row["text"]) == (7, at(5), comment(1)["text"])


def test_a_cycle_scores_only_what_is_new():
    fill([comment(day * DAY, day) for day in range(4)])
    deliver([comment(0), comment(5, 1)])
    [result] = build("data")
    assert (result.scored, result.added, result.comments) == (1, 1, 5)


def test_a_day_scored_in_slices_gives_each_comment_its_own_score(monkeypatch):
    monkeypatch.setattr("flows.day.ROWS_AT_ONCE", 2)
    texts = ["太好了", "气死我了", "转发微博", "几点开门", "好可怕", "加油", "真让人失望"]
    rows = [comment(minute, text=text) for minute, text in enumerate(texts)]
    fill(rows[1::3])
    fill(rows)
    columns = ["score", "rule_score"]
    assert load_comments()[columns].equals(sentiment.score(texts)[columns])


def test_the_coverage_log_records_only_changes():
    fill(cover=[(0, 120, "partial", "budget")], now=120)
    store = fill(cover=[(0, 120, "partial", "budget"), (24, 48, "complete")], now=132)
    log = store.read_file(COVERAGE, "t").to_pylist()
    assert [(row["start"], row["end"], row["known_at"]) for row in log] == [
        (at(0), at(120), at(120)),
        (at(24), at(48), at(132)),
    ]


def test_overlapping_files_store_a_comment_once_and_undo_restores_the_other_copy():
    fill([comment(1), comment(2, 1)], source="a.csv")
    fill([comment(2.5, 1, comment_id="b:1"), comment(3, 2, comment_id="b:2")], source="b.csv")
    assert list(load_comments()["source"]) == ["a.csv", "a.csv", "b.csv"]
    undo("a.csv")
    assert list(load_comments()["comment_id"]) == ["b:1", "b:2"]
    undo("b.csv")
    assert load_series().empty and load_comments().empty and not imports(Store("data"), "t")


@pytest.mark.parametrize(
    "other",
    [
        {"comment_id": make_id(at(1), 9)},
        {"comment_id": "b:1", "post_id": make_id(at(0), 9)},
        {"comment_id": "b:1", "author_key": "someone else"},
    ],
)
def test_alike_comments_that_can_be_told_apart_stay_apart(other):
    fill([comment(1)], source="a.csv")
    fill([comment(1, **other)], source="b.csv")
    assert len(load_comments()) == 2


def test_one_id_is_stored_once_across_midnight():
    fill([comment(1200, created_at=at(1199))], source="a.csv")
    fill([comment(1200)])
    assert len(load_comments()) == 1


def test_a_corrected_import_replaces_its_rows_on_every_day():
    fill([comment(-365 * DAY, comment_id="a:1")], source="a.csv")
    fill([comment(1, comment_id="a:1")], source="a.csv")
    assert list(load_series()["bin_start"]) == [at(0)]
    assert len(list(Path("data/comments").rglob("*.parquet"))) == 1


@settings(max_examples=15)
@given(st.data())
def test_order_and_grouping_of_batches_do_not_matter(data):
    crowd = [
        comment(number // 4 * 700, number, text="好", author_key=f"a{number % 2}") for number in range(12)
    ]
    picks = {
        name: data.draw(st.sets(st.sampled_from(range(12)))) for name in ("crawl", "a.csv", "b.csv", "c.csv")
    }
    batches = [
        (
            name,
            [
                crowd[i] | ({"comment_id": f"{name}:{i}"} if name in ("b.csv", "c.csv") else {})
                for i in picked
            ],
        )
        for name, picked in picks.items()
    ]
    with tempfile.TemporaryDirectory() as at_once, tempfile.TemporaryDirectory() as shuffled:
        for name, rows in batches:
            deliver(rows, source=name, data=at_once)
        build(at_once, now=at(0))
        for name, rows in data.draw(st.permutations(batches + batches[:2])):
            fill(rows, source=name, data=shuffled, now=0)
        pd.testing.assert_frame_equal(load_comments(data=at_once), load_comments(data=shuffled))
        pd.testing.assert_frame_equal(load_series(data=at_once), load_series(data=shuffled))
        stored = len(load_comments(data=at_once))
    assert max(map(len, picks.values())) <= stored <= len(set().union(*picks.values()))


def test_spawned_workers_give_the_same_files():
    for data, workers in (("one", 1), ("two", 2)):
        deliver([comment(number * 100, number) for number in range(50)], data=data)
        build(data, workers=workers, now=at(0))
    assert contents("one") == contents("two")


def test_a_changed_scorer_stops_the_build_until_rescored():
    fill([comment(1)])
    store, changed = deliver([comment(DAY, 1)]), topic_with(exclude=["加油"])
    deliver([comment(1)], topic="u")
    before = load_series("t")
    with pytest.raises(PulseError, match="build --rescore"):
        build("data", settings=changed)
    pd.testing.assert_frame_equal(load_series("t"), before)
    assert pending(store, "t") and not pending(store, "u")
    build("data", settings=changed, rescore=True)
    rows = load_comments("t")
    assert rows["skipped"][0] == "excluded" and pd.isna(rows["score"][0])
    assert (
        set(rows["scorer_version"])
        == {store.record("t").built.scorer_version}
        != {before["scorer_version"][0]}
    )


def test_retention_erases_text_and_authors_and_keeps_scores_and_series():
    store = fill([comment(1), comment(2, 1), comment(10 * DAY, 2)], now=10 * DAY)
    fill([comment(1, comment_id="b:1")], source="b.csv")
    with NewBatch(store, "t") as batch:
        batch.add(POSTS, [{"post_id": "1", "created_at": at(0), "text": "帖子的原文"}])
    series, scores = load_series(), load_comments()["score"]
    build("data", settings=topic_with(retention_days=5), now=at(10 * DAY))

    rows = load_comments()
    assert list(rows["text"].isna()) == list(rows["author_key"].isna()) == [True, True, False]
    assert pd.read_parquet("data/overlaps")["text"].isna().all()
    assert pd.read_parquet("data/posts")["text"].isna().all()
    pd.testing.assert_series_equal(rows["score"], scores)
    pd.testing.assert_frame_equal(load_series(), series)

    deliver([comment(1), comment(30, 3)])
    build("data", settings=topic_with(retention_days=5, exclude=["加油"]), rescore=True, now=at(10 * DAY))
    with pytest.warns(ScorerChangeWarning, match="from 2024-03-04 12:24"):
        pd.testing.assert_series_equal(load_series().iloc[0], series.iloc[0])
    with warnings.catch_warnings(action="error"):
        assert list(load_comments(until=at(12))["score"]) == list(scores[:2])
        assert load_comments(since=at(12), until=at(DAY))["text"].isna().all()


def test_progress_is_the_same_before_and_after_a_build():
    store = deliver()
    for announced in (1, 2):
        with NewBatch(store, "t") as batch:
            batch.add(POSTS, [{"post_id": "1", "created_at": at(0), "announced": announced}])
    waiting = saved_progress(store, POSTS, "t")
    build("data")
    assert saved_progress(store, POSTS, "t").equals(waiting)
    assert waiting["announced"].to_pylist() == [2]
    assert len(saved_progress(store, POSTS, "t", since=at(1))) == 0


def test_a_failed_writer_delivers_nothing():
    store = deliver()
    with pytest.raises(ValueError, match="implausible"), NewBatch(store, "t") as batch:
        batch.add(COMMENTS, [comment(1)])
        batch.add(COMMENTS, [comment(1, created_at=at(0).replace(year=1970))])
    assert list(contents()) == ["store.json"]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-20], lambda data: data[:40] + b"\xff" * 9 + data[49:]]
)
@pytest.mark.parametrize("table", [COMMENTS, SERIES, COVERAGE])
def test_a_damaged_file_is_named_and_left_alone(table, damage):
    store = fill([comment(1)], [(0, 12, "complete")])
    path = store.path(table, "t", at(0).date())
    path.write_bytes(damage(path.read_bytes()))
    deliver([comment(2, 1)])
    before = contents()
    with pytest.raises(PulseError, match=f"{path.name} is damaged"):
        build("data")
    assert contents() == before


def test_the_series_is_derived_again():
    store = fill([comment(1), comment(DAY, 1)], [(0, 60, "complete")])
    before = contents()
    store.path(SERIES, "t").unlink()
    with pytest.raises(PulseError, match="weibo-pulse build"):
        load_series()
    build("data")
    assert contents() == before


def test_a_vanished_day_is_never_read_as_quiet():
    store = fill([comment(1), comment(DAY, 1)], [(0, 2 * DAY, "complete")])
    store.path(COMMENTS, "t", at(0).date()).unlink()
    for read in (load_comments, lambda: load_series(freq="1h")):
        with pytest.raises(PulseError, match="is missing"):
            read()
    build("data", rebuild=True)
    fill(cover=[(0, 2 * DAY, "complete")])
    series = load_series(since=at(0))
    assert set(series["status"][:100]) == {"missing"} and set(series["status"][100:]) == {"complete"}


def test_a_store_can_be_moved_with_rows_waiting_in_its_inbox():
    fill([comment(1)])
    deliver([comment(2, 1)], source="a.csv")
    moved = Path("data").rename("新 的 [place]")
    assert load_series(data=moved)["n"].sum() == 1
    build(moved)
    assert load_series(data=moved, where="true")["n"].sum() == 2


def test_a_newer_format_is_refused_untouched():
    store = deliver([comment(1)])
    (store.root / "store.json").write_text(json.dumps({"format_version": 99}))
    before = contents()
    for action in (build, load_series, lambda: store.admit("t")):
        with pytest.raises(PulseError, match="Upgrade"):
            action()
    assert contents() == before


def test_another_key_or_origin_is_refused(monkeypatch):
    store = Store("data")
    store.admit("t", "replay")
    with pytest.raises(PulseError, match="was crawled from a replay"):
        store.admit("t", "weibo")
    monkeypatch.setenv("WEIBO_PULSE_HOME", "elsewhere")
    with pytest.raises(PulseError, match="another hashing key"):
        store.admit("t")
    store.adopt_key()
    assert store.admit("t").fingerprint == store.catalog().key_fingerprint
