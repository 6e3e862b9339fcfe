import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.crowds import DAY, at, crowd, keep, step
from weibo_pulse import explain, load_turning_points
from weibo_pulse.analysis import update_turning_points
from weibo_pulse.analysis.crowd import Crowd
from weibo_pulse.analysis.ranking import ranked
from weibo_pulse.selection import StoredComments
from weibo_pulse.store import Store

LENGTH, TURN = 3 * DAY, 2 * DAY + 40
STEADY = np.full(LENGTH, 40)
FALL = step(LENGTH, TURN, 0.2, -0.2)


def found(rows, cover=None, **options):
    store = keep(rows, cover, **options)
    return load_turning_points(data=store.root)


def test_a_shift_is_found_once_where_it_began():
    [point] = found(crowd(STEADY, FALL)).itertuples()
    assert (point.kind, point.bin_start, point.strict, point.cause) == ("mood", at(TURN), True, "tone")
    assert point.detected_at <= at(TURN + 3)
    assert (point.before, point.after) == pytest.approx((0.2, -0.2), abs=0.15)


def test_a_sparse_topic_needs_longer():
    [point] = found(crowd(np.full(LENGTH, 2), step(LENGTH, TURN, 0.3, -0.3))).itertuples()
    assert at(TURN - 5) <= point.bin_start <= at(TURN) and at(TURN + 3) < point.detected_at <= at(TURN + 10)


def test_a_few_extreme_comments_are_no_shift():
    counts, mood = STEADY.copy(), np.zeros(LENGTH)
    counts[TURN], mood[TURN] = 3, -1
    assert found(crowd(counts, mood)).empty


def test_chance_raises_under_one_alarm_a_week():
    rows = crowd(np.full(70 * DAY, 12))
    assert len(found(rows.assign(score=np.random.default_rng(0).uniform(-1, 1, len(rows))))) <= 10


def test_a_surge_is_found_once():
    [point] = found(crowd(step(LENGTH, TURN, 20, 200))).itertuples()
    assert (point.kind, point.bin_start, point.detected_at) == ("heat", at(TURN), at(TURN + 1))
    assert (point.before, point.after) == pytest.approx((20, 200))


def test_the_daily_rhythm_is_no_turning_point():
    daytime = np.arange(7 * DAY) % DAY >= 40
    points = found(crowd(np.where(daytime, 120, 12), np.where(daytime, 0.15, -0.15)))
    assert not (points["kind"] == "heat").any()
    assert not (points["bin_start"] >= at(3 * DAY)).any()


def threads_with_moods(shift):
    """Three threads at a time, a new one every two hours, each with a mood of its own."""
    random, rows = np.random.default_rng(1), crowd(STEADY, step(LENGTH, TURN + 5, 0, shift))
    thread = rows["bin"] // 10 + random.integers(3, size=len(rows))
    return rows.assign(post_id=thread.astype(str), score=rows["score"] + random.normal(0, 0.3, 50)[thread])


def test_threads_of_different_moods_come_and_go_without_passing_the_strict_test():
    points = found(threads_with_moods(0))
    assert not points.loc[points["bin_start"] >= at(DAY), "strict"].any()


def with_an_angry_post():
    """Among threads that differ a lot, a new post draws most of the comments for four hours."""
    counts = step(LENGTH, TURN, 0, 80) - step(LENGTH, TURN + 20, 0, 80)
    angry = crowd(counts, -0.9, post_id="angry", text="门票涨价")
    return pd.concat([threads_with_moods(0), angry], ignore_index=True)


def test_a_large_move_that_a_new_post_made_is_found_and_named():
    points = found(with_an_angry_post()).query("kind == 'mood'")
    [point] = points[(points["bin_start"] - at(TURN)).abs() <= at(10) - at(0)].itertuples()
    assert (point.bin_start, point.cause, point.strict) == (at(TURN), "new_posts", False)
    assert point.after - point.before < -0.5 and point.detected_at <= at(TURN + 15)


def test_a_thread_that_escapes_a_failing_crawl_is_no_large_move():
    points = found(with_an_angry_post(), [(0, LENGTH, "partial")])
    assert points["strict"].all() and at(TURN) not in set(points["bin_start"])


