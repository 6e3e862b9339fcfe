import json
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from flows.imports import FilesRefused, import_files, undo_import
from weibo_pulse import PulseError, load_comments, load_series
from weibo_pulse.core.ids import make_id
from weibo_pulse.core.times import moment

HEADER = "昵称,评论内容,评论时间\n"
ROWS = ["甲,武汉加油,2020-03-01 10:01\n", "乙,太失望了,2020-03-01 10:30\n", "丙,口罩到了,2020-03-01 11:00\n"]


def saved(name, *rows):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(HEADER + "".join(rows), "utf-8")
    return name


def texts():
    return list(load_comments().text)


def run(*arguments):
    return CliRunner().invoke(app, ["import", *arguments], catch_exceptions=False).stdout


def test_the_command_says_what_it_took_and_what_it_left_out():
    output = run(saved("a.csv", *ROWS, ROWS[0], "丁,坏行,不是时间\n"), "--topic", "#武汉加油#")
    for words in (
        "4 rows read",
        "text = '评论内容'",
        "cannot be read (line 6)",
        "3 distinct comments stored (+3)",
    ):
        assert words in output
    assert list(load_series("#武汉加油#").status) == [
        "imported",
        "missing",
        "imported",
        "missing",
        "missing",
        "imported",
    ]
    result = json.loads(run("a.csv", "--continuous", "--json"))
    assert (result["files"][0]["unreadable"][0]["lines"], result["build"]["added"]) == ([6], 0)
    assert list(load_series().n) == [1, 0, 1, 0, 0, 1]
    assert "0 distinct comments stored (-3)" in run("a.csv", "--undo")
    assert load_series().empty


def test_a_dry_run_and_a_refusal_leave_nothing_behind():
    assert "3 rows read" in run(saved("a.csv", *ROWS), "--dry-run")
    with pytest.raises(PulseError, match="--year"):
        import_files(saved("b.csv", "甲,好,3月1日 10:01\n"), "t")
    with pytest.raises(PulseError, match="--topic"):
        import_files("a.csv")
    assert {path.name for path in Path().iterdir()} == {"a.csv", "b.csv", "home"}


def test_importing_again_replaces_and_a_refusal_does_not():
    saved("a.csv", "甲,好,3月1日 10:01\n")
    import_files("a.csv", "t", year=2021, continuous=True)
    assert import_files("a.csv", "t", year=2020).files[0].replaced
    with pytest.raises(FilesRefused):
        import_files("a.csv", "t")
    assert list(load_series().bin_start) == [pd.Timestamp("2020-03-01T02:00Z")]


def test_overlapping_files_store_a_comment_once_and_undo_is_exact():
    import_files([saved("one/a.csv", *ROWS[:2]), saved("two/a.csv", *ROWS[1:])], "t")
    assert texts() == ["武汉加油", "太失望了", "口罩到了"]
    assert set(load_comments().source) == {"a.csv", "a.csv (2)"}
    shutil.rmtree("one")
    undo_import("one/a.csv", dry_run=True)
    assert len(texts()) == 3
    undo_import("one/a.csv")
    assert texts() == ["太失望了", "口罩到了"]
    with pytest.raises(PulseError, match=r"not imported.*a.csv \(2\)"):
        undo_import("one/a.csv")


def test_a_copy_is_the_same_source():
    import_files(saved("a.csv", ",好,2020-03-01 10:01\n"), "t")
    import_files(shutil.copy("a.csv", "b.csv"))
    import_files(saved("c.csv", ROWS[0]))
    import_files(shutil.copy("a.csv", "c.csv"), replace=True)
    assert texts() == ["好"]


def test_a_folder_gives_its_tables_and_names_the_refused():
    (
        saved("data/a.csv", ROWS[0]),
        saved("data/deep/b.csv", ROWS[1]),
        saved("data/none.csv"),
        saved("data/~$a.csv", "?"),
    )
    Path("data/notes.md").write_text("# notes")
    for _ in range(2):  # by then the store lies in the same folder
        assert len(import_files("data", "t").files) == 2
    saved("data/bad.csv", "甲,好,刚刚\n"), saved("data/c.csv", ROWS[2])
    with pytest.raises(FilesRefused, match=r"(?s)1 of 4 files.*bad\.csv.*relative"):
        import_files("data/", "t")
    assert len(texts()) == 3
    assert len(undo_import("data/*.csv").files) >= 2
    assert "口罩到了" not in texts()


def test_counts_equal_a_query_over_real_comments(shared):
    rows = pq.read_table(shared / "data/streams/covid_comments.parquet").slice(400_000, 8_000)
    pq.write_table(rows, "part.parquet")
    import_files("part.parquet", "t", continuous=True)
    series = pd.read_parquet("data/series")
    expected = duckdb.sql(
        "select count(*), count(distinct author_id), count(distinct post_id) from 'part.parquet' "
        "group by epoch(created_at)::bigint // 720 order by min(created_at)"
    ).fetchall()
    assert (
        list(series[series.n > 0][["n", "n_authors", "n_posts"]].itertuples(index=False, name=None))
        == expected
    )
    assert set(series.status) == {"imported"}


@pytest.mark.parametrize("latest", ["a-latest.csv", "z-latest.csv"])
def test_a_copy_that_moves_on_takes_no_rows_from_its_original(latest):
    for day, row in enumerate(ROWS):
        import_files(sorted([saved(f"day{day}.csv", row), saved(latest, row)]), "t")
        Path(f"day{day}.csv").unlink()
    assert len(texts()) == 3
    undo_import(latest)
    assert texts() == ["武汉加油", "太失望了"]


def test_a_file_that_was_moved_and_then_changed_can_be_replaced():
    import_files(saved("a.csv", ROWS[0]), "t")
    import_files(Path("a.csv").rename("b.csv"))
    import_files(saved("b.csv", ROWS[1]), replace=True)
    assert texts() == ["太失望了"]


def test_brackets_in_a_files_name_undo_no_other_file():
    import_files([saved("a[1].csv", ROWS[0]), saved("a1.csv", ROWS[1])], "t")
    undo_import("a[1].csv")
    assert texts() == ["太失望了"]


def test_a_comment_that_one_file_holds_with_and_without_its_id_counts_once():
    intact = make_id(moment("2020-03-01 10:01"), 3)
    Path("a.csv").write_text(f"评论id,{HEADER}4.48E+15,{ROWS[0]}{intact},{ROWS[0]}", "utf-8")
    import_files("a.csv", "t")
    assert list(load_comments().comment_id) == [intact]
