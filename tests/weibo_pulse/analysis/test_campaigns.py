"""The texts here are model-written."""

import random

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from tests.crowds import DAY, crowd, keep
from weibo_pulse import campaigns, compare, load_comments, load_regions, load_series

VOTE = "我已经为{}投出第{}票，请大家一起来支持最努力的歌手{}"
BOYCOTT = "坚决抵制{}的涨价行为，第{}天要求公开道歉并且退款{}"
CHARACTERS = (
    "天地玄黄宇宙洪荒日月盈昃辰宿列张寒来暑往秋收冬藏闰余成岁律吕调阳云腾致雨露结为霜金生丽水玉出昆冈"
)


def variant(template, draw):
    return template.format(
        draw.choice(["小舟", "晚晴", "北北", "星河"]),
        draw.randint(1, 999),
        draw.choice(["[心]", "!!", "❤", ""]),
    )


@pytest.fixture
def rows():
    draw = random.Random(0)
    rows = crowd(np.full(2 * DAY, 10))
    rows["text"] = ["".join(draw.choices(CHARACTERS, k=draw.randint(4, 30))) for _ in rows.index]
    rows["author_key"] = rows.index.astype(str)
    for template, places, score in ((VOTE, range(100, 300, 2), 1.0), (BOYCOTT, range(1300, 2300, 40), -1.0)):
        rows.loc[places, "text"] = [variant(template, draw) for _ in places]
        rows.loc[places, "score"] = score
    rows.loc[range(1, 2000, 6), "text"] = "加油加油加油！武汉加油，中国加油加油加油"
    rows.loc[range(3, 300, 6), ["text", "author_key"]] = "同一个账号每天都在这里发同样的一段很长的话", "one"
    rows.loc[range(5, 300, 6), "text"] = "好//@用户:这是被许多人转发的同一段别人写的很长的话"
    keep(rows)
    return rows


def test_templates_are_found_and_cheers_reposts_and_one_loud_account_are_not(rows):
    found = campaigns()
    assert found["n"].tolist() == found["n_authors"].tolist() == [100, 25]
    assert found["text"].str[:4].tolist() == ["我已经为", "坚决抵制"]
    vote = rows["text"].str.startswith("我已经为")
    assert found["effect"][0] == pytest.approx(rows["score"].mean() - rows["score"][~vote].mean(), abs=1e-6)
    assert found["effect_that_day"][0] > found["effect"][0] > 0 > found["effect"][1]
    assert (found["first_at"][0], found["score_mean"][0]) == (rows["created_at"][100], 1)
    assert "author_key" not in found


def test_each_campaign_counts_once_in_a_bin(rows):
    whole, once = (load_series(freq="1d", once_per_campaign=flag)["n"] for flag in (False, True))
    assert (whole - once).tolist() == [99, 17, 6]
    assert (
        len(load_comments(once_per_campaign=True))
        == load_series(once_per_campaign=True)["n"].sum()
        == 2400 - 80
    )
    assert compare(once_per_campaign=True).groups["n"][0] == 2400 - 123


def test_a_campaign_is_one_in_every_group_however_few_copies_the_group_has(rows):
    options = {"by": "post_id", "once_per_campaign": True}
    assert load_regions(**options)["n"].sum() == load_series(freq="1d", **options)["n"].sum()


def test_they_can_be_selected_grouped_and_written(rows):
    assert campaigns(mentions="抵制")["n"].tolist() == [25]
    assert campaigns(mentions="没有这个词").empty
    assert campaigns(by="post_id").groupby("text", sort=False)["n"].sum().tolist() == [100, 25]
    assert "2 rows" in CliRunner().invoke(app, ["campaigns", "--output", "c.csv"]).stdout
    assert pd.read_csv("c.csv")["n"].tolist() == [100, 25]
    assert "我已经为" in CliRunner().invoke(app, ["campaigns"]).stdout


def test_erased_days_are_not_passed_off_as_free_of_campaigns():
    keep(crowd(np.full(DAY, 2), text=None))
    with pytest.warns(UserWarning, match="On 1 days.*erased"):
        assert campaigns().empty