def test_a_selection_has_the_turning_points_of_its_own_comments():
    rows = pd.concat([crowd(STEADY, FALL, text="口罩"), crowd(STEADY, -FALL, seed=1)], ignore_index=True)
    assert found(rows).empty
    alone = found(rows[rows["text"] == "口罩"], data="alone")
    assert len(alone) == 1
    pd.testing.assert_frame_equal(load_turning_points(mentions="口罩"), alone)


def test_a_change_of_tone_is_found_among_threads_of_different_moods():
    assert at(TURN + 5) in set(found(threads_with_moods(0.5))["bin_start"])


@pytest.mark.parametrize(
    "column, first, second",
    [("source", "crawl", "a.csv"), ("source", "a.csv", "crawl"), ("source", "a.csv", "b.csv")],
)
def test_a_change_of_source_is_no_turning_point(column, first, second):
    rows = crowd(step(LENGTH, TURN, 20, 200), FALL)
    assert found(rows.assign(**{column: np.where(rows["bin"] < TURN, first, second)})).empty


def test_a_further_file_is_no_turning_point():
    more = crowd(step(LENGTH, TURN, 0, 200), -0.6, source="b.csv")
    assert found(pd.concat([crowd(STEADY, source="a.csv"), more], ignore_index=True)).empty


