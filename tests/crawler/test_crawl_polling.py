import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from crawler.plan import coverage
from crawler.plan.state import Topic
from crawler.replay.simulation import run_cycle
from tests.crawler.world import (
    LEAD_IN,
    World,
    at,
    comments,
    crawl,
    kinds,
    progress,
    settings,
    spread,
    texts,
    verdicts,
)
from weibo_pulse.schema import POSTS, SEARCHES
from weibo_pulse.schema.reasons import Reason

ORDERS = ["newest", "oldest", "ignored"]
PACED = {"search_delay": 10, "comment_delay": 4}


@pytest.mark.parametrize("order", ORDERS)
def test_comments_that_arrive_between_polls_are_found_in_any_order(order):
    world = World()
    world.post(1, spread(300, 2, 58))
    site = world.site(0)
    site.faults.order = order
    for minute in (24, 36, 48, 60):
        assert crawl(site, minute=minute).error is None
        assert texts() == world.texts(minute)
    assert verdicts(24, 60) == {"complete"}
    assert verdicts(60, 72) == {Reason.OPEN}
    assert [(post["announced"], post["collected"]) for post in progress(POSTS)] == [(300, 300)]


@pytest.mark.parametrize(("order", "requests"), [("newest", 1), ("oldest", 2)])
def test_a_poll_does_not_read_the_thread_again(order, requests):
    world = World()
    world.post(1, [*spread(385, 2, 11), 20, 21])
    site = world.site(12)
    site.faults.order = order
    crawl(site)
    assert crawl(site, minute=24).comments == {"rain": 2}
    assert requests <= kinds(site)["comments"] <= 2 * requests - 1


def test_comments_written_during_a_poll_do_not_cause_a_sweep():
    world = World()
    world.post(1, spread(600, 2, 26))
    site, config = world.site(12), settings(**PACED)
    site.faults.order = "oldest"
    crawl(site, config)
    crawl(site, config, minute=36)
    assert texts() == world.texts()
    assert kinds(site)["comments"] <= 300 / 17 + 2


@pytest.mark.parametrize("order", ORDERS)
def test_new_replies_under_old_comments_are_found(order):
    world = World()
    post = world.post(1, spread(500, 2, 11))
    for minute in spread(45, 5, 11):
        world.comment(post, minute, parent=3)
    world.comment(post, 20, parent=1)
    late = world.comment(post, 21, parent=3)
    world.comment(post, 22, parent=late)
    site = world.site(12)
    site.faults.order = order
    crawl(site)
    assert crawl(site, minute=24).comments == {"rain": 3}
    assert texts() == world.texts()
    replies = [row for row in comments() if row["kind"] == "reply"]
    assert len(replies) == 48
    assert {row["parent_id"] for row in replies} == {str(site.stream.ids[0]), str(site.stream.ids[2])}


def test_a_quiet_post_is_polled_ever_more_rarely_and_then_retired():
    world = World()
    world.post(1, [2, 3])
    site, config = world.site(0), settings(tracking_hours=24)
    topic, polls = Topic("rain", config.topic("rain")), []
    for cycle in range(1, 360):
        site.now = int(at(12 * cycle).timestamp())
        site.log.clear()
        run_cycle(site, topic, config.crawl)
        polls += [cycle] * kinds(site)["comments"]
    assert polls[1] - polls[0] < polls[2] - polls[1]
    assert len(polls) < 15
    assert 120 <= polls[-1] <= 122


def test_a_lively_post_is_followed_beyond_the_tracking_period():
    world = World()
    world.post(1, spread(100, 2, 480))
    site = world.site(0)
    for minute in range(12, 500, 24):
        crawl(site, minute=minute)
    assert texts() == world.texts()


def test_what_the_budget_leaves_out_is_partial_until_a_later_cycle_reads_it():
    world = World()
    world.post(1, spread(1000, 2, 20))
    site, config = world.site(24), settings(budget_minutes=3, **PACED)
    assert crawl(site, config).error is None
    times = [request.at for request in site.log]
    searched = [request.at for request in site.log if request.kind == "search"]
    assert times[-1] - times[0] <= 180
    assert searched[-1] - times[0] <= 60
    assert verdicts(0, 24) == {Reason.UNPOLLED}
    first = kinds(site)["comments"]
    crawl(site, config, minute=36)
    assert texts() == world.texts()
    assert first + kinds(site)["comments"] <= 1000 / 17
    assert verdicts(0, 36) == {"complete"}


def test_topics_share_the_budget():
    world = World()
    world.post(1, spread(2000, 2, 11))
    world.post(1, spread(900, 2, 11), text="今天下雪")
    config = settings(budget_minutes=5, **PACED)
    config.topics["snow"] = config.topic("rain").model_copy(update={"keywords": ("下雪",)})
    outcome = crawl(world.site(12), config, topics=["rain", "snow"])
    assert outcome.requests <= 300 / 4
    assert 400 < outcome.comments["snow"] < 900
    assert abs(outcome.comments["rain"] - outcome.comments["snow"]) < 60


