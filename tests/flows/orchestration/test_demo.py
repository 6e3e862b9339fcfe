import subprocess
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pandas as pd

from flows.demo.story import tell
from weibo_pulse import load_comments, load_series, load_turning_points
from weibo_pulse.core.regions import regions
from weibo_pulse.core.times import BEIJING


def test_the_story_is_large_varied_and_repeatable():
    story = tell()
    comments = story.comments.to_pandas()
    assert story == tell()
    assert len(comments) >= 20_000
    assert comments.comment_id.is_unique
    assert comments.text.nunique() > 5_000
    assert story.end - min(story.chapters) >= timedelta(days=10)
    assert set(comments.region) >= set(regions())
    assert all("虚构" in text and story.keyword in text for text in story.posts["text"].to_pylist())
    assert set(comments.parent_id.dropna()) < set(comments.comment_id)
    sizes = comments.post_id.value_counts()
    assert sizes.max() > 5 * sizes.median()
    hours = Counter(comments.created_at.dt.tz_convert(BEIJING).dt.hour)
    assert hours[21] > 5 * hours[4]


def test_the_demo_collects_it_all_and_finds_its_turns_whatever_the_users_settings(monkeypatch):
    Path("weibo-pulse.toml").write_text("not TOML")
    monkeypatch.setenv("WEIBO_PULSE_DATA", "mine")
    monkeypatch.setenv("PREFECT_API_URL", "unusable")
    done = subprocess.run([sys.executable, "-m", "flows", "demo"], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "SYNTHETIC" in done.stderr and "Warning" not in done.stderr
    assert not Path("mine").exists()

    story = tell()
    assert sorted(load_comments(data="demo-data").comment_id) == sorted(
        story.comments["comment_id"].to_pylist()
    )
    series = load_series(data="demo-data", since=min(story.chapters))
    assert set(series.status) == {"complete"}
    turns = load_turning_points(data="demo-data").query("kind == 'mood'").bin_start
    for start in list(story.chapters)[1:]:
        assert (turns - start).abs().min() <= timedelta(hours=1), start
    assert len(pd.read_parquet("demo-data/forecasts"))
    assert "The last bins" in done.stdout
    assert str(Path("demo-data/synthetic-demo.html").absolute()) in done.stdout
    assert Path("demo-data/synthetic-demo.html").stat().st_size
