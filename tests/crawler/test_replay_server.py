from datetime import datetime

import httpx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from crawler import protocol
from crawler.check import check
from crawler.parsers import parse
from crawler.protocol import Response
from crawler.replay import ReplayServer
from flows.cli import account, replay
from tests.crawler.world import START, World, at, spread
from weibo_pulse.core.crawl_settings import CrawlSettings
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.ids import id_time, id_to_bid, make_id

HOUR_START = int(START.timestamp())


@pytest.fixture
def server():
    world = World()
    world.post(1, spread(100, 2, 50))
    for minute in (3, 4, 5, 6):
        world.comment(1, 55 + minute / 10, parent=100)
    for minute in spread(520, 2, 59):
        world.post(minute)
    with ReplayServer(*world.tables()) as server:
        yield server


def get(server, ask, **changes):
    ask = ask._replace(parameters=ask.parameters | changes)
    response = httpx.get(ask.url(server.url), headers=ask.headers(), trust_env=False, verify=False)
    return Response(response.status_code, response.content, dict(response.headers))


def page(server, ask, **changes):
    return parse(ask.kind, get(server, ask, **changes), int(server.clock.timestamp()))


def test_search_is_capped_and_starts_again_after_page_fifty(server):
    ask = protocol.search("下雨", HOUR_START, 1)
    first = page(server, ask)
    assert (len(first.posts), first.pages, first.warnings) == (10, 50, frozenset())
    assert page(server, ask, page=51) == page(server, ask, region="custom:11:1000") == first
    nothing = get(server, ask, q="下雪").body
    assert b"card-no-result" in nothing
    assert b"feed_list_item" in nothing


def test_comments_come_as_weibo_sends_them(server):
    post = str(server.stream.post_ids[0])
    ask, sizes, cursor = protocol.comments(post, False), [], None
    while cursor != 0:
        found = page(server, ask, count=100, max_id=cursor or 0)
        sizes.append(len(found.comments))
        cursor = found.cursor
    assert sum(sizes) == 100
    assert set(sizes[:-1]) <= {17, 18, 19, 20}
    assert found.total == 104
    assert all(id_time(comment.id).timestamp() == comment.created_at for comment in found.comments)
    assert len(page(server, ask, type="feed").comments) == 3
    assert get(server, ask, id=id_to_bid(post)).status == 400
    assert not page(server, ask, max_id=found.comments[0].id).comments
    assert not page(server, ask, fetch_level=1).comments
    assert not page(server, ask, id=found.comments[0].id).comments
    assert httpx.get(ask.url(server.url), trust_env=False).status_code == 403


def test_the_clock_is_set_over_http_and_hides_the_future(server):
    with httpx.Client(base_url=server.url, trust_env=False) as http:
        assert http.get("/replay/clock").text == "2024-05-01T01:00:00+08:00\n"
        assert http.put("/replay/clock", content="2024-05-01 00:02").status_code == 200
        assert http.put("/replay/clock", content="9999-01-01").status_code == 400
        assert http.get("/robots.txt").headers["date"] == "Tue, 30 Apr 2024 16:02:00 GMT"
        assert http.get("/weibo?q=x", headers={"Host": "elsewhere.invalid"}).status_code == 403
        assert http.get("/weibo?q=x&page=x").status_code == 400
    assert page(server, protocol.comments(str(server.stream.post_ids[0]), False)).total == 1


def test_a_bare_table_gets_posts_that_match_any_search_and_real_ids_are_kept():
    real = make_id(at(70), 5)
    naive = [datetime.fromisoformat(f"2024-05-01 {time}") for time in ("00:05", "01:10")]
    table = pa.table(
        {"comment_id": ["a", real, "b"], "created_at": [*naive, None], "text": ["好", None, "坏"]}
    )
    with ReplayServer(table) as server:
        [post] = page(server, protocol.search("任何词", HOUR_START + 3600, 1)).posts
        assert [comment.id for comment in page(server, protocol.comments(post.id, False)).comments] == [real]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["none.parquet"], "does not exist"),
        (["text.csv"], "not a Parquet file"),
        (["untimed.parquet"], "no column 'created_at'"),
        (["good.parquet", "--port", "0", "--fault", "teapot"], "not a fault"),
        (["good.parquet", "--port", "0", "--clock", "soon"], "not a time"),
    ],
)
def test_the_replay_command_names_what_is_wrong(tmp_path, arguments, cause):
    (tmp_path / "text.csv").write_text("created_at,text\n")
    pq.write_table(pa.table({"text": ["好"]}), "untimed.parquet")
    pq.write_table(pa.table({"text": ["好"], "created_at": [START]}), "good.parquet")
    error = CliRunner().invoke(replay.app, arguments).exception
    assert isinstance(error, PulseError)
    assert cause in error.cause


def verdicts(server, monkeypatch, **options):
    monkeypatch.setenv("WEIBO_BASE_URL", server.url)
    report = check(CrawlSettings(), "下雨", **options)
    assert report.requests == len(server.log) <= 6
    return {finding.assumption: finding.verdict for finding in report.findings}, report.error


def test_check_finds_that_all_holds_and_saves_nothing_personal(server, monkeypatch, tmp_path):
    found, error = verdicts(server, monkeypatch, save=tmp_path / "saved")
    assert (set(found.values()), error) == ({"holds"}, None)
    saved = [path.read_text("utf-8") for path in (tmp_path / "saved").iterdir()]
    assert len(saved) == 5
    assert not any(word in text for text in saved for word in ("雨", "用户", "7700001", "湖北", "1000000001"))


@pytest.mark.parametrize("fault", ["curated", "empty-list", "gone"])
def test_check_tries_another_post_where_one_shows_nothing(monkeypatch, fault):
    world = World()
    world.post(1, spread(100, 2, 50))
    world.post(2, spread(30, 2, 50))
    with ReplayServer(*world.tables()) as server:
        if fault == "curated":
            server.faults.curated = {int(server.stream.post_ids[0])}
        server.faults.inject("empty-page" if fault == "curated" else fault, times=1)
        found, error = verdicts(server, monkeypatch)
    assert (found["Comments can be read"], found["A cursor leads to the next page"], error) == (
        "holds",
        "holds",
        None,
    )


def test_check_names_an_order_that_is_ignored_without_failing(server, monkeypatch):
    server.faults.order = "ignored"
    found, error = verdicts(server, monkeypatch)
    assert (found["Comments come newest first"], error) == ("fails", None)


@pytest.mark.parametrize(
    ("fault", "assumption"),
    [
        ("login", "The cookie is accepted"),
        ("blank", "Search pages can be read"),
        ("html", "Comments can be read"),
        ("418", "Search pages can be read"),
    ],
)
def test_check_names_the_assumption_that_fails(server, monkeypatch, fault, assumption):
    server.faults.inject(fault)
    found, error = verdicts(server, monkeypatch)
    assert [name for name, verdict in found.items() if verdict == "fails"] == [assumption]
    assert error


def test_the_check_command_asks_nothing_that_robots_txt_forbids(server, monkeypatch):
    monkeypatch.setenv("WEIBO_BASE_URL", server.url)
    server.faults.robots = "User-agent: *\nDisallow: /ajax/\n"
    result = CliRunner().invoke(account.app, ["check"])
    assert "search allowed, comments forbidden" in result.stdout
    assert "obey_robots" in result.exception.next_step
    assert len(server.log) == 1
