"""`score_stderr`, `score_noise` and `score_smoothed`."""

import numpy as np
import pandas as pd
import pytest

from flows.build import build
from tests.crowds import DAY, at, crowd, keep
from tests.stores import comment, contents, deliver, fill
from weibo_pulse import load_regions, load_series
from weibo_pulse.selection import stored
from weibo_pulse.series import moments


def passing_threads(days, seed=0, per_bin=20):
    """Threads that come and go, each with its own lean. The true mood is 0."""
    random = np.random.default_rng(seed)
    rows = crowd(np.full(days * DAY, per_bin), seed=seed)
    thread = (rows["bin"] // 10 + random.geometric(0.4, len(rows))).to_numpy()
    score = random.normal(0, 0.35, thread.max() + 1)[thread] + random.normal(0, 0.55, len(rows))
    return rows.assign(post_id=thread.astype(str), score=score, region="湖北")


def test_the_true_mood_lies_within_the_limits_at_every_length():
    keep(passing_threads(40, per_bin=8))
    for freq in ("12min", "1h", "1d"):
        series = load_series(freq=freq)
        assert 0.92 <= (series["score_mean"].abs() <= 1.96 * series["score_stderr"]).mean() <= 1
        assert (series["score_stderr"] >= series["score_noise"]).all()
        assert series["score_stderr"].mean() < 1.6 * series["score_mean"].std()
    assert (series["score_mean"].abs() <= 1.96 * series["score_noise"]).mean() < 0.6


def test_a_move_of_the_mood_is_not_taken_for_a_difference_between_threads():
    rows = passing_threads(4)
    keep(rows)
    keep(rows.assign(score=rows["score"] + np.where(rows["bin"] < 2.5 * DAY, 0.6, -0.6)), data="moved")
    calm, moved = (load_series(data=data, freq="1h")["score_stderr"][-24:] for data in ("data", "moved"))
    assert (moved / calm).between(0.95, 1.15).all()
    last_hour = load_regions(data="moved", period="all", since=at(4 * DAY - 5)).query("region == '湖北'")
    assert last_hour["score_stderr"].item() == pytest.approx(moved.iloc[-1])


def test_the_limits_hold_where_the_threads_are_unknown():
    random = np.random.default_rng(0)
    rows = crowd(np.full(40 * DAY, 4), post_id=None)
    thread = (rows["bin"] // 20 + random.geometric(0.6, len(rows))).to_numpy()
    keep(
        rows.assign(score=random.normal(0, 0.45, thread.max() + 1)[thread] + random.normal(0, 0.5, len(rows)))
    )
    for freq in ("12min", "1h", "1d"):
        series = load_series(freq=freq)
        assert (series["score_mean"].abs() <= 1.96 * series["score_stderr"]).mean() >= 0.92
        assert series["score_stderr"].mean() < 1.8 * series["score_mean"].std()


def test_the_noise_is_sound_for_two_comments():
    rows = crowd(np.full(10 * DAY, 2))
    keep(rows.assign(score=np.random.default_rng(0).choice([-0.9, 0, 0.9], len(rows))))
    series = load_series()
    assert 0.93 <= (series["score_mean"].abs() <= 1.96 * series["score_noise"]).mean() <= 1


def test_independent_comments_have_the_textbook_error():
    rows = crowd(np.full(DAY, 50))
    keep(rows.assign(post_id=rows.index.astype(str)))
    assert load_regions(period="all")["score_stderr"].iloc[-1] == pytest.approx(rows["score"].sem(), rel=0.02)


def test_one_thread_says_little_of_other_threads():
    keep(crowd(np.full(DAY, 50), post_id="1"))
    whole = load_regions(period="all").iloc[-1]
    assert whole["score_noise"] < 0.01 and whole["score_stderr"] > 0.25


def test_running_moments_equal_a_direct_analysis_of_variance():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {name: random.integers(size, size=400) for name, size in (("g", 2), ("t", 6), ("p", 12))}
    )
    rows["y"] = random.normal(size=400)
    y = rows["y"].to_numpy()[None]
    group, thread, period = (rows[name].to_numpy() for name in "gtp")
    cells = moments.Cells(group, thread, period, period + 3, np.ones(400, int), y, y**2)
    place = moments.Places(np.array([1]), np.array([7]))
    found = moments.moments(cells, place)
    window = rows.query("g == 1 and 5 <= p <= 7")
    threads = window.groupby("t")["y"]
    expected = (
        len(window),
        threads.ngroups,
        ((threads.size() / len(window)) ** 2).sum(),
        ((window["y"] - window["y"].mean()) ** 2).sum(),
        ((window["y"] - threads.transform("mean")) ** 2).sum(),
    )
    assert [value.item() for value in found] == pytest.approx(expected, rel=1e-4)

    pooled = moments.pooled_by_period(cells, period, place)
    of_thread, of_period = (window.groupby(keys)["y"].transform("mean") for keys in (["p", "t"], "p"))
    assert pooled.within.item() == pytest.approx(((window["y"] - of_thread) ** 2).sum(), rel=1e-4)
    assert pooled.between.item() == pytest.approx(((of_thread - of_period) ** 2).sum(), rel=1e-4)
    assert pooled.between_freedom.item() == window.groupby(["p", "t"]).ngroups - 3


@pytest.mark.parametrize("freq", ["12min", "1h", "1d"])
def test_no_figure_depends_on_since_until_or_the_size_of_the_parts(freq, monkeypatch):
    keep(passing_threads(8, per_bin=4))
    whole = load_series(freq=freq, smoothed=True).set_index("bin_start")
    monkeypatch.setattr(stored, "ROWS_A_PART", 500)
    part = load_series(
        freq=freq, smoothed=True, where="true", since=at(5 * DAY), until=at(7 * DAY)
    ).set_index("bin_start")
    pd.testing.assert_frame_equal(part, whole.loc[part.index])


def test_a_cut_day_leaves_the_errors_of_the_next_days_alone():
    keep(passing_threads(6, per_bin=4))
    days = load_series(freq="1d").set_index("bin_start")["score_stderr"]
    cut = (
        load_regions(since=at(2 * DAY + 7))
        .query("region == '湖北'")
        .set_index("period_start")["score_stderr"]
    )
    assert list(cut[1:]) == pytest.approx(list(days[cut.index[1:]]))


def test_a_late_comment_revises_the_errors_of_the_following_days_as_a_rebuild_would():
    rows = [
        comment(number * 90 + extra, 3 * number + extra, post_id=str(number % 5))
        for number in range(90)
        for extra in range(3)
    ]
    fill(rows[1:], now=0)
    fill(rows[:1], now=0)
    deliver(rows, data="at-once")
    build("at-once", now=at(0).replace(hour=4))
    series = [
        {name: file for name, file in contents(data).items() if name.startswith("series")}
        for data in ("data", "at-once")
    ]
    assert series[0] == series[1]


def test_the_smoothed_mood_is_nearer_the_truth_and_knows_no_future():
    random = np.random.default_rng(0)
    counts, truth = random.poisson(4, 6 * DAY), 0.5 * np.sin(np.arange(6 * DAY) / 30)
    counts[0] = counts[-1] = 1
    rows = crowd(counts)
    rows["score"] = truth[rows["bin"]] + random.normal(0, 0.7, len(rows))
    keep(rows)
    series = load_series(smoothed=True)
    assert (series["score_smoothed"] - truth).std() < 0.6 * (series["score_mean"] - truth).std()
    assert series["score_smoothed"].isna().equals(series["score_mean"].isna())
    keep(rows.assign(score=rows["score"].where(rows["bin"] < 300, 1)), data="other")
    assert load_series(data="other", smoothed=True)[:300].equals(series[:300])
