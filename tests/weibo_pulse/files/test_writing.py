import csv
import os
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from weibo_pulse.core.errors import PulseError
from weibo_pulse.files import TableWriter, as_text, read_tables, write_table, writing

ENDINGS = ["csv", "tsv", "xlsx", "json", "jsonl", "parquet"]
RISKY = [
    "=1+1",
    "+好",
    "-好",
    "@某人",
    "\t=A1",
    "'=x",
    "{=A1}",
    "4822448576926181",
    "007",
    "-1",
    "武汉😊\n加油",
]


def read_back(path, column):
    return [cell for rows in read_tables(path) for cell in as_text(rows[column]).to_pylist()]


@pytest.mark.parametrize("ending", ENDINGS)
def test_texts_come_back_unchanged(ending):
    write_table(f"out/o.{ending}", pa.table({"text": RISKY}))
    assert read_back(f"out/o.{ending}", "text") == RISKY
    assert os.listdir("out") == [f"o.{ending}"]  # noqa: PTH208


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text() | st.text("'=-+@\t\r\n \",0123456789e好") | st.from_regex(r"[0-9]{12}\t*"), min_size=1)
)
def test_any_text_comes_back_from_csv(texts):
    write_table("o.csv", pa.table({"n": range(len(texts)), "text": texts}))
    assert read_back("o.csv", "text") == texts


def test_csv_is_safe_in_a_spreadsheet():
    write_table("o.csv", pa.table({"=name": RISKY, "id": [4822448576926181] * len(RISKY)}))
    assert Path("o.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("o.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [cell for cell, _ in rows if cell.lstrip().startswith(tuple("=+-@"))] == ["-1"]
    assert rows[1][1] == rows[8][0] == "4822448576926181\t"
    assert pd.read_csv("o.csv")["id"][0] == 4822448576926181
    assert duckdb.sql("select distinct id from 'o.csv'").fetchall() == [(4822448576926181,)]


def test_a_workbook_holds_no_formula_and_shows_beijing_time():
    at = datetime(2020, 3, 1, 6, tzinfo=UTC)
    write_table("o.xlsx", pa.table({"text": RISKY, "at": [at] * len(RISKY)}))
    sheet = openpyxl.load_workbook("o.xlsx").active
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert str(sheet["B2"].value) == "2020-03-01 14:00:00"


@pytest.mark.parametrize("number", [4822448576926181001, -4822448576926181001])
@pytest.mark.parametrize("ending", ENDINGS)
def test_long_integers_keep_every_digit(ending, number):
    write_table(f"o.{ending}", pa.table({"text": ["一", "二"], "hash": [number, 1]}))
    assert read_back(f"o.{ending}", "hash") == [str(number), "1"]


def test_unknown_numbers_are_empty_and_times_have_their_offset():
    frame = pd.DataFrame(
        {"at": pd.to_datetime(["2020-03-01T06:00Z"]), "n": pd.array([None], "Int64"), "y": float("nan")}
    )
    write_table("o.csv", frame)
    assert Path("o.csv").read_text("utf-8-sig").splitlines()[1] == '"2020-03-01 14:00:00+08:00",,'


@pytest.mark.parametrize("ending", ENDINGS)
def test_parts_may_differ_in_columns_and_types(ending):
    with TableWriter(f"o.{ending}") as writer:
        writer.write(pa.table({"text": ["一"], "likes": [1]}))
        writer.write(pa.table({"late": ["新"], "text": ["二"], "likes": ["赞"]}))
    assert read_back(f"o.{ending}", "likes") == ["1", "赞"]
    assert read_back(f"o.{ending}", "late") == ["", "新"]


def test_a_failure_leaves_the_old_file(monkeypatch):
    write_table("out/o.xlsx", pa.table({"text": ["旧"]}))
    monkeypatch.setattr(writing, "EXCEL_ROWS", 1)
    with pytest.raises(PulseError, match="does not fit"):
        write_table("out/o.xlsx", pa.table({"text": ["一", "二"]}))
    assert [path.name for path in Path("out").iterdir()] == ["o.xlsx"]
    assert read_back("out/o.xlsx", "text") == ["旧"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".json", ".parquet"])
def test_a_full_disk_is_reported_as_such(monkeypatch, ending):
    with Path("/dev/full").open("wb", buffering=0) as full, pytest.raises(OSError, match="No space left"):
        monkeypatch.setattr(writing, "replacing", lambda path: full)
        write_table(f"out{ending}", pa.table({"text": ["好"]}))


def test_an_unknown_ending_is_refused_at_once():
    with pytest.raises(PulseError, match=r"\.csv \.tsv"):
        TableWriter("o.doc")
