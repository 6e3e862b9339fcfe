"""A store written in format 1, from model-written texts. Every later release must open it: never regenerate it."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from flows.build import build
from flows.imports import undo_import
from tests.stores import at
from weibo_pulse import load_comments, load_series
from weibo_pulse.schema import STORED
from weibo_pulse.store import Store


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
