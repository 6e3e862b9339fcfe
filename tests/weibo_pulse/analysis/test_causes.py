import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.crowds import at, crowd, feeling, keep, step
from weibo_pulse import PulseError, compare, explain, load_series
from weibo_pulse.analysis import keywords, naming
from weibo_pulse.analysis.keywords import Terms
from weibo_pulse.selection.words import words_in

STEADY = np.full(20, 50)
PERIOD = {"since": at(10), "until": at(20)}
COMPLAINTS = ["门票涨价了", "为什么涨价", "又涨价，失望", "涨价就不去了"]


def with_new_post(**options):
    angry = crowd(step(20, 10, 0, 100), -0.6, spread=0.1, post_id="new", text=COMPLAINTS * 250)
    return keep(pd.concat([crowd(STEADY, 0.3, spread=0.1), angry], ignore_index=True), **options)


def test_a_new_post_drew_a_different_crowd():
    with_new_post()
    why = explain(**PERIOD)
    assert (why.before.start, why.before.n, why.after.n) == (at(0), 500, 1500)
    assert why.change == pytest.approx(-0.6, abs=0.02)
    assert why.parts["new_posts"] == pytest.approx(why.change, abs=0.02)
    assert (why.posts[0].name, why.posts[0].n_before, why.posts[0].n_after) == ("new", 0, 1000)
    assert why.words[0].name == why.posts[0].keywords[0] == "涨价"
    assert why.repeats[0].n_after == 250
    assert (why.cause, why.unlike, why.emotion, why.after.emotions) == ("new_posts", [], None, {})


def test_the_same_threads_changed_their_tone():
    keep(crowd(STEADY, step(20, 10, 0.3, -0.3), spread=0.1))
    why = explain(**PERIOD)
    assert why.parts == pytest.approx({"new_posts": 0, "attention": 0, "tone": -0.6, "unknown": 0}, abs=0.02)


def test_attention_moved_to_an_angry_thread():
    angry = crowd(step(20, 10, 10, 200), -0.6, spread=0.1, post_id="old")
    keep(pd.concat([crowd(STEADY, 0.3, spread=0.1), angry], ignore_index=True))
    why = explain(**PERIOD)
    assert why.parts["attention"] == pytest.approx(why.change, abs=0.02)


def test_the_error_allows_for_threads():
    with_new_post()
    assert explain(**PERIOD).stderr > 0.1  # independent comments would give 0.01


def test_heat_is_per_bin_that_is_not_missing():
    keep(crowd(np.repeat([0, 10, 30], [5, 5, 10])), [(5, 20, "complete")])
    why = explain(**PERIOD, kind="heat")
    assert (why.before.value, why.after.value, why.stderr) == (10, 30, None)


def test_text_is_quoted_only_on_request():
    with_new_post(posts={"new": "动物园调整票价" + "。" * 99})
    plain, quoted = explain(**PERIOD), explain(**PERIOD, quotes=True)
    assert not any(cause.quote for cause in plain.posts + plain.repeats)
    assert set(plain.posts[0].keywords) == {"动物园", "调整", "票价"}
    assert (
        quoted.posts[0].quote.startswith("动物园调整票价")
        and len(quoted.posts[0].quote) == keywords.QUOTED_CHARACTERS
    )
    assert quoted.repeats[0].quote in COMPLAINTS


def test_a_post_is_named_by_what_other_posts_do_not_say():
    subjects = ["熊猫", "老虎", "大象", "孔雀", "河马"]
    posts = {str(number): f"#动物园# 新闻 {subject}" for number, subject in enumerate(subjects)}
    with_new_post(posts=posts | {"new": "#动物园# #门票风波# 新闻 涨价"})
    post = explain(**PERIOD).posts[0]
    assert post.hashtags == ("门票风波",) and "涨价" in post.keywords
    assert not {"新闻", "动物园"} & set(post.keywords)


def test_an_imported_post_names_its_thread():
    post = crowd(np.eye(20, dtype=int)[10], post_id="new", kind="post", text="#门票风波# 通知")
    angry = crowd(step(20, 10, 0, 100), -0.6, post_id="new")
    keep(pd.concat([crowd(STEADY, 0.3), post, angry], ignore_index=True))
    assert explain(**PERIOD).posts[0].hashtags == ("门票风波",)


