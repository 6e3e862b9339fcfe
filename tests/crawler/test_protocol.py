"""Weibo's protocol, spelt out apart from the replay, which shares the crawler's constants.

The responses have the fields and markup of Weibo's own, around model-written texts and made-up accounts.
"""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from crawler import protocol
from crawler.failures import BlankPage, Declined, Gone, LoggedOut, NotPermitted
from crawler.parsers import parse
from crawler.protocol import Response
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import moment

POST, ROOT, REPLY = 5045260761950001, 5045261712490002, 5045284583760003
NOW = int(moment("2024-06-15 08:00").timestamp())
LATE_EVENING = int(moment("2023-07-31 23:00").timestamp())
SEARCH, COMMENTS = "https://s.weibo.com/weibo", "https://weibo.com/ajax/statuses/buildComments"
THAT_HOUR = "suball=1&timescope=custom:2023-07-31-23:2023-08-01-0"
LIST = "is_reload=1&is_show_bulletin=2&count=20&locale=zh-CN"


@pytest.mark.parametrize(
    ("request_", "url"),
    [
        (
            protocol.search("#雨# 停课", LATE_EVENING, 3),
            f"{SEARCH}?q=%23%E9%9B%A8%23%20%E5%81%9C%E8%AF%BE&typeall=1&{THAT_HOUR}&page=3",
        ),
        (
            protocol.search("a&b", LATE_EVENING, 1, popular=True),
            f"{SEARCH}?q=a%26b&xsort=hot&{THAT_HOUR}&page=1",
        ),
        (protocol.comments("11", replies=False), f"{COMMENTS}?flow=1&id=11&is_mix=0&fetch_level=0&{LIST}"),
        (
            protocol.comments("11", replies=False, cursor=77, popular=True),
            f"{COMMENTS}?flow=0&id=11&is_mix=0&fetch_level=0&max_id=77&{LIST}",
        ),
        (
            protocol.comments("22", replies=True),
            f"{COMMENTS}?flow=1&id=22&is_mix=1&fetch_level=1&max_id=0&{LIST}",
        ),
        (protocol.show("11"), "https://weibo.com/ajax/statuses/show?id=11&locale=zh-CN&isGetLongText=true"),
        (protocol.longtext("OiZre8dir"), "https://weibo.com/ajax/statuses/longtext?id=OiZre8dir"),
        (protocol.timeline("12345", 2), "https://weibo.com/ajax/statuses/mymblog?uid=12345&page=2&feature=0"),
    ],
)
def test_each_requests_address_parameters_and_headers(request_, url):
    sent, expected = urlsplit(request_.url(None)), urlsplit(url)
    assert sent[:3] == expected[:3]
    assert sorted(sent.query.split("&")) == sorted(expected.query.split("&"))
    assert "type" not in dict(parse_qsl(sent.query))
    accept = "text/html" if url.startswith(SEARCH) else "application/json, text/plain, */*"
    assert request_.headers() == {"Referer": "https://weibo.com/", "Accept": accept}


def from_json(kind, **content):
    return parse(kind, Response(200, json.dumps({"ok": 1} | content, ensure_ascii=False).encode()), NOW)


def comment(number, time, text, **fields):
    user = {
        "id": 1000000007,
        "idstr": "1000000007",
        "screen_name": "某人",
        "location": "江苏 南通",
        "gender": "f",
    }
    return {
        "created_at": f"Fri Jun 14 {time} +0800 2024",
        "id": number,
        "rootid": ROOT,
        "rootidstr": str(ROOT),
        "floor_number": 0,
        "text": f'{text}<img alt="[允悲]" title="[允悲]" src="x.png" />',
        "user": user | {"verified": False, "status_total_counter": {"like_cnt": "1,720"}},
        "mid": str(number),
        "idstr": str(number),
        "text_raw": f"{text}[允悲]",
    } | fields