def test_topics_that_the_budget_does_not_reach_get_their_turn_in_later_cycles():
    world, config = World(), settings(budget_minutes=2, **PACED)
    words = {f"topic{number}": f"第{number}号" for number in range(6)}
    for name, word in words.items():
        world.post(1, [2], text=word)
        config.topics[name] = config.topic("rain").model_copy(update={"keywords": (word,)})
    site, searched = world.site(12), set()
    for minute in range(12, 72, 12):
        crawl(site, config, topics=list(words), minute=minute)
        searched |= {request.query["q"] for request in site.log if request.kind == "search"}
    assert searched == set(words.values())


def test_search_continues_where_the_budget_stopped_it():
    world = World()
    for minute in spread(90, -50, -10):
        world.post(minute)
    world.comment(1, -20)
    site, config, asked = world.site(0), settings(budget_minutes=3, **PACED), []
    for minute in range(12, 108, 12):
        crawl(site, config, minute=minute)
        asked += [r.query["page"] for r in site.log if r.query.get("timescope", "").endswith("05-01-0")]
    assert [page for page in asked if page != "1"] == list("23456789")
    assert len(progress(POSTS)) == 90


def test_empty_recent_hours_do_not_keep_search_from_the_older_hit_that_vouches_for_them():
    world = World()
    world.post(-1200, [-1190])
    site, config = world.site(0), settings(budget_minutes=3, tracking_hours=24, **PACED)
    topic = Topic("rain", config.topic("rain"))
    for minute in range(12, 120, 12):
        site.now = int(at(minute).timestamp())
        run_cycle(site, topic, config.crawl)
    assert topic.collected == 1


def test_a_cycle_catches_up_after_downtime():
    world = World()
    for day in range(5):
        world.post(1440 * day + 1, [1440 * day + 5, 1440 * day + 30])
    site = world.site(12)
    crawl(site)
    assert verdicts(24, 7200) == {"missing"}
    crawl(site, minute=7200)
    assert texts() == world.texts()
    assert verdicts(0, 7200) == {"complete"}
    crawl(site, minute=7212)
    assert kinds(site)["search"] <= 3


def test_a_busy_hour_is_sampled_by_its_largest_threads_and_never_complete():
    world = World()
    for minute in spread(1500, 0, 59):
        world.post(minute, [minute + 0.5])
    big = world.post(3, spread(400, 4, 59))
    site = world.site(60)
    crawl(site, settings(**PACED))
    assert sum(row["post_id"] == str(site.stream.post_ids[big - 1]) for row in comments()) == 400
    assert verdicts(0, 60) == {Reason.CAPPED}


def test_a_new_keyword_takes_effect_at_the_next_run_and_an_old_one_ends():
    world = World()
    world.post(1, [2, 20])
    snow = world.post(1, text="今天下雪")
    world.comment(snow, 3, text="雪")
    site = world.site(12)
    crawl(site)
    crawl(site, settings({"keywords": ["下雪"]}), minute=24)
    assert texts() == ["雨很大1", "雪"]


def test_the_strict_filter_drops_loose_hits_and_the_query_is_stored():
    world = World()
    world.post(1, [2], text="#暴雨# 来了")
    site = world.site(12)
    hits = site.stream.matching("暴雨")
    site.stream.matching = lambda query: hits
    crawl(site, settings({"keywords": ["台风", "＃暴雨＃"], "strict": True}))
    assert [post["queries"] for post in progress(POSTS)] == ["#暴雨#"]


def test_a_linked_post_is_followed_however_old():
    world = World()
    world.post(-14400, [-14399, 20], text="长" * 200)
    site = world.site(12)
    config = settings({"posts": [f"https://m.weibo.cn/detail/{site.stream.post_ids[0]}"]})
    crawl(site, config)
    assert verdicts(-14400, 12) == {"complete"}
    assert verdicts(-14412, -14400) == {"missing"}
    crawl(site, config, minute=800)
    assert texts() == world.texts()
    assert kinds(site) == {None: 1, "comments": 1}
    assert progress(POSTS)[0]["text"] == "长" * 200


def test_a_timeline_is_read_past_its_pinned_posts_and_resumes():
    world = World()
    for _ in range(3):
        world.post(-(10**6), author_id=12345, pinned=True)
    for minute in spread(100, -600, 590):
        world.post(minute, [minute + 1], author_id=12345)
    world.post(5, [6], author_id=54321)
    site, config = world.site(600), settings({"accounts": ["https://weibo.com/u/12345"]})
    site.faults.inject("login", after=2, times=1, on="timeline")
    assert crawl(site, config, (0, 600)).error
    assert crawl(site, config, (0, 600)).error is None
    assert [request.query["page"] for request in site.log if request.kind == "timeline"] == ["3"]
    assert len(texts()) == 49
    assert verdicts(120, 600) == {"complete"}
    crawl(site, config, minute=612)
    assert kinds(site)["timeline"] == 1
    assert verdicts(600, 612) == {"complete"}


