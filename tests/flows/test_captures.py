"""Importing HAR files, made up in the form in which browsers save them."""

import base64
import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from crawler import har
from crawler.replay.pages import stamp
from flows.cli.app import app
from flows.imports import import_files
from weibo_pulse import PulseError, load_comments, load_series
from weibo_pulse.core.ids import make_id
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.core.times import moment

SECRET = "SUB=very-secret-login"
POST = make_id(moment("2024-05-01 09:00"), 1)


def item(minute, text="太棒了", **more):
    time = moment(f"2024-05-01 10:{minute:02}")
    user = {"id": 9000 + minute, "screen_name": "张小三"}
    return {
        "id": int(make_id(time, 3)),
        "created_at": stamp(int(time.timestamp())),
        "text_raw": text,
        "user": user,
    } | more


def entry(asked, body, level=0, encoded=False):
    text = body if isinstance(body, str | None) else json.dumps({"ok": 1, "max_id": 0} | body)
    content = (
        {"text": base64.b64encode(text.encode()).decode(), "encoding": "base64"}
        if encoded
        else {"text": text}
    )
    login = {"headers": [{"name": "Cookie", "value": SECRET}], "cookies": [{"name": "SUB", "value": SECRET}]}
    url = f"https://weibo.com/ajax/statuses/buildComments?id={asked}&fetch_level={level}&uid=9999999999"
    return {
        "request": {"url": url} | login,
        "response": {"status": 200, "content": content if text else {}} | login,
    }


def saved(*entries, name="weibo.com.har"):
    Path(name).write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}), "utf-8")
    return name


@pytest.mark.parametrize("name", ["weibo.com.har", "renamed.json"])
def test_a_capture_gives_what_the_crawl_would(name):
    root = item(1, "@李小四 太棒了", source="来自广东", like_counts=5, comments=[item(2)])
    saved(
        entry(
            root["id"],
            {"data": [item(2), item(50, user={"id": 7, "location": "海外 美国"})]},
            level=1,
            encoded=True,
        ),
        {
            "request": {"url": "https://weibo.com/ajax/profile/info"},
            "response": {"content": {"text": SECRET}},
        },
        entry(POST, {"data": [root], "trendsText": "博主已开启评论精选"}),
        entry(POST, None),
        entry(POST, '{"ok": -100, "url": "https://passport.weibo.com/"}'),
        name=name,
    )
    shown = CliRunner().invoke(app, ["import", name, "--topic", "t"], catch_exceptions=False).output
    rows = load_comments()
    assert (list(rows.kind), set(rows.post_id)) == (["comment", "reply", "reply"], {POST})
    assert list(rows.parent_id[1:]) == [rows.comment_id[0]] * 2 == [str(root["id"])] * 2
    assert (rows.text[0], rows.likes[0], rows.author_key[0]) == ("@用户 太棒了", 5, Hasher().author_key(9001))
    assert (list(rows.region.dropna()), list(rows.region_source.dropna())) == (
        ["广东", "海外"],
        ["ip", "profile"],
    )
    assert rows.curated.all() and "2 pages of comments lack their content" in shown
    assert set(load_series().status) <= {"imported", "partial", "missing"} and load_series().n.isna().any()
    stored = "".join(pd.read_parquet(path).to_csv() for path in Path("data").rglob("*.parquet"))
    everything = shown + stored + Path("data/store.json").read_text("utf-8")
    assert not any(secret in everything for secret in ("very-secret", "小三", "小四", "9999999999"))


def test_headers_never_leave_the_json_parser():
    assert "very-secret" not in repr(har._entries(Path(saved(entry(POST, {"data": [item(1)]})))))


def test_the_next_capture_under_the_same_name_is_added():
    import_files(saved(entry(POST, {"data": [item(1), item(2), item(3)]})), "t")
    assert import_files(saved(entry(POST, {"data": [item(2), item(4)]}))).build.comments == 4


def test_refusals_quote_nothing_of_the_capture():
    saved(entry(POST, {"data": [item(1)]}))
    with pytest.raises(PulseError, match="without --continuous"):
        import_files("weibo.com.har", "t", continuous=True)
    Path("cut.har").write_text(Path("weibo.com.har").read_text()[:-20])
    for name, words in (
        ("cut.har", "cut off"),
        (saved(entry(POST, None)), "holds no comments. 1 of its pages"),
    ):
        with pytest.raises(PulseError, match=f"{name}: .*{words}") as refusal:
            import_files(name, "t")
        assert "very-secret" not in str(refusal.value)


def test_recorded_responses(shared):
    def recorded(name):
        return (shared / "weibo" / "recorded" / name).read_text("utf-8")

    saved(entry("5045463240409185", recorded("comments_small_inline_replies.json")))
    import_files("weibo.com.har", "t")
    assert load_comments().kind.value_counts().to_dict() == {"comment": 5, "reply": 5}
