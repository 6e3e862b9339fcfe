"""The kinds of work that `benchmarks.faults` disturbs. Each sets itself up in the working folder."""

import json
import os
import random
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pyarrow as pa

from benchmarks.mock_llm import MockLLM, Reply, completion
from crawler.launch import crawl
from crawler.replay import ReplayServer
from flows.build import build
from flows.imports import import_files
from sentiment.labelled import read_measured
from weibo_pulse import code, load_comments, load_series, load_turning_points, sample
from weibo_pulse.coding.sheet import read_sheet
from weibo_pulse.core.settings import load_settings
from weibo_pulse.core.times import moment
from weibo_pulse.store import Store

START, DAYS = moment("2024-03-04"), 3
SINCE, UNTIL = f"{START:%FT%H:%M%z}", f"{START + timedelta(days=DAYS):%FT%H:%M%z}"
WORDS = ["加油", "失望", "今天", "谢谢", "什么时候", "太差了", "开心", "通知"]
SETTINGS = '[topics.t]\nkeywords = ["word"]\n'
FORMAT_1 = Path(__file__).parents[1] / "tests" / "stored" / "format-1"


def stored_tables() -> list[pd.DataFrame]:
    loaders = (load_comments, load_series, load_turning_points)
    tables = (load(topic) for topic in Store().topics() for load in loaders)
    return [table.drop(columns="first_seen_at", errors="ignore") for table in tables]


@dataclass
class Work:
    """Each trial of it begins with a copy of the folder `start` as its store."""

    command: list[str]
    """A module and its arguments."""
    again: Callable[[], object]
    """The same work, in this process."""
    settings: str = SETTINGS
    outcome: Callable[[], list[pd.DataFrame]] = stored_tables
    """What must end as after an undisturbed run."""
    takes_turns: bool = True
    """Whether two of it may be started at once."""


@contextmanager
def importing() -> Iterator[Work]:
    pd.concat([_first_import()[:200], _comments(2, 600)]).to_csv("new.csv", index=False)
    yield Work(["flows", "import", "new.csv"], lambda: import_files("new.csv", "t", "data"))


@contextmanager
def building() -> Iterator[Work]:
    _first_import()
    Path("weibo-pulse.toml").write_text(SETTINGS, encoding="utf-8")
    with _replayed_weibo():
        _crawl("start")
    yield Work(["flows", "build", "--workers", "2"], build)


@contextmanager
def rescoring() -> Iterator[Work]:
    _first_import()
    settings = SETTINGS + 'exclude = ["通知"]\n'
    yield Work(["flows", "build", "--rescore"], lambda: build(rescore=True), settings)


@contextmanager
def crawling() -> Iterator[Work]:
    def crawl_and_build() -> None:
        _crawl("data")
        build("data")

    _first_import()
    with _replayed_weibo():
        command = ["scrapy", "crawl", "weibo", "-a", f"since={SINCE}", "-a", f"until={UNTIL}"]
        yield Work(command, crawl_and_build)


@contextmanager
def upgrading() -> Iterator[Work]:
    """The first build of a released store, which has a crawled and an imported topic, and rows in its inbox."""

    def outcome() -> list[pd.DataFrame]:
        schemas = {
            str(path): pd.read_parquet(path).columns.tolist() for path in Path("data").rglob("*.parquet")
        }
        files = pd.Series({"format": Store().catalog().format_version} | schemas).sort_index()
        return [*stored_tables(), files.to_frame()]

    shutil.copytree(FORMAT_1, "start")
    yield Work(["flows", "build", "--rescore"], lambda: build(rescore=True), "", outcome)


@contextmanager
def measuring() -> Iterator[Work]:
    """The build that applies a new measure to the stored comments."""
    from sentiment.training.measure import train_measure  # needs the `train` extra

    rows = _first_import()
    rows.assign(thanks=rows["text"].str.contains("谢谢").map({True: "yes", False: "no"})).to_csv("coded.csv")
    train_measure([read_measured(Path("coded.csv"), "thanks")], "thanks", Path("thanks"))
    yield Work(["flows", "build"], build, SETTINGS + 'measures = ["thanks"]\n')


@contextmanager
def coding() -> Iterator[Work]:
    """`code`. A fault may cost the one answer that was on its way, and no other is paid for twice."""

    def reply(texts: dict[str, str]) -> Reply:
        return completion(
            json.dumps({key: "joy" if "开心" in text else "anger" for key, text in texts.items()})
        )

    def outcome() -> list[pd.DataFrame]:
        asked = Counter(map(tuple, server.answered))
        server.answered.clear()
        assert asked.total() - len(asked) <= 1, "answers were paid for twice"
        files = sorted(path.name for path in output.parent.iterdir())
        return [
            pd.DataFrame(read_sheet(output).columns),
            pd.DataFrame({"batch": sorted(asked)}),
            pd.DataFrame(files),
        ]

    _first_import()
    sample("t", "start", size=30, output="sheet.xlsx")
    output = Path("data/sheets/coded.xlsx").absolute()  # in the store, where the saboteur watches
    with MockLLM(reply) as server:
        yield Work(
            ["flows", "code", "sheet.xlsx", "--endpoint", server.address, "--llm", "mock", "-o", str(output)],
            lambda: code("sheet.xlsx", endpoint=server.address, llm="mock", output=output),
            outcome=outcome,
            takes_turns=False,
        )


WORKS: dict[str, Callable[[], AbstractContextManager[Work]]] = {
    "import": importing,
    "build": building,
    "rescore": rescoring,
    "crawl": crawling,
    "upgrade": upgrading,
    "measure": measuring,
    "code": coding,
}


def _comments(seed: int, size: int) -> pd.DataFrame:
    draw = random.Random(seed)
    times = [START + timedelta(minutes=draw.randrange(DAYS * 1440)) for _ in range(size)]
    return pd.DataFrame(
        {
            "created_at": times,
            "post_id": [int(time.timestamp()) // 40_000 for time in times],
            "author_id": [draw.randrange(300) for _ in times],
            "text": ["".join(draw.choices(WORDS, k=3)) for _ in times],
        }
    )


def _first_import() -> pd.DataFrame:
    """Make the store `start`, and return the comments that it holds."""
    rows = _comments(1, 600)
    rows.to_csv("old.csv", index=False)
    import_files("old.csv", "t", "start")
    return rows


@contextmanager
def _replayed_weibo() -> Iterator[None]:
    with ReplayServer(pa.Table.from_pandas(_comments(3, 900))) as server:
        os.environ |= {"WEIBO_BASE_URL": server.url, "SCRAPY_SETTINGS_MODULE": "crawler.settings"}
        yield


def _crawl(store: str) -> None:
    outcome = crawl(store, ["t"], load_settings(), since=SINCE, until=UNTIL)
    assert outcome.error is None, outcome.error
