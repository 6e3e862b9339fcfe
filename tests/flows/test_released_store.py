"""A store written in format 1, from model-written texts. Every later release must open it: never regenerate it."""

import shutil
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from flows.build import build
from flows.imports import undo_import
from flows.upgrade import upgrade
from tests.crowds import crowd, keep
from tests.stores import at, comment, contents, deliver
from weibo_pulse import PulseError, compare, load_comments, load_series
from weibo_pulse.core import atomic
from weibo_pulse.core.arrays import with_column
from weibo_pulse.schema import COVERAGE, STORED
from weibo_pulse.store import Store, locked


@pytest.fixture(autouse=True)
def store(isolated):
    return Store(shutil.copytree(Path(__file__).parents[1] / "stored" / "format-1", "data"))


def test_every_file_opens_whole(store):
    for table in STORED:
        for path in (store.root / table.name).rglob("*.parquet"):
            written = pd.read_parquet(path)
            day = path.stem if table.by_day else None
            read = store.read_file(table, written["topic"][0], day).to_pandas()
            pd.testing.assert_frame_equal(read[written.columns], written)
    assert load_series("台风")["n"].sum() == len(load_comments("台风")) == 49
    assert load_series("台风", as_of=at(146))["n"].sum() == 49
    assert load_series("files", freq="1d")["n"].tolist() == [12]


def test_its_inbox_merges_and_its_imports_can_be_undone():
    build(rescore=True)
    assert len(load_comments("台风")) == 60
    undo_import("a.csv", "files")
    assert load_comments("files")["source"].tolist() == ["b.csv"] * 7


def test_rescoring_masks_the_numbers_that_format_1_kept(store):
    plea = "求助 请打13812345678 <3 …全文"
    for path in [*store.root.rglob("*.parquet"), *store.root.rglob("*.part")]:
        if "text" in (rows := pq.read_table(path)).column_names:
            pq.write_table(with_column(rows, "text", pa.repeat(plea, len(rows))), path)
    build(rescore=True)
    for table in ("comments", "posts", "overlaps"):
        texts = pd.read_parquet(store.root / table)["text"]
        assert set(texts) == {"求助 请打******** <3 …全文"}


def upgraded():
    """A build upgrades the store first, and then stops because the scorer is another."""
    with pytest.raises(PulseError, match="--rescore"):
        build()


def test_reading_changes_nothing_and_gives_todays_errors():
    before = contents()
    series = load_series("台风").dropna(subset="score_stderr")
    stored = pd.read_parquet("data/series").query("topic == '台风'").set_index("bin_start")
    assert (series["score_stderr"].to_numpy() > stored["score_stderr"][series["bin_start"]].to_numpy()).all()
    assert series["score_noise"].notna().all() and series["anger_share"].isna().all()
    assert load_comments("台风")[["emotion", "curated", "source_id"]].isna().all(axis=None)
    assert compare("台风").groups["n"][0] == load_comments("台风")["score"].count()
    assert contents() == before


def test_the_upgrade_changes_no_number_and_every_reader_opens_its_files(store):
    before = {topic: (load_comments(topic), load_series(topic)) for topic in store.topics()}
    upgraded()
    assert store.catalog().format_version == 2
    for topic, (comments, series) in before.items():
        pd.testing.assert_frame_equal(load_comments(topic), comments)
        pd.testing.assert_frame_equal(
            load_series(topic).drop(columns="seen_share"), series.drop(columns="seen_share")
        )
    store.adopt_key()
    deliver([comment(3000)], topic="files")
    build(rescore=True)
    for table in STORED:
        if (store.root / table.name).exists():
            files = f"data/{table.name}/{'*/' if table.by_day else ''}*.parquet"
            frame = pd.read_parquet(f"data/{table.name}")
            assert list(frame) == table.schema.names == pl.read_parquet(files).columns
            assert len(duckdb.sql(f"from '{files}'").df()) == len(frame)


def test_an_upgrade_that_is_killed_at_any_rename_is_finished_by_the_next(store, monkeypatch):
    shutil.copytree("data", "original")
    renames, move = [], atomic.move

    def move_or_die(source, target):
        renames.append(target)
        if len(renames) == fatal:
            raise KeyboardInterrupt
        move(source, target)

    def upgrade_at(data):
        with locked(Store(data)):
            upgrade(Store(data), at(500))

    monkeypatch.setattr(atomic, "move", move_or_die)
    fatal = 0
    upgrade_at("data")
    for fatal in range(1, len(renames) + 1, 2):
        data = shutil.copytree("original", f"killed-{fatal}")
        renames.clear()
        with pytest.raises(KeyboardInterrupt):
            upgrade_at(data)
        assert load_series("台风", data)["n"].sum() == 49
        upgrade_at(data)
        assert sorted(contents(data).values()) == sorted(
            contents("data").values()
        )  # batches are named by the clock


def test_a_share_over_a_partly_rescored_bin_leaves_the_nulls_out():
    rows = crowd([4]).assign(p_anger=[0.2, 0.6, None, None])
    keep(rows, data="other")
    assert load_series(data="other")["anger_share"][0] == pytest.approx(0.4)


def test_the_upgrade_judges_withheld_bins_again():
    old = Store(shutil.copytree(Path(__file__).parents[1] / "crawler" / "withheld-format-1", "withheld"))
    before = len(old.read_file(COVERAGE, "newest"))
    with locked(old):
        upgrade(old, at(10**6))
    added = old.read_file(COVERAGE, "newest").to_pandas()[before:]
    bins = (added["end"] - added["start"]) / pd.Timedelta("12min")
    assert bins[added["status"] == "partial"].sum() >= 67 and (bins * added["lacking"]).sum() == 2700
