import json
import re
import time
from contextlib import suppress
from datetime import datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.failures import Gone, LoggedOut, RequestFailed
from crawler.parsers import parse
from crawler.parsers.values import read_shown, read_stamp
from crawler.protocol import Response
from crawler.redaction import redact
from crawler.replay import pages
from crawler.replay.stream import StreamPost
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.ids import id_to_bid, make_id
from weibo_pulse.core.regions import region_of
from weibo_pulse.core.text import readable
from weibo_pulse.core.times import BEIJING, moment, plausible_span
from weibo_pulse.core.values import read_count


def seconds(text):
    return int(moment(text).timestamp())


NOW = seconds("2024-05-01 10:16:12")
POST = int(make_id(moment("2024-05-01 09:01:30"), 7))


def search(content):
    return parse("search", Response(200, pages.search_page(content).encode()), NOW)


def card(text="雨", comments=3):
    return pages.card(
        StreamPost(POST, seconds("2024-05-01 09:01:30"), text, "12345", 1, False), comments, NOW
    )


@pytest.mark.parametrize(
    ("shown", "meant"),
    [
        ("刚刚", "2024-05-01 10:16:12"),
        ("21秒前", "2024-05-01 10:15:51"),
        ("\n 52分钟前 转赞人数超过100", "2024-05-01 09:24:12"),
        ("3小时前", "2024-05-01 07:16:12"),
        ("今天09:01", "2024-05-01 09:01"),
        ("今天 09:01", "2024-05-01 09:01"),
        ("昨天 12:30", "2024-04-30 12:30"),
        ("04月25日 16:55", "2024-04-25 16:55"),
        ("03-31 23:59", "2024-03-31 23:59"),
        ("2023年07月31日 00:59", "2023-07-31 00:59"),
        ("2023-07-31 23:59", "2023-07-31 23:59"),
        ("2023年8月1日 9:00", "2023-08-01 09:00"),
    ],
)
def test_each_spelling_of_a_date(shown, meant):
    assert read_shown(shown, NOW) == seconds(meant)


@pytest.mark.parametrize("shown", ["", "前天", "13月01日 00:00", "1970年01月01日 08:00", "9999-12-31 23:59"])
def test_an_unknown_or_absurd_date_is_an_error_and_never_now(shown):
    with pytest.raises(ValueError):
        read_shown(shown, NOW)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Pacific/Auckland"])
def test_the_machines_zone_plays_no_part(monkeypatch, zone):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        found = read_stamp("Fri Jun 14 20:19:51 +0800 2024"), read_shown("今天09:01", NOW)
    time.tzset()
    assert found == (1718367591, 1714525260)


def test_counts():
    spelt = ["1.2万", "100万+", "评论 1,720", 5, "评论", None, -1, True]
    assert [read_count(value) for value in spelt] == [12_000, 1_000_000, 1720, 5, None, None, None, None]


def test_a_cards_text_keeps_emoticons_and_loses_icons_and_fold_links():
    body = (
        '雨</p><p node-type="feed_list_content_full">大<em class="s-color-red">雨</em><img class="face" alt="[裂开]">'
        '<br><a><i class="wbicon">O</i>链接</a>\u200b <a action-type="fl_fold">收起<i class="wbicon">d</i></a>'
    )
    [post] = search(card("BODY").replace("BODY", body)).posts
    assert post.text == "大雨[裂开]\n链接"


def test_the_original_inside_a_repost_is_no_hit():
    original = (
        '<div class="card-comment"><p class="txt" node-type="feed_list_content_full">旧</p><p class="from">'
        '<a href="//weibo.com/1/x">2019年01月01日 00:00</a></p><ul class="act">'
        '<li><a action-type="feed_list_comment">999</a></li></ul></div>'
    )
    page = search(card().replace("</p>", f"</p>{original}"))
    assert [(post.text, post.comments) for post in page.posts] == [("雨", 3)]
    assert not page.warnings


def test_a_count_that_is_not_found_is_null_with_a_warning():
    page = search(card().replace("feed_list_comment", "other") + card("长" * 30_000))
    assert [post.comments for post in page.posts] == [None]
    assert (page.refused, len(page.warnings)) == (1, 2)


