"""The demo's run: the real flow, set up as a user would set it up against a replay server."""

import os
from datetime import timedelta
from pathlib import Path

import pyarrow as pa

from crawler.replay import ReplayServer
from flows.build import build
from flows.cli.common import note
from flows.demo.story import Story, tell
from flows.server import environment, prefect_server
from flows.summary import Summary
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import Settings
from weibo_pulse.files import write_table
from weibo_pulse.report import write_report
from weibo_pulse.schema import POSTS
from weibo_pulse.store import Store

TOPIC = "synthetic-demo"
LEAD_IN_HOURS = 2
"""A bin is complete once the tracking period before it is searched. Nothing precedes the story."""

EXPORT = "synthetic-export.csv"
EXPORTED_ACCOUNTS = 5
"""The export holds the comments of every fifth account."""

SETTINGS = f"""# Written by `weibo-pulse demo`, for its own run.
[crawl]
tracking_hours = {LEAD_IN_HOURS}

[topics.{TOPIC}]
keywords = ["{{keyword}}"]
forecast = true
report = "{TOPIC}.html"
"""


def run_demo(store: Store) -> tuple[Story, Summary]:
    story = tell()
    store.admit(TOPIC, "replay")
    stored_posts = store.read(POSTS, TOPIC, columns=["post_id"])["post_id"].to_pylist()
    if not set(stored_posts) <= set(story.posts["post_id"].to_pylist()):
        raise PulseError(
            f"{store.root} holds the story of an earlier release's demo, which would mix with today's.",
            "Give another folder with --data, or remove that one.",
        )
    if store.record(TOPIC).built.days:  # an earlier demo's, perhaps scored by an earlier model
        build(store.root, TOPIC, settings=Settings(), rescore=True)
    settings = store.root / f"{TOPIC}.toml"
    settings.write_text(SETTINGS.format(keyword=story.keyword), encoding="utf-8")
    with ReplayServer(story.comments, story.posts, clock=story.end) as server:
        own = {"WEIBO_PULSE_CONFIG": str(settings), "WEIBO_BASE_URL": server.url}
        unset = {name: None for name in os.environ if name.startswith(("WEIBO_COOKIE", "PREFECT_API_"))}
        note("Starting Prefect.")
        with environment(unset | own), prefect_server():
            from flows.run import run

            note(f"Crawling {len(story.comments):,} comments from {server.url}.")
            since = min(story.chapters) - timedelta(hours=LEAD_IN_HOURS)
            summary = run(store.root, TOPIC, since, story.end)
    if report := summary.topics[0].report:  # a run's own report quotes nothing, but these texts are made up
        write_report(report, TOPIC, store.root, quotes=True, events=story.events)
    return story, summary


def write_export(story: Story, folder: Path) -> Path:
    """Write a part of the story as a file such as a researcher would bring, with columns of her own."""
    comments = story.comments.drop_columns("parent_id")
    is_exported = comments["author_id"].to_numpy() % EXPORTED_ACCOUNTS == 0
    write_table(folder / EXPORT, comments.filter(pa.array(is_exported)))
    return folder / EXPORT