def test_a_page_of_comments_with_an_inline_reply():
    reply = comment(
        REPLY, "21:50:43", "回复@某人:带伞", like_count=2, reply_comment=comment(ROOT, "20:19:51", "雨大")
    )
    root = comment(ROOT, "20:19:51", "雨大", source="来自 河北", like_counts=31, total_number=12, max_id=5)
    page = from_json(
        "comments",
        filter_group=[{"param": "flow=0", "scheme": "", "title": "按热度", "isDefault": 1}],
        data=[root | {"comments": [reply], "more_info": {"display_text": "共12条回复"}}],
        rootComment=[],
        total_number=284,
        max_id=140250923420001,
        trendsText="已加载全部评论",
    )
    assert (page.cursor, page.total, page.refused, page.curated) == (140250923420001, 284, [], False)
    [found] = page.comments
    assert found[:8] == (str(ROOT), 1718367591, "雨大[允悲]", "1000000007", "河北", "ip", 31, 12)
    assert [inline[:8] for inline in found.inline] == [
        (str(REPLY), 1718373043, "回复@用户:带伞[允悲]", "1000000007", "江苏", "profile", 2, 0)
    ]


@pytest.mark.parametrize("field", ["trendsText", "header_text"])
@pytest.mark.parametrize(
    "notice",
    [
        "博主已开启评论精选",
        "以下为博主精选评论",
        "博主已开启防火墙，部分内容暂不展示",
        "已过滤部分评论",
        "由于博主设置，部分评论暂不展示",
    ],
)
def test_each_notice_of_curation(field, notice):
    page = from_json("comments", data=[], total_number=115, max_id=82083030001, **{field: notice})
    assert (page.curated, page.comments, page.cursor) == (True, [], 82083030001)


def status(**fields):
    return {
        "visible": {"type": 0, "list_id": 0},
        "created_at": "Fri Jun 14 20:16:05 +0800 2024",
        "id": POST,
        "idstr": str(POST),
        "mid": str(POST),
        "user": {"id": 1000000008, "idstr": "1000000008", "screen_name": "某报"},
        "source": "微博网页版",
        "reposts_count": 4,
        "comments_count": 284,
        "attitudes_count": 9,
        "isLongText": False,
        "text": "今晚有雨",
        "text_raw": "今晚有雨 \u200b\u200b\u200b",
    } | fields


def test_a_post_a_long_one_and_a_repost_of_a_deleted_one():
    plain = from_json("show", **status(region_name="发布于 北京"))
    assert (plain.id, plain.created_at, plain.text, plain.comments) == (
        str(POST),
        1718367365,
        "今晚有雨",
        284,
    )
    assert not plain.cut
    assert from_json("show", **status(isLongText=True, continue_tag={"title": "全文"})).cut
    assert (
        from_json("show", **status(continue_tag={}, longText={"content": "今晚有雨，明天转晴"})).text
        == "今晚有雨，明天转晴"
    )
    assert from_json("longtext", data={"longTextContent": "今晚有雨，明天转晴"}) == "今晚有雨，明天转晴"
    stub = {"id": 1, "idstr": "1", "user": None, "deleted": "1", "text_raw": "抱歉，此微博已被作者删除。"}
    assert from_json("show", **status(retweeted_status=stub)).text == "今晚有雨"


def test_a_timeline_its_end_and_an_empty_page_that_goes_on():
    page = from_json("timeline", data={"since_id": "", "list": [status(isTop=1), status()], "total": -1})
    assert [post.pinned for post in page.posts] == [True, False]
    end = from_json("timeline", data={"list": [], "bottom_tips_visible": False, "bottom_tips_text": ""})
    assert (end.posts, end.has_cursor) == ([], False)
    assert from_json("timeline", data={"list": [], "since_id": f"{POST}kp3"}).has_cursor


