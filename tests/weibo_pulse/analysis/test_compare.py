import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests
from typer.testing import CliRunner

from flows.cli.app import app
from tests.crowds import DAY, at, crowd, keep
from weibo_pulse import PulseError, compare, explain, load_series
from weibo_pulse.analysis import inference


def threaded(threads=120, size=6000, seed=0, lean=0.3):
    """Two days of comments in threads of unequal size, each with a lean of its own."""
    random = np.random.default_rng(seed)
    rows = crowd(np.full(2 * DAY, size // (2 * DAY)), seed=seed)
    weights = random.lognormal(0, 0.7, threads)
    thread = random.choice(threads, len(rows), p=weights / weights.sum())
    score = rows["score"] + random.normal(0, lean, threads)[thread]
    return rows.assign(post_id=thread.astype(str), score=score.astype("float32"), thread=thread)


def sums_of(rows, stratum=None):
    strata = rows[stratum].to_numpy() if stratum else np.zeros(len(rows), int)
    scores = rows["score"].to_numpy(float)
    return inference.Sums(rows["thread"].to_numpy(), strata, np.ones(len(rows)), scores, scores**2)


@pytest.mark.parametrize("control", [None, "likes"])
def test_it_agrees_with_a_clustered_regression(control):
    rows = threaded()
    rows = rows.assign(kind=np.where(rows["thread"] % 2, "reply", "comment"), likes=rows.index % 3)
    keep(rows)
    fit = smf.ols("score ~ kind" + " + C(likes)" * bool(control), rows).fit(
        cov_type="cluster", cov_kwds={"groups": rows["thread"]}
    )
    [found] = compare(by="kind", control=control).differences.to_dict("records")
    assert (found["group"], found["against"]) == ("reply", "comment")
    assert found["difference"] == pytest.approx(fit.params["kind[T.reply]"], abs=1e-6)
    assert 1 <= found["stderr"] / fit.bse["kind[T.reply]"] < 1.1


def test_the_error_is_that_of_leaving_out_each_thread():
    rows = threaded(threads=8, size=480).assign(
        side=lambda rows: rows.index % 5 < 2, layer=lambda rows: rows.index % 3
    )
    rows["side"] |= rows["thread"] < 2

    def estimate(some):
        return smf.ols("score ~ side + C(layer)", some).fit().params["side[T.True]"]

    without = np.array([estimate(rows[rows["thread"] != thread]) for thread in range(8)])
    found = inference.difference(sums_of(rows[rows["side"]], "layer"), sums_of(rows[~rows["side"]], "layer"))
    assert found.stderr == pytest.approx(np.sqrt(7 / 8 * ((without - estimate(rows)) ** 2).sum()))


@pytest.mark.parametrize("threads", [6, 20, 200])
def test_groups_made_by_lot_seldom_differ(threads):
    random, found = np.random.default_rng(threads), []
    for _ in range(500):
        n = np.ceil(random.lognormal(3, 1.5, threads))
        means = random.normal(0, 0.3, threads) + random.normal(0, 0.6, threads) / np.sqrt(n)
        every = inference.Sums(
            np.arange(threads), np.zeros(threads, int), n, n * means, n * means**2 + 0.36 * (n - 1)
        )
        first, second = (inference.Sums(*(column[side::2] for column in every)) for side in (0, 1))
        found.append(inference.difference(first, second).p < 0.05)
    assert 0.01 <= np.mean(found) <= 0.07


def thread_sums(first, n, means):
    n, means = np.array(n, float), np.array(means)
    threads = first + np.arange(len(n))
    return inference.Sums(threads, np.zeros(len(n), int), n, n * means, n * means**2 + 0.3 * (n - 1))


def test_one_large_thread_does_not_hide_a_shift_that_all_threads_show():
    before = thread_sums(0, [100, 50, 50, 35, 30, 10], [0.75, 0.65, 0.8, 0.75, 0.8, 0.85])
    after = thread_sums(10, [300, 25, 25, 20, 20, 10], [-0.35, -0.75, -0.7, -0.5, -0.7, -0.55])
    found = inference.difference(after, before)
    assert found.p < 0.001 and -1.8 < found.interval[0] < found.interval[1] < -0.6


def test_a_large_thread_that_happens_to_lie_at_the_mean_still_counts_as_one_thread():
    found = inference.mean(thread_sums(0, [4000, 100, 100, 100, 100], [0, 0.5, -0.5, 0.5, -0.5]))
    assert found.stderr == pytest.approx(0.5 * 4000 / 4400, rel=0.05)


def test_a_few_threads_that_scatter_widely_borrow_nothing_from_a_calm_group():
    random, found = np.random.default_rng(0), []
    for _ in range(400):
        few, many = (
            thread_sums(first, np.ceil(random.lognormal(5, 1, count)), random.normal(0, lean, count))
            for first, count, lean in ((0, 4, 0.5), (10, 40, 0.1))
        )
        found.append(inference.difference(few, many).p < 0.05)
    assert np.mean(found) <= 0.07


def test_hiding_the_threads_does_not_narrow_the_interval():
    rows = crowd(np.repeat([5, 50], 3 * DAY))
    thread = rows["bin"] // (DAY // 2)
    rows["score"] += np.random.default_rng(0).normal(0, 0.4, 12)[thread]
    keep(rows.assign(post_id=thread.astype(str)), topic="known")
    keep(rows.assign(post_id=None), topic="hidden")
    known, hidden = (compare(topic, event=at(3 * DAY)) for topic in ("known", "hidden"))
    for table in ("groups", "differences"):
        widths = [getattr(result, table).eval("upper - lower") for result in (known, hidden)]
        assert (widths[1] > 0.7 * widths[0]).all()
    assert "clustered by stretch of time" in hidden.sentence and "no known thread" in hidden.notes[0]


def test_no_interval_leaves_the_possible_range():
    rows = crowd(np.full(4, 10), spread=0)
    keep(rows.assign(post_id=rows["bin"].astype(str), score=np.array([-1, 1, 0.9, -0.9])[rows["bin"]]))
    [found] = compare(event=at(2), window="24min").differences.to_dict("records")
    assert (found["lower"], found["upper"]) == (-2, 2)


def test_the_sentence_names_the_period():
    keep(threaded())
    assert "3,000 comments (since 2024-03-05 08:00)" in compare(since=at(DAY)).sentence


def test_the_largest_groups_of_several_topics_hold_the_comments_of_all():
    rows = threaded(size=1200)
    keep(rows.assign(likes=np.repeat([1, 2, 3], [700, 400, 100])), topic="a")
    keep(rows.assign(likes=np.repeat([1, 2, 3], [100, 500, 600])), topic="b")
    groups = compare(["a", "b"], by="likes", top=2).groups
    assert groups[["group", "n"]].values.tolist() == [[2, 900], [1, 800]]


def test_groups_of_words_say_which_days_were_erased():
    rows = threaded()
    keep(rows.assign(text=pd.Series(["口罩", "天气"] * 3000).where(rows["bin"] >= DAY)))
    result = compare(group=["口罩"])
    assert result.groups["n"].tolist() == [1500, 1500] and "On 1 days" in result.notes[0]


def test_a_control_finds_a_shift_behind_a_change_in_who_is_talking():
    rows = threaded(size=24000, lean=0.05)
    after = rows["bin"] >= DAY
    fans = np.random.default_rng(1).random(len(rows)) < np.where(after, 0.8, 0.2)
    keep(rows.assign(kind=np.where(fans, "reply", "comment"), score=rows["score"] + 0.6 * fans - 0.2 * after))
    plain, controlled = (
        compare(event=at(DAY), window="1d", control=c).differences.iloc[0] for c in (None, "kind")
    )
    assert plain["lower"] > 0.1
    assert controlled["lower"] < -0.2 < controlled["upper"] < -0.15


def test_every_interface_gives_the_same_figures():
    keep(threaded())
    result = compare(event=at(DAY), window="1d")
    why = explain(since=at(DAY), until=at(2 * DAY))
    assert (why.change, why.stderr) == pytest.approx(
        tuple(result.differences.loc[0, ["difference", "stderr"]])
    )
    series = load_series()
    assert compare().groups["mean"][0] == pytest.approx(series["score_sum"].sum() / series["n_scored"].sum())
    arguments = ["compare", "--event", at(DAY).isoformat(), "--window", "1d"]
    printed = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert printed["groups"] == result.groups.to_dict("records")
    assert list(printed["groups"][0]) == ["group", "n", "n_threads", "mean", "stderr", "lower", "upper"]
    assert list(printed["differences"][0])[:7] == [
        "group",
        "against",
        "difference",
        "stderr",
        "lower",
        "upper",
        "p",
    ]
    assert CliRunner().invoke(app, arguments).stdout.splitlines()[-1] == result.sentence
    assert "95% CI" in result.sentence and "3,000 comments in the 1d after" in result.sentence


def test_groups_of_words_may_overlap_and_one_is_set_against_the_rest():
    rows = threaded()
    keep(rows.assign(text=np.array(["口罩", "疫苗", "口罩和疫苗", "天气'--"])[rows.index % 4]))
    assert compare(group=["masks=口罩,N95", "疫苗"]).groups["n"].tolist() == [3000, 3000]
    assert compare(group={"odd": ["'--"]}).groups[["group", "n"]].values.tolist() == [
        ["others", 4500],
        ["odd", 1500],
    ]


def test_many_comparisons_are_adjusted_by_holms_method():
    rows = threaded()
    keep(rows.assign(likes=rows["thread"] % 4, score=rows["score"] + 0.3 * (rows["thread"] % 4 == 0)))
    result = compare(by="likes")
    assert len(result.differences) == 6
    assert list(result.differences["p"]) == pytest.approx(
        multipletests(result.differences["p_unadjusted"], method="holm")[1]
    )
    assert "Holm" in result.sentence


def test_one_thread_gives_no_interval():
    keep(threaded(threads=1))
    result = compare(event=at(DAY), window="1d")
    assert result.differences[["stderr", "lower", "p"]].isna().all(axis=None)
    assert "too few threads" in result.sentence


@pytest.mark.parametrize(
    ("column", "later", "cover", "trait"),
    [
        ("scorer_version", "v2", None, "scorer"),
        ("source", "a.csv", None, "source"),
        ("curated", True, None, "coverage"),
        ("kind", "comment", [(0, DAY, "complete"), (DAY, 2 * DAY, "partial")], "coverage"),
    ],
)
def test_it_says_in_what_else_the_groups_differ(column, later, cover, trait):
    rows = threaded().assign(curated=False)
    keep(rows.assign(**{column: rows[column].where(rows["bin"] < DAY, later)}), cover)
    result = compare(event=at(DAY), window="1d")
    assert result.unlike == [trait] and trait in result.notes[0]
    assert compare(group=["天气"]).unlike == []


def test_a_window_that_reaches_into_a_gap_differs_in_coverage():
    keep(threaded())
    assert compare(event=at(DAY // 2), window="1d").unlike == ["coverage"]


def test_several_topics_are_compared_with_each_other():
    rows = threaded()
    keep(rows, topic="a")
    keep(rows.assign(score=rows["score"] + 0.5, post_id=rows["post_id"] + "b"), topic="b")
    pair = compare(["a", "b"]).differences.iloc[0]
    assert (pair["group"], pair["difference"]) == ("b", pytest.approx(0.5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "author_key"}, "follows no person"),
        ({"by": "kind", "control": "AUTHOR_KEY"}, "follows no person"),
        ({"by": "kind", "event": "2024-03-05"}, "Give one"),
        ({"by": "post_id"}, "--top"),
        ({"control": "kind"}, "Make the groups"),
        ({"target": "n"}, "anger_share"),
        ({"target": "anger_share"}, "--rescore"),
        ({"by": "likes"}, "has a value for likes"),
        ({"window": "1d"}, "--event"),
        ({"event": "2024-03-05", "window": timedelta(0)}, "from 12min"),
        ({"group": ["a=x", "a=y"]}, "different names"),
    ],
)
def test_bad_requests_name_their_cause(arguments, message):
    keep(threaded(size=1200))
    with pytest.raises(PulseError, match=message):
        compare(**arguments)
