"""Every feature, as a command and from Python, on a small and a large input. `benchmarks.speed` runs it."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import sentiment
import weibo_pulse
from benchmarks.data import reference
from benchmarks.mock_llm import MockLLM, Reply, completion
from benchmarks.timing import Cost, call, command
from flows.build import build
from flows.cli.common import note, print_table
from flows.imports import import_files
from flows.status import topic_status
from sentiment.evaluation import evaluate
from sentiment.labelled import read_labelled, read_measured
from sentiment.scorer import load_scorer
from sentiment.training.measure import train_measure
from weibo_pulse.core.times import BINS_A_DAY
from weibo_pulse.report import write_report
from weibo_pulse.store import Store

Features = dict[str, tuple[list[object], Callable[[], object]]]
"""For each feature, a command's arguments and the Python that does the same."""

SMALL_ROWS = 2000
SHEET_ROWS = {"small": 300, "large": 2000}
BY_COMMAND, BY_CALL = Path("by-command"), Path("by-call")
"""What a feature makes goes here, and is removed after it."""


def storing(data: str, file: Path) -> Features:
    texts = pd.read_parquet(file)["text"].tolist()
    return {
        "import": (
            ["import", file, "--topic", "t", "--data", BY_COMMAND],
            lambda: import_files(file, "t", BY_CALL),
        ),
        "score a file": (
            ["score", "--input", file, "--output", "scored.parquet"],
            lambda: sentiment.score(texts),
        ),
        "status": (["status", "--data", data], lambda: topic_status(Store(data), "t")),
        "build, nothing new": (["build", "--data", data], lambda: build(data)),
    }


def reading(data: str) -> Features:
    export = ["export", "--data", data, "--output", "table.parquet"]

    def days(**selection: object) -> tuple[list[object], Callable[[], object]]:
        options = [part for name, value in selection.items() for part in (f"--{name}", value)]
        return (
            [*export, "--freq", "1d", *options],
            lambda: weibo_pulse.load_series(data=data, freq="1d", **selection),
        )

    return {
        "series": (export, lambda: weibo_pulse.load_series(data=data)),
        "series by day": days(),
        "the same with where": days(where="p_negative > 0.8"),
        "the same with mentions": days(mentions="医院"),
        "the same by thread": days(by="post_id"),
        "the same by word": days(by="word"),
        "regions": ([*export, "--table", "regions"], lambda: weibo_pulse.load_regions(data=data)),
        "comments": ([*export, "--table", "comments"], lambda: weibo_pulse.load_comments(data=data)),
    }


def analysing(data: str) -> Features:
    on = ["--data", data]
    bins = weibo_pulse.load_series(data=data)["bin_start"]
    since, until = bins.iloc[-7 * BINS_A_DAY], bins.iloc[-1]
    return {
        "compare at an event": (
            ["compare", *on, "--event", since, "--window", "7d"],
            lambda: weibo_pulse.compare(data=data, event=since, window="7d"),
        ),
        "campaigns": (["campaigns", *on], lambda: weibo_pulse.campaigns(data=data)),
        "forecast": (["forecast", *on], lambda: weibo_pulse.forecast(data=data)),
        "backtest a week": (
            ["backtest", *on, "--since", since],
            lambda: weibo_pulse.backtest(data=data, since=since),
        ),
        "explain a week": (
            ["explain", *on, "--since", since, "--until", until],
            lambda: weibo_pulse.explain(data=data, since=since, until=until),
        ),
        "report": (["report", *on], lambda: write_report("report.html", data=data)),
    }


def coding(data: str, endpoint: str) -> Features:
    """The sheet is coded by the rules, since only its size matters here."""
    size, blank, coded = SHEET_ROWS[data], Path(f"{data}-blank.xlsx"), Path(f"{data}-coded.csv")
    sheet = weibo_pulse.sample(data=data, size=size, output=blank)
    codes = np.sign(sentiment.score(sheet["text"])["rule_score"]).astype(int)
    sheet.assign(code=codes.map({-1: "negative", 0: "neutral", 1: "positive"})).to_csv(coded, index=False)

    def evaluate_sheet() -> None:
        rows = read_labelled(coded)
        evaluate(load_scorer(), rows.texts, rows.labels, rows.emotions, rows.weights)

    return {
        "sample": (
            ["sample", "--data", data, "--size", size, "--output", BY_COMMAND / "sheet.xlsx"],
            lambda: weibo_pulse.sample(data=data, size=size, output=BY_CALL / "sheet.xlsx"),
        ),
        "code, by a server that answers at once": (
            ["code", blank, "--endpoint", endpoint, "--llm", "mock", "--output", BY_COMMAND / "coded.xlsx"],
            lambda: weibo_pulse.code(blank, endpoint=endpoint, llm="mock", output=BY_CALL / "coded.xlsx"),
        ),
        "evaluate the sheet": (["evaluate", coded], evaluate_sheet),
        "compare --codes": (
            ["compare", "--data", data, "--codes", coded],
            lambda: weibo_pulse.compare(data=data, codes=coded),
        ),
        "train --measure": (
            ["train", coded, "--measure", "tone", "--output", BY_COMMAND],
            lambda: train_measure([read_measured(coded, "tone")], "tone", BY_CALL),
        ),
    }


def every_feature(stream: Path, comments: pd.DataFrame) -> None:
    """The stream is already imported into the store `large`."""
    recent = comments[comments["created_at"] > comments["created_at"].max() - pd.Timedelta(days=20)]
    recent.sample(SMALL_ROWS, random_state=0).to_parquet("small.parquet")
    import_files("small.parquet", "t", "small", continuous=True)
    costs: dict[str, list[Cost]] = {}
    with MockLLM(_all_neutral) as server:
        for data, file in (("small", Path("small.parquet")), ("large", stream)):
            features = storing(data, file) | reading(data) | analysing(data) | coding(data, server.address)
            for name, (arguments, work) in features.items():
                note(f"{name}: {data}")
                _start_afresh()
                if data == "small":
                    work()  # Python's figures leave out imports and loading
                    _start_afresh()
                costs.setdefault(name, []).extend([command(*arguments), call(work)])
    header = ["", f"command, {SMALL_ROWS:,} rows", "Python", f"command, {len(comments):,} rows", "Python"]
    print_table(header, [[name, *(cost.seconds for cost in row)] for name, row in costs.items()], "\nSeconds")


def single_commands() -> None:
    quick = (["--help"], ["score", "你好"])
    rows = [[arguments[0], min(command(*arguments).seconds for _ in range(3))] for arguments in quick]
    training = command("train", reference("labelled/other_train.parquet"), "--epochs", 1, "--output", "tuned")
    rows += [["train, one pass", training.seconds], ["demo (the flow)", command("demo").seconds]]
    print_table(["", "seconds"], rows, "\nOther commands")


def _all_neutral(texts: dict[str, str]) -> Reply:
    return completion(json.dumps(dict.fromkeys(texts, "neutral")))


def _start_afresh() -> None:
    for folder in (BY_COMMAND, BY_CALL):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
