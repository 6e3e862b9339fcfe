import json
import re
import string
import tomllib
from importlib.resources import files
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.crowds import DAY, at, crowd, keep, step
from weibo_pulse import PulseError, forecast, load_regions, load_series
from weibo_pulse.report import Accuracy, talk, write_report
from weibo_pulse.report.figures import compact
from weibo_pulse.report.outlines import outlines
from weibo_pulse.report.page import LANGUAGES
from weibo_pulse.report.wording import Wording, percent
from weibo_pulse.schema.reasons import Reason
from weibo_pulse.selection.near_copies import Campaigns


def written(*topics, **options):
    """The page without its scripts, and the data that they draw."""
    page = write_report("out/report.html", topics, **options).read_text(encoding="utf-8")
    text, data = re.search(
        r'(.*)<script id="data" type="application/json">(.*?)</script>', page, re.S
    ).groups()
    return text, json.loads(data)


@pytest.mark.parametrize("selection", [{}, {"where": "region <> '广东'", "once_per_campaign": True}])
def test_every_level_agrees_with_the_series(town, markup, selection):
    [topic] = written(markup, data=town, **selection)[1]["topics"]
    assert [level["size"] for level in topic["levels"]] == [1, 5]
    for level in topic["levels"]:
        series = load_series(markup, town, f"{12 * level['size']}min", **selection).query(
            "status != 'missing'"
        )
        columns = level["columns"]
        assert columns["n"] == series["n"].tolist()
        for name in ("score_mean", "score_stderr", "anger_share", "seen_share"):
            assert np.array(columns[name], float) == pytest.approx(
                series[name].to_numpy(), abs=6e-5, nan_ok=True
            )
        assert [status == 1 for status in columns["status"]] == (series["status"] == "partial").tolist()
    expected = forecast(markup, town, **selection)["forecast"].tolist()
    assert topic["forecast"]["forecast"] == pytest.approx(expected, abs=6e-5)


def test_groups_agree_with_the_series(town, markup):
    text, data = written(markup, data=town, by="curated")
    series = load_series(markup, town, "1h", by="curated").query("status != 'missing'")
    for group in data["topics"][0]["groups"]:
        own = series[series["curated"] == (group["name"] == "true")]
        assert group["levels"][1]["columns"]["n"] == own["n"].tolist()
        assert f"<td>{group['name']}</td><td>{own['n'].sum():,}</td>" in text


def test_two_comments_that_agree_are_not_sure():
    rows = crowd([2000, 2])
    keep(rows.assign(score=rows["score"].where(rows["bin"] == 0, 0.5)))
    many, two = written()[1]["topics"][0]["levels"][0]["columns"]["score_stderr"]
    assert many < 0.1 < 0.25 < two


@pytest.mark.parametrize("options", [{}, {"since": at(DAY + 7), "once_per_campaign": True}])
def test_regions_agree_with_the_exported_table(town, markup, options):
    for unit, periods in written(markup, data=town, **options)[1]["topics"][0]["regions"].items():
        table = load_regions(markup, town, unit, **options).query("region == '湖北'")
        for name in ("n", "score_mean", "score_stderr", "joy_share"):
            drawn = [period["columns"][name][period["regions"].index("湖北")] for period in periods]
            assert drawn == pytest.approx(table[name].tolist(), abs=6e-5)


@given(
    st.floats(-1, 1) | st.builds(lambda n, off: n / 200 + off, st.integers(-199, 199), st.floats(-6e-5, 6e-5))
)
def test_a_number_is_not_changed_by_being_rounded_twice(value):
    [kept] = compact(np.array([value]))
    is_exactly_halfway = abs(value * 200 - round(value * 200)) < 1e-9
    assert is_exactly_halfway or round(kept, 2) == round(value, 2)


def test_no_share_is_rounded_to_nothing_or_to_all():
    shares = [0, 1 / 200, 0.006, 0.994, 199 / 200, 1]
    assert list(map(percent, shares)) == ["0%", "<1%", "1%", "99%", ">99%", "100%"]


def test_campaigns_that_count_once_are_searched_for_once_and_listed_with_every_copy(town, markup):
    with patch.object(Campaigns, "among", wraps=Campaigns.among) as search:
        text, _ = written(markup, data=town, until=at(DAY), once_per_campaign=True)
    assert search.call_count == 1 and "40 copies by 40 accounts" in text