FROM = '<a href="//weibo.com/1000000008/OiZre8dir?refer_flag=1001030103_"> 06月14日 20:16 </a> 来自 <a>某手机</a>'
TEXT = """<p class="txt" node-type="feed_list_content">今晚有<em class="s-color-red">雨</em>
<img title="[太阳]" alt="[太阳]" class="face" /> \u200b</p>"""
ICON = '<span class="woo-box-flex toolbar_iconWrap"><i class="woo-font toolbar_icon"></i></span>'
LAYOUTS = {
    "2021": (
        f'<div class="from">{FROM}</div>{TEXT}',
        f"""<!-- <li><a action-type="feed_list_favorite">收藏</a></li> -->
        <li><a class="woo-box-flex" action-type="feed_list_forward">{ICON} 转发</a></li>
        <li><a class="woo-box-flex" action-type="feed_list_comment">{ICON} 1.2万</a></li>
        <li><a action-type="feed_list_like"><button><span class="woo-like-count">9</span></button></a></li>""",
    ),
    "2020": (
        f'{TEXT}<p class="from">{FROM}</p>',
        """<li><a action-type="feed_list_favorite">收藏</a></li><li><a action-type="feed_list_forward">转发 </a></li>
        <li><a action-type="feed_list_comment">评论 12000</a></li>
        <li><a action-type="feed_list_like"><i class="icon-act"></i> <em>9</em></a></li>""",
    ),
}


def search_page(layout, before="", after=""):
    content, actions = LAYOUTS[layout]
    page = f"""<!DOCTYPE html><html><head><title>微博搜索</title></head><body><div id="pl_feedlist_index">{before}
    <div class="card-wrap" action-type="feed_list_item" mid="{POST}"><div class="card"><div class="card-feed">
    <div class="avator"><a href="//weibo.com/1000000008"><img src="x.jpg" /></a></div>
    <div class="content" node-type="like"><div class="info"><a class="name" nick-name="某报">某报</a></div>
    {content}</div></div><div class="card-act"><ul>{actions}</ul></div></div></div>
    <div class="card-wrap"><div class="card">相关搜索</div></div>{after}</div></body></html>"""
    return parse("search", Response(200, page.encode()), NOW)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_search_page(layout):
    pager = """<div class="m-page"><ul class="s-scroll"><li class="cur"><a>第1页</a></li><li><a>第2页</a></li></ul>
    <a class="next" href="/weibo?q=x&timescope=custom:2024-06-14-20:2024-06-14-21&page=2">下一页</a></div>"""
    page = search_page(layout, after=pager)
    [post] = page.posts
    assert (post.id, post.created_at, "".join(post.text.split())) == (str(POST), 1718367365, "今晚有雨[太阳]")
    assert (post.comments, page.pages, page.warnings) == (12000, 2, frozenset())


def test_the_cards_beside_no_result_are_no_hits_and_a_page_with_neither_is_blank():
    page = search_page(
        "2021", before='<div class="card card-no-result s-pt20b40"><p>抱歉，未找到相关结果。</p></div>'
    )
    assert (page.posts, page.pages) == ([], 0)
    with pytest.raises(BlankPage):
        parse("search", Response(200, b'<div id="pl_feedlist_index"></div>'), NOW)


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ({"ok": -100, "url": "https://weibo.com/login.php?url=x"}, LoggedOut),
        ({"ok": -100, "url": "https://m.weibo.cn/captcha/show?backUrl=x"}, PulseError),
        ({"ok": 0, "message": "该微博不存在", "error_code": 20101}, Gone),
        ({"ok": 0, "message": "暂无查看权限", "error_code": 20112}, NotPermitted),
        ({"ok": 0}, Declined),
    ],
)
def test_each_error_in_a_successful_response(content, error):
    with pytest.raises(error) as raised:
        from_json("comments", **content)
    assert type(raised.value) is error


@pytest.mark.parametrize(
    ("date", "expected"),
    [("Thu, 01 Jan 1970 00:01:00 GMT", 60), ("Mon, 04 Jan 99999 10:00:00 GMT", None), ("", None)],
)
def test_the_servers_time_is_read_only_from_a_real_date(date, expected):
    assert Response(200, b"", headers={"date": date}).server_time == expected