def test_files_of_one_post_each_are_one_source():
    rows = crowd(step(LENGTH, TURN, 20, 200), FALL)
    rows["post_id"] = (rows["bin"] // 4).astype(str) + rows["post_id"]
    joined = found(rows.assign(source="all.csv"), data="joined")
    assert set(joined["kind"]) == {"mood", "heat"}
    pd.testing.assert_frame_equal(found(rows.assign(source=rows["post_id"] + ".csv")), joined)
    assert explain(data="data", since=at(TURN), until=at(TURN + 10)).unlike == []


@pytest.mark.parametrize("first, post_id", [("crawl", "1"), ("a.csv", None)])
def test_a_file_of_one_post_is_another_source_than_a_crawl_or_unknown_threads(first, post_id):
    rows = crowd(step(LENGTH, TURN, 20, 200), FALL, post_id=post_id)
    assert found(rows.assign(source=np.where(rows["bin"] < TURN, first, "b.csv"))).empty


def test_a_change_of_scorer_is_no_turning_point():
    rows = crowd(STEADY, FALL)
    assert found(rows.assign(scorer_version=np.where(rows["bin"] < TURN, "v1", "v2"))).empty


def test_a_change_of_coverage_is_no_turning_point():
    cover = [(0, TURN - 60, "complete"), (TURN - 60, TURN, "partial"), (TURN, LENGTH, "complete")]
    partial = (np.arange(LENGTH) >= TURN - 60) & (np.arange(LENGTH) < TURN)
    assert found(crowd(np.where(partial, 10, 100), np.where(partial, -0.5, 0.2)), cover).empty


def test_the_end_of_a_gap_is_no_surge():
    counts = STEADY.copy()
    counts[TURN - 100 : TURN] = 0
    assert found(crowd(counts), [(0, TURN - 100, "complete"), (TURN, LENGTH, "complete")]).empty


def test_a_surge_that_overwhelms_the_crawl_is_still_found():
    points = found(crowd(step(LENGTH, TURN, 20, 200)), [(0, TURN, "complete"), (TURN, LENGTH, "partial")])
    assert points["kind"].tolist() == ["heat"]


def test_comments_without_threads_or_scores():
    assert found(crowd(STEADY, FALL, post_id=None))["bin_start"].tolist() == [at(TURN)]
    assert found(crowd(STEADY).assign(score=np.nan), data="unscored").empty


@settings(max_examples=8)
@given(seed=st.integers(0, 999), cuts=st.lists(st.integers(1, LENGTH), min_size=1, max_size=3))
def test_each_cycle_finds_what_the_whole_history_finds_by_then(seed, cuts):
    random = np.random.default_rng(seed)
    counts = np.repeat(random.choice([1, 10, 10, 10, 10, 90], LENGTH // 10), 10)
    rows = crowd(counts, np.repeat(random.choice([-0.4, 0.4], LENGTH // 30), 30), seed)
    rows["post_id"] = (rows["bin"] // 30 * random.integers(2)).astype(str) + rows["post_id"]
    rows["source"] = np.where(rows["bin"] < random.integers(DAY), "a.csv", "crawl")
    for folder in ("whole", "cycles"):
        shutil.rmtree(folder, ignore_errors=True)
    whole, done = found(rows, data="whole"), 0
    assert len(whole)
    for cut in [*sorted(cuts), LENGTH]:
        so_far = found(rows[rows["bin"] < cut], data="cycles", since=at(done))
        pd.testing.assert_frame_equal(so_far, whole[whole["detected_at"] <= at(cut)])
        done = cut


def test_a_cycle_reads_two_days(monkeypatch):
    store, days, read = keep(crowd(np.full(9 * DAY, 2))), [], Store.read_file

    def watched(self, table, topic, day=None, columns=None):
        days.append(day)
        return read(self, table, topic, day, columns)

    monkeypatch.setattr(Store, "read_file", watched)
    update_turning_points(store, "t", at(8 * DAY))
    assert list(filter(None, days)) == [at(7 * DAY).date(), at(8 * DAY).date()]


def test_a_revision_withdraws_a_turning_point():
    assert len(found(crowd(STEADY, FALL))) == 1
    assert found(crowd(STEADY), since=at(2 * DAY)).empty


def largest(store, since=None, until=None):
    whole = Crowd(StoredComments.of(store, "t"), since=since, until=until)
    return whole, ranked(whole)


def test_the_larger_move_ranks_first_however_many_comments_the_smaller_has():
    counts = step(LENGTH, DAY + 60, 100, 25)
    store = keep(crowd(counts, step(LENGTH, DAY, 0, 0.5) + step(LENGTH, TURN, 0, -0.7)))
    _, points = largest(store)
    assert [(point.name, point.start) for point in points] == [("M1", at(TURN)), ("M2", at(DAY))]
    assert (points[0].baseline_start, points[0].end) == (at(TURN - 15), at(TURN + 15))
    assert points[0].change == pytest.approx(-0.7, abs=0.01)
    assert [point.start for point in largest(store, until=at(TURN))[1]] == [at(DAY)]


def test_a_move_that_did_not_last_ranks_after_one_that_did():
    mood = step(LENGTH, DAY, 0, 0.3)
    mood[TURN] = -0.9
    _, points = largest(keep(crowd(STEADY, mood, spread=0.3)))
    assert [point.start for point in points[:2]] == [at(DAY), at(TURN)]
    assert points[1].change < -1 and (points[0].caveat, points[1].caveat) == (None, "did_not_last")


def test_bins_of_another_coverage_do_not_add_to_a_points_size():
    partial = np.arange(LENGTH) >= TURN + 8
    store = keep(
        crowd(STEADY, np.where(partial, -0.9, FALL)),
        [(0, TURN + 8, "complete"), (TURN + 8, LENGTH, "partial")],
    )
    [point] = largest(store)[1]
    assert (point.end, point.change) == (at(TURN + 8), pytest.approx(-0.4, abs=0.01))


@settings(max_examples=6)
@given(seed=st.integers(0, 999))
def test_a_point_has_one_size_and_one_cause_in_the_list_and_when_explained(seed):
    random, length = np.random.default_rng(seed), 2 * DAY
    counts = np.repeat(random.choice([2, 15, 15, 15, 120], length // 10), 10)
    rows = crowd(counts, np.repeat(random.choice([-0.5, 0, 0.5], length // 20), 20), seed)
    rows["post_id"] = (rows["bin"] // 25).astype(str) + rows["post_id"]
    cover = [
        (start, start + 8, random.choice(["complete", "partial"], p=[0.8, 0.2]))
        for start in range(0, length, 8)
    ]
    shutil.rmtree("data", ignore_errors=True)
    whole, points = largest(keep(rows, cover))
    assert points
    for point in points:
        why = point.explain(whole)
        assert (why.before.value, why.after.value, why.change) == pytest.approx(
            (point.before, point.after, point.change)
        )
        assert (why.before.n, why.after.n, why.cause) == (point.n_before, point.n, point.cause)
