import subprocess
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from flows.demo.show import TOPIC, run_demo, write_export
from flows.demo.story import tell
from tests.crowds import crowd, keep
from weibo_pulse import PulseError, campaigns, compare, load_comments, load_series, load_turning_points
from weibo_pulse.core.classes import EMOTIONS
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
    assert comments.text.str.contains("#").mean() > 0.1
    leading = comments.groupby(comments.created_at.dt.floor("6h")).true_emotion.agg(
        lambda names: names.mode()[0]
    )
    assert set(leading) >= {"anger", "sadness", "fear", "joy", "support"}


def test_the_export_holds_a_study():
    path = write_export(tell(), Path())
    own = ("--keep", "gender,account_type,true_emotion")
    CliRunner().invoke(
        app, ["import", str(path), "--topic", "zoo", "--workers", "1", *own], catch_exceptions=False
    )
    comments = load_comments()
    assert len(comments) == len(pd.read_csv(path)) < 6_000
    assert set(comments.true_emotion) == {emotion.name for emotion in EMOTIONS}
    [verified] = compare(by="account_type").differences.itertuples()
    assert verified.group == "verified" and verified.lower > 0.05
    assert abs(compare(by="gender").differences["difference"].iloc[0]) < verified.difference / 3
    assert campaigns()["text"].str.contains("合理调价").tolist() == [True]


def test_another_story_is_not_mixed_with_todays():
    store = keep(crowd([5]), topic=TOPIC, posts={"1": "另一个故事"})
    with pytest.raises(PulseError, match="earlier release"):
        run_demo(store)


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
    assert "<q>【虚构】" in Path("demo-data/synthetic-demo.html").read_text(encoding="utf-8")
    assert "synthetic-export.csv" in done.stdout and len(campaigns(data="demo-data")) == 1