def test_without_its_text_a_post_is_named_by_what_other_threads_do_not_say():
    angry = crowd(step(20, 10, 0, 100), -0.6, post_id="new", text="#门票# 觉得动物园涨价[怒]")
    keep(pd.concat([crowd(STEADY, 0.3, text="动物园开门"), angry], ignore_index=True))
    post = explain(**PERIOD).posts[0]
    assert post.hashtags == ("门票",) and "涨价" in post.keywords
    assert not {"动物园", "[怒]", "觉得"} & set(post.keywords)


def test_the_emotion_that_rose_is_named_and_comments_without_emotions_are_not_zeros():
    rows = crowd(STEADY, step(20, 10, 0.3, -0.3))
    joyful, afraid, unknown = (
        rows[rows["bin"] < 10],
        rows[rows["bin"].between(10, 14)],
        rows[rows["bin"] > 14],
    )
    keep(pd.concat([feeling(joyful, "joy"), feeling(afraid, "fear"), unknown]))
    why = explain(**PERIOD)
    assert why.emotion == "fear"
    assert (why.before.emotions["fear"], why.after.emotions["fear"]) == pytest.approx((0.05, 0.6))
    assert (why.before.n_without_emotions, why.after.n_without_emotions) == (0, len(unknown))
    groups = {group.name: group.contribution for group in explain(**PERIOD, by="emotion").groups}
    assert set(groups) == {"joy", "fear", "(unknown)"} and sum(groups.values()) == pytest.approx(why.change)


def test_groups_that_are_known_in_one_period_only_are_refused():
    rows = crowd(STEADY, 0.3)
    keep(pd.concat([rows[rows["bin"] < 10], feeling(rows[rows["bin"] >= 10], "fear")]))
    with pytest.raises(PulseError, match="No comment of the baseline has a known emotion"):
        explain(**PERIOD, by="emotion")


@pytest.mark.parametrize("selection", [{}, {"where": "likes >= 2"}, {"mentions": ["涨价"]}])
def test_its_figures_are_those_of_the_series_and_of_compare(selection):
    rows = crowd(STEADY, step(20, 10, 0.3, -0.3))
    keep(
        feeling(rows, "anger").assign(
            likes=rows.index % 4, text=np.resize(["涨价", "天气", "门票"], len(rows))
        )
    )
    why = explain(**PERIOD, **selection)
    series = load_series(freq="2h", **selection)
    assert [why.before.n, why.after.n] == series["n_scored"].tolist()
    assert [why.before.value, why.after.value] == series["score_mean"].tolist()
    assert why.after.emotions["anger"] == series["anger_share"].iloc[1]
    [difference] = compare(event=at(10), window="2h", **selection).differences.itertuples()
    assert (why.change, why.stderr) == pytest.approx((difference.difference, difference.stderr))


def test_groups_show_who_changed():
    changing = crowd(STEADY, step(20, 10, 0.3, -0.3), region="湖北")
    keep(pd.concat([changing, crowd(np.full(20, 20), 0.3, region="广东")], ignore_index=True))
    why = explain(**PERIOD, by="Region")
    assert [(group.name, round(group.mean_after, 2)) for group in why.groups] == [
        ("湖北", -0.3),
        ("广东", 0.3),
    ]
    assert sum(group.contribution for group in why.groups) == pytest.approx(why.change)
    assert [group.name for group in explain(**PERIOD, by="word", top=1).groups] == ["今天天气"]


def test_a_campaign_can_be_counted_once_a_bin():
    template = "请大家为青岚动物园的年度评选投上宝贵的一票"
    copies = crowd(step(20, 10, 0, 50), 0.9, spread=0, text=template)
    keep(pd.concat([crowd(STEADY), copies], ignore_index=True))
    assert explain(**PERIOD).change == pytest.approx(0.45)
    once = explain(**PERIOD, once_per_campaign=True)
    assert once.after.n == 510 == load_series(once_per_campaign=True, **PERIOD)["n"].sum()


