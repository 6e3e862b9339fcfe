"""Text, times, ids, regions, hashing and settings."""

import os
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from weibo_pulse import PulseError
from weibo_pulse.core import ids, times
from weibo_pulse.core.privacy import KEY_FILE, Hasher, home
from weibo_pulse.core.regions import chosen_region, region_of, regions
from weibo_pulse.core.settings import load_settings
from weibo_pulse.core.text import clean, readable, segment

PIECES = [
    "回复",
    "@",
    "＠",
    "某人",
    ":",
    "//",
    "#",
    "[泪]",
    "[",
    "http://t.cn/a",
    "<br>",
    " ",
    "\n",
    "說",
    "Ａ",
    "😂",
]
texts = st.one_of(st.text(), st.lists(st.sampled_from(PIECES)).map("".join))


@pytest.mark.parametrize(
    ("text", "stored", "cleaned"),
    [
        ("回复@某人:說得對！[淚]", "回复@用户:說得對！[淚]", "说得对![泪]"),
        ("//@甲://@乙 :好//@丙:不好", "//@用户://@用户 :好//@用户:不好", "好"),
        ("好 http://t.cn/A6x//@某人:不好", "好 http://t.cn/A6x//@用户:不好", "好"),
        (
            '<a href=/n/x usercard="name=@x">@x</a> 好<img alt="[允悲]" src="a"/>',
            "@用户 好[允悲]",
            "好[允悲]",
        ),
        ("ＯＫ<br/>a&amp;b&times\u200b", "ＯＫ\na&b&times", "ok a&b&times"),
        ("冷>_<😂❤️//", "冷>_<😂❤️//", "冷>_<😂❤"),
        ("真有意思//:别人的话", "真有意思//:别人的话", "真有意思"),
        ("?? //@甲:太可怕了", "?? //@用户:太可怕了", "太可怕了"),
        ("？？//@甲:太好了", "？？//@用户:太好了", "??"),
        ("//@甲: http://t.cn/a //@乙:谁说的", "//@用户: http://t.cn/a //@用户:谁说的", "谁说的"),
        ("#台风#//@甲:转发微博//@乙:平安", "#台风#//@用户:转发微博//@用户:平安", "平安"),
        ("转发理由:摆拍而已\n原始用户: 青山小报\n转发内容: 太暖心了", "摆拍而已", "摆拍而已"),
        ("志愿者们太暖心了！转发理由:摆拍而已", "摆拍而已", "摆拍而已"),
        ("看到有人在 \u200b  展开c", "看到有人在", "看到有人在"),
        ("改到三点。 收起d", "改到三点。", "改到三点。"),
        ("一家书店  [组图共3张] 原图 ", "一家书店", "一家书店"),
        ("收拾一 ...全文", "收拾一", "收拾一"),
        ("在体育馆开会  显示地图", "在体育馆开会", "在体育馆开会"),
        ("原图更好看，求原图", "原图更好看，求原图", "原图更好看,求原图"),
        ("今天 一点 也 不 开心 ！ no way", "今天 一点 也 不 开心 ！ no way", "今天一点也不开心!no way"),
        ("服务 不 太 好", "服务 不 太 好", "服务不太好"),
        ("不 我很喜欢 下次还要来", "不 我很喜欢 下次还要来", "不 我很喜欢 下次还要来"),
    ],
)
def test_stored_and_cleaned_text(text, stored, cleaned):
    assert (readable(text), clean(text)) == (stored, cleaned)


@pytest.mark.parametrize(
    "number",
    [
        "13800138000",
        "+86 138-0013-8000",
        "１３８００１３８０００",
        "027-87654321",
        "(0716) 845 0000",
        "11010519491231002X",
        "110105491231002",
    ],
)
def test_phone_and_id_numbers_are_masked_and_not_scored(number):
    assert readable(f"求助，请联系{number}谢谢") == "求助，请联系********谢谢"
    assert clean(f"急需床位请联系{number}") == "急需床位请联系"


@pytest.mark.parametrize(
    "text", ["确诊80000例", "2020-02-07 10:00", "4633782955028539", "捐了100000000000000元", "死亡率0.0213"]
)
def test_other_numbers_stay(text):
    assert readable(text) == text


