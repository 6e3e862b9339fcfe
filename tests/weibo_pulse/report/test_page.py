import json
import re
import string
import tomllib
from importlib.resources import files

import numpy as np
import pytest

from tests.crowds import DAY, at, crowd, keep
from weibo_pulse import PulseError, load_regions, load_series
from weibo_pulse.report import Accuracy, write_report
from weibo_pulse.report.outlines import outlines


def written(*topics, **options):
    """The page without its scripts, and the data that they draw."""
    page = write_report("out/report.html", topics, **options).read_text(encoding="utf-8")
    text, data = re.search(
        r'(.*)<script id="data" type="application/json">(.*?)</script>', page, re.S
    ).groups()
    return text, json.loads(data)


def test_every_level_agrees_with_the_series(town, markup):
    [topic] = written(markup, data=town)[1]["topics"]
    for level in topic["levels"]:
        series = load_series(markup, town, freq=f"{12 * level['size']}min").query("status != 'missing'")
        assert level["n"] == series["n"].tolist()
        assert level["mean"] == pytest.approx(series["score_mean"].tolist(), abs=6e-4)
        assert [status == 1 for status in level["status"]] == (series["status"] == "partial").tolist()
    assert len(topic["forecast"]["forecast"]) == 20


def test_two_comments_that_agree_are_not_sure():
    rows = crowd([2000, 2])
    keep(rows.assign(score=rows["score"].where(rows["bin"] == 0, 0.5)))
    many, two = written()[1]["topics"][0]["levels"][0]["error"]
    assert many < 0.1 < 0.25 < two


def test_regions_agree_with_the_exported_table(town, markup):
    for unit, periods in written(markup, data=town)[1]["topics"][0]["regions"].items():
        table = load_regions(markup, town, unit).query("region == '湖北'")
        n, _, mean, error = np.array([period["regions"]["湖北"] for period in periods]).T
        assert n.tolist() == table["n"].tolist()
        assert mean == pytest.approx(table["score_mean"].tolist(), abs=6e-4)
        assert error == pytest.approx(table["score_stderr"].tolist(), abs=6e-4)


def test_it_says_what_it_rests_on(town, markup):
    accuracy = [Accuracy("v1", "mine", 900, 0.87, 0.85), Accuracy("v2", "theirs", 5, 0.5, 0.5)]
    text, _ = written(markup, data=town, accuracy=accuracy)
    for statement in [
        "97% of the comments have a region. Of these, 100% come from IP labels",
        "90% complete; 6% partial; 4% missing.",
        "Version v1.",
        "mine: 87% right",
        "Commenters are not the population",
        "New posts drew a different crowd",
    ]:
        assert statement in text
    assert "theirs" not in text


def test_no_author_appears_and_text_only_on_request(town, markup):
    plain, quoted = (str(written(markup, data=town, quotes=quotes)) for quotes in (False, True))
    assert "太贵了" not in plain and "太贵了" in quoted
    assert "someone" not in plain + quoted


def test_a_past_period_has_its_own_turning_points_and_no_forecast(town, markup):
    text, data = written(markup, data=town, since=at(DAY), until=at(2 * DAY), language="zh")
    [topic] = data["topics"]
    assert (topic["span"][1] - topic["span"][0], topic["points"], topic["forecast"]) == (DAY, [], None)
    assert "2024-03-05 08:00 至 2024-03-06 08:00" in text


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