def test_the_profile_is_the_fallback_for_a_region():
    def item(**fields):
        return {
            "id": POST,
            "created_at": pages.stamp(NOW),
            "text": '好<img alt="[赞]" src="x">\ud83d',
            **fields,
        }

    data = [
        item(source="来自 广东", user={"location": "山西"}),
        item(user={"location": "山西"}),
        item(user=None),
    ]
    page = parse("comments", Response(200, json.dumps({"ok": 1, "data": data, "max_id": 0}).encode()), NOW)
    assert [c[4:6] for c in page.comments] == [("广东", "ip"), ("山西", "profile"), (None, None)]
    assert page.comments[0].text == "好[赞]?"


KEYS = (
    "id idstr created_at text text_raw user source location like_counts total_number comments longText content "
    "retweeted_status comments_count region_name data list max_id longTextContent url ok"
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from([POST, pages.stamp(NOW)]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)
    ),
    max_leaves=8,
)
CHANGES = st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=3)
KINDS = ["search", "comments", "show", "longtext", "timeline"]


@given(st.sampled_from(KINDS), CHANGES, CHANGES)
def test_any_json_gives_a_page_or_a_named_failure(kind, outer, inner):
    item = {"id": POST, "created_at": pages.stamp(NOW), "text_raw": "雨"} | inner
    data = {"list": [item]} if kind == "timeline" else [item]
    body = json.dumps({"ok": 1, "max_id": 0, "data": data} | item | outer).encode()
    with suppress(RequestFailed, PulseError):
        assert parse(kind, Response(200, body), NOW) is not None
    assert redact(body)[1] == "json"


@given(CHANGES)
def test_a_damaged_comment_never_loses_its_neighbour_and_can_be_stored(changes):
    good = {"id": POST, "created_at": pages.stamp(NOW), "text_raw": "雨"}
    body = json.dumps({"ok": 1, "max_id": 0, "data": [good | changes, good]}).encode()
    found = parse("comments", Response(200, body), NOW).comments
    assert found[-1].text == "雨"
    assert all(datetime.fromtimestamp(c.created_at, BEIJING) < plausible_span()[1] for c in found)
    pa.array([(int(c.id), c.likes) for c in found], pa.list_(pa.int64()))


@given(st.sampled_from(KINDS), st.binary(max_size=40), st.integers(0, 1200), st.integers(0, 200))
def test_any_damage_to_a_body_gives_a_page_or_a_named_failure(kind, noise, start, length):
    body = pages.search_page(card()).encode() if kind == "search" else b'{"ok": 1, "data": [], "max_id": 0}'
    body = body[: start % len(body)] + noise + body[start % len(body) + length :]
    with suppress(RequestFailed, PulseError):
        assert parse(kind, Response(200, body), NOW) is not None
    assert redact(body)[1] in ("html", "json")


@given(
    st.text(st.characters(categories=["L", "N", "P", "S"], exclude_characters="&"), max_size=30),
    st.integers(0, 9999),
)
def test_a_card_gives_back_what_was_put_in(text, comments):
    [post] = search(card(text, comments)).posts
    assert (post.id, post.text, post.comments) == (str(POST), readable(text), comments)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("search", b"<div>" * 500_000),
        ("comments", b"[" * 3_000_000),
        ("comments", b"9" * 3_000_000),
        ("search", b" " * 4_000_001),
    ],
    ids=["nested HTML", "nested JSON", "a huge number", "oversized"],
)
def test_absurd_bodies_are_refused(kind, body):
    with pytest.raises(RequestFailed):
        parse(kind, Response(200, body), NOW)


@pytest.fixture(scope="module")
def recorded(shared):
    """For each saved response whose name has this prefix: its bytes, and the index's expected values."""
    folder = shared / "weibo" / "recorded"
    rows = [line.split(" | ") for line in (folder / "INDEX.md").read_text("utf-8").splitlines()]
    index = {row[0].strip("| `"): row[5].replace("`", "") for row in rows if row[0].startswith("| `")}
    return lambda *prefixes: [
        (Response(200, (folder / name).read_bytes()), expected)
        for name, expected in index.items()
        if name.startswith(prefixes)
    ]