def test_what_one_person_wrote_is_never_named():
    rows = crowd(
        np.full(20, 1),
        step(20, 10, 0.5, -0.5),
        text=[f"{'独一无二' * (n > 9)}{n}" for n in range(19)] + ["张三丰"],
    )
    keep(rows.assign(post_id=rows.index.astype(str)))
    why = explain(**PERIOD, quotes=True)
    assert (why.posts, why.repeats, [word.name for word in why.words]) == ([], [], ["独一无二"])
    assert explain(**PERIOD, by="text", quotes=True).groups == explain(**PERIOD, by="comment_id").groups == []
    with pytest.raises(PulseError, match="--quotes"):
        explain(**PERIOD, by="text")


def test_texts_without_threads_are_named_by_the_hashtag_that_is_not_everywhere():
    angry = crowd(step(20, 10, 0, 50), -0.6, text="#动物园# #门票# 动物园太贵")
    rows = pd.concat([crowd(STEADY, 0.3, text="#动物园# 动物园开门"), angry], ignore_index=True)
    keep(rows.assign(post_id=None))
    why = explain(**PERIOD)
    assert (why.cause, [tag.name for tag in why.hashtags]) == ("unknown", ["门票"])
    assert "动物园" not in [word.name for word in why.words]


def test_erased_text_leaves_the_threads():
    keep(crowd(STEADY, step(20, 10, 0.3, -0.3), text=None))
    why = explain(**PERIOD)
    assert why.posts and not why.words and not why.repeats


def test_a_sample_of_the_words_is_scaled_up(monkeypatch):
    monkeypatch.setattr(naming, "MOST_TEXTS", 300)
    with_new_post()
    assert explain(**PERIOD).words[0].n_after == pytest.approx(1000, rel=0.1)


def test_periods_of_other_coverage_and_source_are_named():
    rows = crowd(STEADY)
    keep(rows.assign(source=np.where(rows["bin"] < 10, "a.csv", "crawl")))
    assert explain(**PERIOD).unlike == ["coverage", "source"]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"since": at(0), "until": at(5)}, "Nothing is known"),
        ({"since": at(30), "until": at(40), "kind": "heat"}, "Nothing is known"),
        ({"since": "1900-01-01", "until": "9999-01-01"}, "Nothing is known"),
        ({"since": at(9), "until": at(5)}, "is empty"),
        ({"since": "2024-03-04 10:01", "until": "2024-03-04 10:05"}, "No 12-minute bin"),
        (PERIOD | {"baseline_until": at(12)}, "overlap"),
        (PERIOD | {"kind": "anger"}, "mood or heat"),
        (PERIOD | {"by": "author_key"}, "follows no person"),
        (PERIOD | {"mentions": "口罩"}, "among the comments that mention 口罩"),
        (PERIOD | {"top": 0}, "1 or more"),
    ],
)
def test_refusals(options, message):
    keep(crowd(STEADY))
    with pytest.raises(PulseError, match=message):
        explain(**options)


@settings(max_examples=15)
@given(seed=st.integers(0, 999), kind=st.sampled_from(["mood", "heat"]))
def test_the_parts_add_up_to_the_change(seed, kind):
    random = np.random.default_rng(seed)
    rows = crowd(random.integers(1, 20, 20), random.uniform(-0.5, 0.5, 20), seed)
    threads = (rows["bin"] // 4 + random.integers(3, size=len(rows))).astype(str)
    shutil.rmtree("data", ignore_errors=True)
    keep(rows.assign(post_id=threads.where(random.random(len(rows)) < 0.8)))
    why = explain(**PERIOD, kind=kind)
    assert sum(why.parts.values()) == pytest.approx(why.after.value - why.before.value)


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_keywords_are_those_that_jieba_extracts(tmp_path, monkeypatch):
    import jieba.analyse

    monkeypatch.setattr(jieba.dt, "tmp_dir", str(tmp_path))
    texts = ["动物园的门票", "门票和停车场", "熊猫", "动物园门票"]
    words = Terms(words_in(pa.array(texts)))
    chosen = words.keywords(words.total(np.ones(len(texts))), 4)
    assert list(words.named(chosen)) == jieba.analyse.extract_tags(" ".join(texts), 4)