def test_a_backfill_is_complete_only_after_a_tracking_period_and_only_where_it_searched():
    world = World()
    world.post(1, [2, 400])
    crawl(world.site(9000), span=(0, 300))
    assert texts() == world.texts()
    assert verdicts(0, 120) == {Reason.UNSEARCHED}
    assert verdicts(120, 300) == {"complete"}
    assert verdicts(300, 600) == verdicts(-120, 0) == {"missing"}


def test_a_backfill_of_the_time_before_completes_the_start_of_an_earlier_one():
    world = World()
    world.post(-30, [5])
    world.post(1, [2])
    site = world.site(9000)
    crawl(site, span=(0, 300))
    crawl(site, span=(-300, 0))
    assert verdicts(-180, 300) == {"complete"}


def test_a_backfill_covers_its_range_thinly_first_and_resumes_inside_a_thread():
    world = World()
    for day in range(4):
        world.post(1440 * day + 1, spread(200, 1440 * day + 2, 1440 * day + 60))
    site, span = world.site(9000), (LEAD_IN, 5760)
    site.faults.inject("login", after=10, times=1, on="comments")
    assert crawl(site, span=span).error
    assert all(34 <= post["collected"] <= 60 for post in progress(POSTS))
    assert "complete" not in verdicts(0, 5760)
    crawl(site, span=span)
    resumed = kinds(site)
    assert texts() == world.texts()
    assert verdicts(0, 5760) == {"complete"}
    assert all("max_id" in request.query for request in site.log if request.kind == "comments")
    assert resumed["search"] <= 21  # the empty hours that no hit had vouched for yet, and the test


def test_repeating_a_finished_backfill_polls_every_post_again():
    world = World()
    world.post(1, [*spread(100, 2, 50), 9500])
    world.post(2, [9501])
    site = world.site(9000)
    crawl(site, span=(0, 60))
    assert crawl(site, span=(0, 60), minute=9600).comments == {"rain": 2}
    assert kinds(site) == {None: 1, "comments": 2}


def test_top_posts_reads_each_days_most_discussed_and_says_so():
    world = World()
    for minute, size in ((1, 5), (2, 30), (1441, 8), (1442, 3)):
        world.post(minute, spread(size, minute, minute + 9))
    site = world.site(9000)
    assert crawl(site, span=(LEAD_IN, 2880), top_posts=1).comments == {"rain": 38}
    assert verdicts(0, 120) == {Reason.NOT_TOP}
    crawl(site, span=(LEAD_IN, 2880))
    assert texts() == world.texts()
    assert verdicts(0, 2880) == {"complete"}


@pytest.mark.parametrize("pages", [50, 43])
def test_a_capped_hour_is_flagged_with_the_time_reached(pages):
    world = World()
    for minute in spread(600, 0, 60):
        world.post(minute)
    world.comment(600, 61)
    site = world.site(9000)
    site.faults.search_pages = pages
    crawl(site, span=(LEAD_IN, 300))
    assert max(int(request.query.get("page", 0)) for request in site.log) == pages
    assert all("region" not in request.query for request in site.log)
    [capped] = [search for search in progress(SEARCHES) if search["capped"]]
    assert at(0) <= capped["oldest"] <= at(60 - pages)
    assert verdicts(0, 180) == {Reason.CAPPED}
    assert verdicts(180, 300) == {"complete"}


@examples(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.randoms(use_true_random=True),
    st.sampled_from(ORDERS),
    st.sampled_from([2, 3, 9]),
    st.sampled_from(["500", "empty-page", "same-cursor", "400", "declined", "cut"]),
)
def test_whatever_the_order_budget_and_faults_everything_arrives_in_the_end(random, order, minutes, fault):
    world = World()
    for _ in range(3):
        post, roots = world.post(random.uniform(0, 20)), []
        for minute in sorted(random.uniform(20, 100) for _ in range(random.randint(1, 400))):
            parent = random.choice(roots[:5] + roots[-5:]) if roots and random.random() < 0.2 else None
            comment = world.comment(post, minute, parent)
            roots += [] if parent else [comment]
    site, config = world.site(0), settings(budget_minutes=minutes)
    site.faults.order = order
    site.faults.inject(fault, random.randint(3, 40), random.randint(1, 4), "comments")
    topic = Topic("rain", config.topic("rain"))
    for minute in range(12, 400, 12):
        site.now = int(at(minute).timestamp())
        scope = run_cycle(site, topic, config.crawl)
    assert sorted({sighting.comment.text for sighting in topic.seen}) == world.texts()
    assert topic.collected == len(world.comments)
    assert [statement.reason for statement in coverage.statements(scope)][-2:] == [None, Reason.OPEN]