def clock(time):
    return f"{datetime.fromtimestamp(time, BEIJING):%Y-%m-%d %H:%M:%S}"


def test_recorded_search_pages(recorded):
    assert len(recorded("search")) == 4
    for response, expected in recorded("search"):
        page = parse("search", response, seconds("2020-07-08"))
        if "0 results" in expected:
            assert (page.posts, page.pages) == ([], 0)
            continue
        posts = page.posts
        assert expected.startswith(f"{len(posts)} card")
        assert f"first {posts[0].id} " in expected
        assert f"(id time {clock(posts[0].created_at)}); last {posts[-1].id};" in expected
        assert f"sum to {sum(post.comments for post in posts)};" in expected
        assert f"pager {page.pages};" in expected
        assert not page.warnings
        assert all(
            post.text and not re.search("展开全文|收起全文|\ue627|\u200b", post.text) for post in posts
        )


def test_recorded_comment_pages(recorded):
    assert len(recorded("comments", "replies")) == 13
    for response, expected in recorded("comments", "replies"):
        page = parse("comments", response, NOW)
        found = page.comments
        assert expected.endswith(f"total_number {page.total}; max_id {page.cursor}")
        assert expected.startswith(f"{len(found)} comments")
        assert not page.refused
        if found:
            assert f"(+{sum(len(comment.inline) for comment in found)} inline replies)" in expected
            label = re.search(f"first {found[0].id} at {clock(found[0].created_at)}, (.*?);", expected)[1]
            assert region_of(label) == (found[0].region if found[0].region_source == "ip" else None)
            likes, bins = sum(c.likes for c in found), len({c.created_at // 720 for c in found})
            assert f"last {found[-1].id}; likes {likes}; {bins} distinct" in expected


def test_recorded_posts(recorded):
    assert len(recorded("show")) == 9
    for response, expected in recorded("show"):
        post, raw = parse("show", response, NOW), json.loads(response.body)
        assert expected.startswith(f"id {post.id}, bid {id_to_bid(post.id)}, {clock(post.created_at)};")
        assert re.search(rf"likes \d+/{post.comments}/\d+;", expected)
        assert (post.text, post.cut) == (readable(raw["text_raw"]), False)


def test_recorded_timelines_long_text_and_errors(recorded):
    (first, expected), (end, _) = recorded("mymblog")
    posts = parse("timeline", first, NOW).posts
    assert [post.pinned for post in posts] == [True, False, False, False]
    assert all(f"{post.id}" in expected and clock(post.created_at) in expected for post in posts[:2])
    assert parse("timeline", end, NOW).posts == []
    [(long, _)] = recorded("longtext")
    assert parse("longtext", long, NOW) == readable(json.loads(long.body)["data"]["longTextContent"])
    for (response, _), kind, words in zip(
        recorded("error"), (LoggedOut, PulseError, Gone), ("login", "captcha", "gone"), strict=True
    ):
        with pytest.raises(kind, match=words):
            parse("comments", response, NOW)


def test_redacted_answers_still_parse_and_hold_no_text_name_or_id(recorded):
    for kind, prefix, items in (("search", "search", "posts"), ("comments", "comments", "comments")):
        for response, _ in recorded(prefix):
            redacted = redact(response.body)[0]
            before, after = (
                getattr(parse(kind, a, NOW), items) for a in (response, Response(200, redacted.encode()))
            )
            assert [item.created_at for item in before] == [item.created_at for item in after]
            assert not re.search("用户|990000", redacted)
            assert not any(
                item.id in redacted or (len(item.text) > 3 and item.text in redacted) for item in before
            )


def test_a_device_label_of_digits_is_removed_and_the_date_beside_it_kept():
    page, _ = redact('<p class="from"><a>06月14日 20:16</a> 来自 <a>138-0000-0000</a></p>'.encode())
    assert "<a>06月14日 20:16</a>…<a>…</a>" in page


def test_control_characters_do_not_break_the_redaction():
    page, _ = redact(b'<div class="from" id="a\x01">\x1c<b>1\x1f2</b>\x0c</div>')
    assert "<b>1 2</b>" in page