def test_a_number_of_any_shape_is_masked_where_the_text_calls_it_a_phone_number():
    assert readable("联系电话：5550100，急") == "联系电话：********，急"


@given(texts)
def test_no_name_survives_and_stored_text_scores_like_the_original(text):
    assert "@某人" not in readable(text).replace("＠", "@")
    assert clean(readable(text)) == clean(text)


@given(st.lists(texts, max_size=5))
def test_tokens_spell_their_text_whatever_the_batch(batch):
    cleaned = [clean(text) for text in batch]
    tokens = segment(cleaned)
    assert ["".join(words) for words in tokens] == cleaned
    assert tokens == [segment([text])[0] for text in cleaned]


def test_emoticons_and_tags_are_single_tokens():
    assert segment(["#下雨了#开心[太开心]"]) == [["#下雨了#", "开心", "[太开心]"]]


@pytest.mark.parametrize(
    "typed",
    ["2020-03-01", "2020/3/1", "2020年3月1日 0:00", "20200301", "2020-02-29T16:00Z", date(2020, 3, 1)],
)
def test_a_time_without_an_offset_is_beijing_time(typed):
    assert times.moment(typed) == datetime(2020, 2, 29, 16, tzinfo=UTC)


def test_durations():
    assert [times.duration(typed) for typed in ("1.5H", "90 min", "0")] == [
        timedelta(minutes=m) for m in (90, 90, 0)
    ]


def test_ids_bids_and_links():
    assert ids.id_to_bid(5098775930208793) == "OFrC10SjD"
    assert ids.id_time(5098775930208793) == times.moment("2024-11-09 12:26:15")
    for link in ("https://weibo.com/123/OFrC10SjD?x=1", "m.weibo.cn/detail/5098775930208793"):
        assert ids.post_id_in(link) == "5098775930208793"
    assert ids.post_id_in("https://weibo.com/u/1234567890") is None


@given(st.integers(3 * 10**15, 10**16))
def test_a_bid_gives_its_id_back(number):
    assert ids.bid_to_id(ids.id_to_bid(number)) == str(number)


def test_region_labels():
    labels = {
        "来自 广东": "广东",
        "发布于 中国香港": "香港",
        "IP属地：内蒙古": "内蒙古",
        "江苏 南通": "江苏",
        "海外 美国": "海外",
        "来自蒙古": "海外",
        "来自中国": None,
        "其他": None,
        "来自 iPhone": None,
    }
    assert {label: region_of(label) for label in labels} == labels
    assert len(regions()) == 34
    asked = {
        "湖北省": "湖北",
        " HUBEI ": "湖北",
        420000: "湖北",
        "广西壮族自治区": "广西",
        "中国香港": "香港",
    }
    assert {name: chosen_region(name) for name in asked} == asked


def test_author_keys_depend_on_a_private_key(monkeypatch):
    key = Hasher().author_key(42)
    assert key == Hasher().author_key("42", "名字") != Hasher().author_key(None, "42")
    assert Hasher().author_key(None) is None
    assert os.name == "nt" or (home() / KEY_FILE).stat().st_mode & 0o077 == 0
    monkeypatch.setenv("WEIBO_PULSE_HOME", "elsewhere")
    assert Hasher().author_key(42) != key


def test_settings_paths_are_relative_to_their_file(monkeypatch):
    assert load_settings().crawled_topics() == ["covid"]
    Path("etc").mkdir()
    Path("etc/a.toml").write_text('[topics."台风"]\nkeywords = ["台风"]\nmodel = "m"', encoding="utf-8-sig")
    monkeypatch.setenv("WEIBO_PULSE_CONFIG", "etc/a.toml")
    assert load_settings().crawled_topics() == ["台风"]
    assert load_settings().topic("台风").model == Path("etc/m").absolute()


@pytest.mark.parametrize(
    ("content", "message"),
    [("[topics.a]\nkeyword = []", "topics.a.keyword"), ("[topics.台风]", "quote a Chinese topic name")],
)
def test_bad_settings_are_located(content, message):
    Path("weibo-pulse.toml").write_text(content, encoding="utf-8")
    with pytest.raises(PulseError, match=message):
        load_settings()
