"""What a crawl has left out is never `complete`, and never keeps it from the rest."""

from crawler.parsers.search import parse_search
from crawler.replay.faults import as_html, as_json
from crawler.replay.pages import NO_RESULT, card, search_page
from tests.crawler.world import LEAD_IN, World, crawl, kinds, progress, settings, spread, texts, verdicts
from weibo_pulse.schema import POSTS
from weibo_pulse.schema.reasons import Reason

PACED = {"search_delay": 10, "comment_delay": 4}
SPAN = (LEAD_IN, 120)
THE_END = as_json({"ok": 1, "data": [], "max_id": 0})


def test_replies_whose_search_is_put_off_leave_their_bins_partial():
    world = World()
    post = world.post(1, spread(700, 2, 11))
    for minute in (20, 30):
        world.comment(post, minute, parent=7)  # one of the least liked
    site, config = world.site(12), settings(tracking_hours=4)
    for minute in (12, 24, 36):
        crawl(site, config, minute=minute)
    assert texts() == world.texts(24)
    assert verdicts(0, 24) == {"complete"}
    assert "complete" not in verdicts(24, 36)
    crawl(site, config, minute=180)
    assert texts() == world.texts()
    assert verdicts(0, 180) == {"complete"}


def test_a_fault_in_the_planner_loses_no_comment_that_the_progress_counts(monkeypatch):
    world = World()
    world.post(1, spread(50, 2, 20))
    site = world.site(9000)
    with monkeypatch.context() as patch:
        patch.setattr("crawler.plan.shortfall.forget_needless_counts", lambda post: 1 / 0)
        assert "ZeroDivisionError" in crawl(site, span=SPAN).error.cause
    assert progress(POSTS)[0]["collected"] == 50
    assert texts() == world.texts()


def test_deleting_a_post_does_not_complete_what_the_budget_left_out():
    world = World()
    world.post(1, spread(1000, 2, 20))
    site, config = world.site(24), settings(budget_minutes=3, **PACED)
    crawl(site, config)
    site.faults.inject("gone")
    for minute in (48, 72, 96):
        crawl(site, config, minute=minute)
    assert progress(POSTS)[0]["gone"]
    assert "complete" not in verdicts(0, 24)
    assert verdicts(60, 96) == {"complete"}


def test_a_post_said_to_be_gone_is_polled_again_once_search_shows_new_comments():
    world = World()
    world.post(1, [2, 20])
    site = world.site(12)
    site.faults.inject("gone", times=1)
    crawl(site)
    crawl(site, minute=72)
    assert texts() == world.texts()


def test_a_failed_poll_of_a_post_beyond_its_tracking_period_is_a_gap():
    world = World()
    world.post(1, spread(200, 2, 200))
    site = world.site(0)
    for minute in (108, 132, 144):
        crawl(site, minute=minute)
    site.faults.inject("400", on="comments")
    crawl(site, minute=168)
    assert verdicts(144, 168) == {Reason.POLL_FAILED}


def test_an_hour_that_had_posts_is_not_closed_by_no_result():
    world = World()
    for minute in [*spread(15, 1, 10), 50, 61]:
        world.post(minute, [minute + 1])
    world.post(-90, text="今天下雪")
    site, config = world.site(12), settings({"keywords": ["下雨", "下雪"]})
    crawl(site)
    search = site._search
    site._search = lambda query, fault: (
        search_page(NO_RESULT)
        if query["q"] == "下雨" and query["timescope"].endswith("05-01-1")
        else search(query, fault)
    )
    assert crawl(site, config, minute=72).error is None
    assert "complete" not in verdicts(12, 72)
    site._search = search
    crawl(site, config, minute=84)
    assert texts() == world.texts()


def test_throttling_that_begins_on_deep_search_pages_stops_the_crawl():
    world = World()
    for minute in spread(300, 0, 59):
        world.post(minute)
    world.comment(1, 5)
    site = world.site(9000)
    site.faults.inject("no-result", after=2)
    assert "throttling" in crawl(site, span=(0, 60)).error.cause
    assert kinds(site)["search"] == 2 + 3 * 3 + 1


def test_an_hour_whose_results_have_shrunk_can_be_finished():
    world = World()
    for minute in spread(15, 0, 59):
        world.post(minute, [60])
    site = world.site(9000)
    post = next(iter(site.stream.posts.values()))
    site.faults.inject(as_html(search_page(card(post, 0, post.time), pages=3)), times=1, on="search")
    crawl(site, span=(0, 60))
    crawl(site, span=SPAN)
    assert verdicts(0, 120) == {"complete"}


def test_changed_markup_is_neither_no_comments_nor_the_last_page():
    world = World()
    world.post(1, [2])
    post = next(iter(world.site(12).stream.posts.values()))
    page = search_page(card(post, 0, post.time).replace("评论", "") + '<a class="next">下一页</a>')
    listing = parse_search(page.encode(), post.time)
    assert listing.posts[0].comments is None
    assert listing.refused


def test_posts_that_always_fail_do_not_block_a_resumed_backfill():
    world = World()
    for minute in range(6):
        world.post(minute, spread(70, 10, 20), text="下雨，评论已关闭")
    world.post(7, spread(60, 10, 20))
    site = world.site(9000)
    closed, response = {str(post_id) for post_id in site.stream.post_ids[:6]}, site._comments
    site._comments = lambda query, fault: (
        as_json({"ok": 0}) if query["id"] in closed else response(query, fault)
    )
    crawl(site, span=(0, 60))
    assert crawl(site, span=(0, 60)).error is None
    assert len(texts()) == 60


def test_a_long_stretch_of_empty_pages_spares_the_replies_and_is_crossed_in_time():
    world = World()
    post = world.post(1, spread(100, 2, 50))
    for minute in spread(5, 51, 55):
        world.comment(post, minute, parent=100)
    site = world.site(9000)
    site.faults.inject("empty-page", after=1, times=3)
    crawl(site, span=SPAN)
    assert set(world.texts()) - set(world.texts(50)) <= set(texts())
    assert "complete" not in verdicts(0, 120)
    crawl(site, span=SPAN)
    assert "max_id" in next(request.query for request in site.log if request.kind == "comments")
    assert texts() == world.texts()


def test_a_cursor_that_expires_while_a_backfill_reads_other_threads_is_not_the_end():
    world = World()
    for minute in range(3):
        world.post(minute, spread(50, 10, 20))
    site = world.site(9000)
    site.faults.inject(THE_END, after=3, times=1, on="comments")
    crawl(site, settings(comment_delay=300), SPAN)
    assert texts() == world.texts()
    assert verdicts(0, 120) == {"complete"}