def test_the_commonest_words_are_counted_or_estimated(monkeypatch):
    rows = crowd(np.full(DAY // 2, 30))
    keep(rows.assign(text=np.random.default_rng(0).choice(["#门票# 涨价", "熊猫"], len(rows), p=[0.7, 0.3])))
    counts = load_series(freq="1d", by="word").set_index("word")["n"]
    [whole] = written()[1]["topics"][0]["terms"]["all"]
    assert {term["name"]: term["n"] for term in whole["words"]} == counts.to_dict()

    monkeypatch.setattr(talk, "MOST_TEXTS", 600)
    [sampled] = written()[1]["topics"][0]["terms"]["all"]
    assert sampled["hashtags"] == [{"name": "门票", "n": counts["涨价"], "is_estimate": False}]
    assert sampled["words"][0]["is_estimate"] and sampled["words"][0]["n"] == pytest.approx(
        counts["涨价"], rel=0.1
    )


def test_a_topic_without_emotions_says_so(town):
    text, data = written("other", data=town)
    assert "These scores come without emotions" in text and "Joy" not in text
    assert "joy_share" not in data["topics"][0]["levels"][0]["columns"]


def test_events_can_be_given_by_time_and_one_outside_the_period_is_named(town):
    text, data = written("other", data=town, events={"2030-01-01": "Later", at(5): "Opening"})
    assert [event["label"] for event in data["events"]] == ["Opening", "Later"]
    assert "2024-03-04 09:00 Opening; 2030-01-01 00:00 Later (outside this period)." in text


def test_every_reason_for_a_gap_is_in_both_languages():
    for language in LANGUAGES:
        say = Wording(language)
        assert len({say.reason(reason) for reason in [*Reason, None]}) == len(Reason) + 1


def test_it_says_what_it_rests_on(town, markup):
    accuracy = [Accuracy("v1", "mine", 900, 0.87, 0.85), Accuracy("v2", "theirs", 5, 0.5, 0.5)]
    text, _ = written(markup, data=town, accuracy=accuracy)
    for statement in [
        "97% of the comments have a region. Of these, 100% come from IP labels",
        "90% complete; 6% partial; 4% missing.",
        "Version v1.",
        "mine: 87% right",
        "Commenters are not the population",
        "A new post drew a different crowd",
        "of the announced comments were seen",
        "in curated threads",
        "Texts that ten or more accounts repeated with small changes: 1.",
    ]:
        assert statement in text
    assert "theirs" not in text


def test_no_author_appears_and_text_only_on_request(town, markup):
    plain, quoted = (str(written(markup, data=town, quotes=quotes)) for quotes in (False, True))
    for sentence in ("明天起门票涨价", "请大家为动物园的年度评选"):
        assert sentence not in plain and sentence in quoted
    assert "someone" not in plain + quoted


def test_groups_are_named_only_if_comments_share_them_and_regions_as_on_the_map():
    keep(crowd([5], region=["湖北", "湖北", "湖北", "西藏", "西藏"]))
    text, data = written(by="region")
    assert "<td>Hubei</td>" in text and "Tibet" not in text
    assert [group["name"] for group in data["topics"][0]["groups"]] == ["湖北"]


def test_a_surge_with_gaps_names_the_time_that_its_rates_rest_on():
    """Its three hours hold fewer comments than the three before, which would seem to contradict it."""
    counts = np.full(3 * DAY, 20)
    counts[300:302], counts[302:315] = 100, 0
    keep(crowd(counts), [(0, 302, "complete"), (302, 315, "missing"), (315, 3 * DAY, "complete")])
    text, _ = written()
    assert "100 → 500 comments an hour" in text
    assert "(300 comments) and the 3 h after (200). Only 3 h and 24 min of them have data" in text


def test_a_past_period_has_its_own_turning_points_and_no_forecast(town, markup):
    text, data = written(markup, data=town, since=at(DAY), until=at(2 * DAY), language="zh")
    [topic] = data["topics"]
    assert (topic["span"][1] - topic["span"][0], topic["points"], topic["forecast"]) == (DAY, [], None)
    assert "2024-03-05 08:00 至 2024-03-06 08:00" in text and "本时期末的情绪" in text


def test_erased_text_leaves_the_figures():
    keep(crowd(np.full(DAY, 30), step(DAY, 60, 0.4, -0.4), text=None))
    text, data = written(quotes=True)
    assert "falling from +0.40 to −0.40" in text and data["topics"][0]["terms"]["all"] == []


def test_partial_coverage_is_named_beside_the_answer():
    keep(crowd([5] * 20), [(0, 10, "complete"), (10, 20, "partial")])
    assert "Coverage is partial for 50% of the time" in written()[0]


@pytest.mark.parametrize("score", [0.5, np.nan])
def test_a_single_comment_makes_a_report(score):
    keep(crowd([1]).assign(score=score, post_id=None))
    assert "No comment has a region" in written()[0]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"output": "report.pdf"}, r"\.html"),
        ({"language": "fr"}, "en or zh"),
        ({"topics": None}, "several topics"),
        ({"topics": "nothing"}, "no topic"),
        ({"since": "2025-01-01"}, "no comments in that period"),
        ({"mentions": "口罩"}, "no comments that mention 口罩"),
        ({"by": "colour"}, "no column 'colour'"),
        ({"by": "Text"}, "--quotes"),
        ({"top": 3}, "largest groups"),
        ({"events": ["Lockdown"]}, "not a time"),
        ({"events": ["2024-03-04"]}, "needs a label"),
    ],
)
def test_refusals(town, tmp_path, options, message):
    with pytest.raises(PulseError, match=message):
        write_report(**{"output": "report.html", "topics": "other", "data": town} | options)
    assert not list(tmp_path.glob("report.*"))


def test_both_languages_have_the_same_blanks():
    words = tomllib.loads(files("weibo_pulse.report").joinpath("assets", "words.toml").read_text("utf-8"))
    for texts in words.values():
        english, chinese = (
            {part[1] for part in string.Formatter().parse(texts[name]) if part[1]} for name in ("en", "zh")
        )
        assert english == chinese


def test_the_outlines_lie_where_they_should():
    drawn = outlines()
    starts = {
        region["name"]: np.array(re.findall(r"M(-?\d+) (\d+)", region["path"]), int).mean(axis=0)
        for region in drawn["regions"]
    }
    assert len(starts) == 34 and drawn["line"]
    assert starts["黑龙江"][1] < starts["北京"][1] < starts["湖北"][1]
    assert max(starts, key=lambda name: starts[name][1]) == "海南"
    assert starts["西藏"][0] < starts["湖北"][0] < starts["上海"][0]
