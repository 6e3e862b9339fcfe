"""Greetings, filler and names must not move a topic's mood."""

import pytest

from sentiment.rules.engine import Engine
from sentiment.rules.lexicon import load_lexicon
from weibo_pulse.core import lexicons
from weibo_pulse.core.text import clean, segment

LEXICON = load_lexicon()
ENGINE = Engine(LEXICON)

GREETINGS = "早上好 上午好 中午好 下午好 傍晚好 晚上好 早安 午安 晚安 你好 大家好 周末愉快 感谢分享 谢谢分享 打卡 签到"
FILLER = (
    "[围观] [吃瓜] [吃瓜][吃瓜][吃瓜] 路过 前排围观 来了来了 收到 好的 打卡第3天 老师下午好 下午好，感谢分享"
)
NAMES = """
    王一博 肖战 周深 赵丽颖 白鹿 孙颖莎 易烊千玺 迪丽热巴 雷军 马斯克 特朗普 普京 拜登 全红婵 郑钦文 董宇辉 刘亦菲
    华为 小米 苹果 三星 特斯拉 比亚迪 理想汽车 美团 淘宝 拼多多 京东 抖音 爱奇艺 优酷 喜茶 星巴克 迪士尼 荣耀 国足
    哪吒 封神 流浪地球 甄嬛传 原神 王者荣耀 欢乐颂 狂飙 长津湖 热辣滚烫 黑神话悟空
    湖北 武汉 河南 江西 新疆 西藏 香港 台湾 内蒙古 黑龙江 青岛 淄博 中国 美国 日本 印度 意大利 英国 韩国 以色列 乌克兰
"""


def scores(texts):
    return dict(zip(texts, ENGINE.scores(segment([clean(text) for text in texts])).tolist(), strict=True))


def polar(texts):
    return {text: score for text, score in scores(texts).items() if score}


@pytest.mark.parametrize("ending", ["", "呀", "啊", "哦", "啦", "！", "呀！", "呀~", "。", "[围观]"])
def test_greetings_are_neutral(ending):
    assert polar([greeting + ending for greeting in GREETINGS.split()]) == {}


def test_filler_is_neutral():
    assert polar(FILLER.split()) == {}


def test_a_greeting_hides_no_opinion():
    glad, angry = scores(["早上好，今天真开心", "下午好，这个结果太让人失望了"]).values()
    assert glad > 0 > angry


def test_names_are_neutral():
    assert polar(NAMES.split()) == {}


@pytest.mark.parametrize("comment", ["{}加油", "{}，太让人失望了"])
def test_a_name_changes_no_sign(comment):
    signs = {
        score > 0 for score in scores([comment.format(name) for name in NAMES.split()]).values() if score
    }
    assert len(polar([comment.format(name) for name in NAMES.split()])) == len(NAMES.split())
    assert len(signs) == 1


def test_no_name_has_a_value_or_a_threshold_factor():
    names = {*NAMES.split(), *(row[0] for row in lexicons.rows("names.tsv"))}
    assert not names & {word for word, (value, _) in LEXICON.words.items() if value}
    assert not names & LEXICON.threshold_factors.keys()
    assert not names & {word for pair in LEXICON.pairs for word in pair.split()}
