"""Files that change, grow, overlap or come in pieces. No row is lost, and none counts twice."""

import shutil
import tempfile
from datetime import timedelta
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from flows.build import build
from flows.cli.app import app
from flows.imports import FilesRefused, import_files, undo_import
from tests.stores import comment, contents, fill
from weibo_pulse import explain, load_comments
from weibo_pulse.core.ids import make_id
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import moment
from weibo_pulse.importing import Importer, Options, matching
from weibo_pulse.importing.fingerprints import fingerprints
from weibo_pulse.schema import COMMENTS, TURNING_POINTS
from weibo_pulse.store import Store

START = moment("2020-03-01 07:00")  # the rows go on into the next UTC day


def rows(numbers, days=0, step=2, **more):
    numbers = list(numbers)
    times = [START + timedelta(days, minutes=step * number) for number in numbers]
    return pd.DataFrame({"text": [f"第{n}条评论，第{days}天" for n in numbers], "time": times, **more})


def stored(frame, name="a.csv", **options):
    Path(name).parent.mkdir(exist_ok=True)
    frame.to_csv(name, index=False)
    return import_files(name, "t", **options).build.comments


def test_tomorrows_export_under_todays_name_is_added():
    stored(rows(range(100)))
    assert stored(rows(range(5), days=1)) == 105
    assert stored(rows(range(5), days=1)) == 105
    assert stored(rows(range(3), days=-1)) == 108
    assert "stay: a.csv, a.csv (2)" in undo_import("a.csv").files[0].warnings[0]
    assert len(load_comments()) == 105


def test_a_grown_file_takes_the_place_of_the_earlier_one():
    stored(rows(range(20)))
    before = load_comments()
    assert stored(rows(range(30))) == 30
    pd.testing.assert_frame_equal(load_comments()[:20], before)
    assert stored(rows(range(40))[::-1]) == 40
    assert set(load_comments().source) == {"a.csv"}


@pytest.mark.parametrize("shared_rows", [1, 10])
def test_a_window_that_moves_on_adds_what_is_new(shared_rows):
    stored(rows(range(20)))
    assert stored(rows(range(20 - shared_rows, 30))) == 30


CORRECTIONS = {
    "a row deleted": (rows(range(10)).drop(index=4), 9, 10),
    "the first rows deleted": (rows(range(3, 10)), 7, 10),
    "the first text changed": (rows(range(12)).replace("第0条评论，第0天", "改过了"), 12, 13),
    "every text changed": (rows(range(10)).assign(text=list("零一二三四五六七八九")), 10, 20),
    "another year": (rows(range(10)).assign(time=rows(range(10), days=365).time), 10, 20),
}


@pytest.mark.parametrize("case", CORRECTIONS)
def test_what_may_be_a_correction_is_refused_until_the_user_says(case):
    corrected, replaced, added = CORRECTIONS[case]
    stored(rows(range(10)))
    before = contents()
    for dry_run in (True, False):
        corrected.to_csv("a.csv", index=False)
        with pytest.raises(FilesRefused, match=r"--replace.*--add"):
            import_files("a.csv", dry_run=dry_run)
    assert contents() == before
    assert stored(corrected, add=True) == stored(corrected) == added
    assert stored(corrected, replace=True) == replaced


def test_replace_corrects_the_export_that_it_concerns():
    stored(rows(range(10)))
    stored(rows(range(10), days=1))
    assert stored(rows(range(8)), replace=True) == 18


def test_replace_with_known_content_leaves_the_other_days_alone():
    stored(rows(range(10)))
    stored(rows(range(5), days=1))
    assert stored(rows(range(5), days=1), replace=True) == 15


def test_a_forgotten_option_removes_no_rows():
    frame = rows(range(10)).astype(str)
    frame.loc[:3, "time"] = "3月1日 06:00"
    assert stored(frame, year=2020) == 10
    with pytest.raises(FilesRefused, match=r"gave 10 rows.*gives 6 now.*no year.*--replace"):
        stored(frame)
    assert len(load_comments()) == 10
    assert stored(frame, replace=True) == 6


@pytest.mark.parametrize("threads", [{}, {"post_id": [7] * 3 + [8] * 3 + [9] * 3}])
def test_own_ids_that_start_again_lose_no_rows(threads):
    assert stored(rows(range(9), comment_id=[1, 2, 3] * 3, parent_id=["", "1", ""] * 3, **threads)) == 9
    if threads:
        held = load_comments()
        assert list(held.parent_id[1::3]) == list(held.comment_id[::3])


@pytest.mark.parametrize("step", [0, 2, 200])
@pytest.mark.parametrize("at_once", [False, True])
def test_a_grown_export_under_a_new_name_counts_each_comment_once(step, at_once):
    rows(range(80), step=step).to_csv("old.csv", index=False)
    rows(range(100), step=step).to_csv("new.csv", index=False)
    for files in [["old.csv", "new.csv"]] if at_once else ["old.csv", "new.csv"]:
        import_files(files, "t")
    assert len(load_comments()) == 100
    undo_import("new.csv")
    assert len(load_comments()) == 80


def test_three_exports_stay_one_whichever_is_undone():
    for name, size in (("a.csv", 10), ("b.csv", 20), ("c.csv", 30)):
        assert stored(rows(range(size)), name) == size
    assert undo_import("a.csv").build.comments == 30
    assert stored(rows(range(-5, 25)), "b.csv") == 35
    assert stored(rows(range(10)), "a.csv") == 35
    assert undo_import("b.csv").build.comments == 30


def test_importing_overlapping_files_again_changes_no_byte():
    cheers = rows(range(6), step=0).assign(text=["加油", "平安", "加油", "挺住", "平安", "好"])
    for name, frame in {
        "a": rows(range(10)),
        "b": pd.concat([rows(range(5, 15)), cheers]),
        "c": cheers[::-1],
    }.items():
        stored(frame, f"all/{name}.csv")
    before = contents()
    import_files("all")
    assert contents() == before


def test_new_rows_may_lie_between_the_old():
    stored(rows(range(0, 60, 3)))
    assert stored(rows(range(60)), "b.csv") == 60


def test_two_crawls_that_each_miss_some_comments_give_their_union():
    busy = rows(range(120), step=0)
    stored(busy[busy.index % 4 != 0])
    assert stored(busy[busy.index % 12 != 6], "b.csv") == 120


def test_a_lone_look_alike_is_another_comment():
    cheer = pd.DataFrame({"text": ["加油"], "time": [START + timedelta(minutes=31)]})
    stored(
        pd.concat(
            [rows(range(10)), rows(range(10, 30), days=0).assign(text=lambda own: own.text + "甲"), cheer]
        )
    )
    assert stored(pd.concat([rows(range(30)), cheer]), "b.csv") == 31 + 21
    assert stored(pd.concat([cheer, cheer]), "c.csv") == 31 + 21 + 2


@pytest.mark.parametrize("column", ["post_id", "nickname", "comment_id"])
def test_a_run_whose_thread_author_or_weibo_id_differs_is_other_comments(column):
    frame = rows(range(10))
    for number, name in enumerate(["a.csv", "b.csv"], 1):
        ids = [make_id(time, 2 * number + 1) for time in frame.time]
        assert (
            stored(frame.assign(**{column: ids if column == "comment_id" else f"50{number}"}), name)
            == 10 * number
        )


@pytest.mark.parametrize("order", [1, -1])
def test_an_export_with_ids_is_the_one_without(order):
    bare = rows(range(10))
    full = bare.assign(comment_id=[make_id(time, 1) for time in bare.time], user_id=range(9001, 9011))
    for name, frame in [("a.csv", bare), ("b.csv", full)][::order]:
        assert stored(frame, name) == 10
    assert list(load_comments().comment_id) == list(full.comment_id)
    build(settings=Settings.model_validate({"topics": {"t": {"retention_days": 1}}}))
    assert build(rebuild=True)[0].comments == undo_import("b.csv").build.comments == 10


NAMES = {"nickname": [f"网友{number}" for number in range(10)]}
ACCOUNTS = {"用户标识符": range(9001, 9011)}


@pytest.mark.parametrize("name", ["a.csv", "b.csv"])
@pytest.mark.parametrize(("first", "second"), [(NAMES, NAMES | ACCOUNTS), (ACCOUNTS, NAMES)])
def test_an_export_with_names_is_the_one_with_accounts(first, second, name):
    stored(rows(range(10), **first)[:8])
    assert stored(rows(range(10), **second), name) == 10


def test_a_file_whose_accounts_the_first_release_did_not_read_is_not_doubled():
    stored(rows(range(10), **NAMES))
    with Store().editing() as catalog:
        catalog.topics["t"].built.imports["a.csv"].authors_by = None
    assert stored(rows(range(10), **NAMES, **ACCOUNTS), "b.csv") == 10


def test_erased_rows_are_known_by_their_times():
    Path("weibo-pulse.toml").write_text("[topics.t]\nretention_days = 1\n")
    frame = rows(range(40)).assign(time=rows(number // 2 for number in range(40)).time)
    assert stored(frame[:31]) == 31
    assert stored(frame, "b.csv") == stored(frame, "b.csv") == stored(frame[:31]) == 40
    assert stored(rows(range(20)), "others.csv") == 60
    assert undo_import("b.csv").build.comments == 51


def test_the_files_of_a_busy_minute_are_not_all_compared(monkeypatch):
    compared, pairs = [], matching.pairs
    monkeypatch.setattr(matching, "pairs", lambda new, old: compared.append(1) or pairs(new, old))
    Path("many").mkdir()
    for number in range(30):
        texts = ["加油", f"第{number}条评论", "平安", f"第{number}条回复"]
        rows(range(4), step=0).assign(text=texts).to_csv(f"many/{number}.csv", index=False)
    import_files("many", "t", thread_per_file=True, dry_run=True)
    assert 0 < len(compared) <= 2 * 30


@settings(max_examples=5)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 4)), min_size=2, max_size=4), st.data())
def test_pieces_of_one_collection_give_their_union(pieces, data):
    spans = {
        f"{number}.csv": range(10 * start, 10 * (start + size)) for number, (start, size) in enumerate(pieces)
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, span in spans.items():
            rows(span, piece=name).to_csv(f"{folder}/{name}", index=False)
            built = import_files(f"{folder}/{name}", "t", f"{folder}/data").build
        assert built.comments == len(set().union(*spans.values()))
        del spans[name := data.draw(st.sampled_from(sorted(spans)))]
        assert undo_import(f"{folder}/{name}", "t", f"{folder}/data").build.comments == len(
            set().union(*spans.values())
        )


def test_separate_real_threads_share_no_run(shared):
    stream = pd.read_parquet(shared / "data/streams/covid_comments.parquet")[:200_000]
    stream = stream.sort_values(["post_id", "created_at"])
    one, other = (
        fingerprints(COMMENTS.conform(pa.table(half[["created_at", "text"]]), comment_id="k"))
        for _, half in stream.groupby(stream.post_id % 2)
    )
    assert len(matching.pairs(one, other)[0]) > 500
    assert len(matching.Runs(one).pairs(other)[0]) == 0


@pytest.mark.parametrize("columns", [{}, {"nickname": "某人"}])
@pytest.mark.parametrize("name", ["a.csv", "b.csv"])
def test_rows_that_were_stored_unmasked_are_not_doubled(name, columns):
    frame = rows(range(6), **columns).assign(text=[f"求助{n}，电话1381234567{n} 显示地图" for n in range(6)])
    stored(frame[:5])
    store = Store()
    path = store.path(COMMENTS, "t", START.date())
    unmasked = store.read_file(COMMENTS, "t", START.date()).to_pandas().assign(text=frame.text[:5])
    COMMENTS.conform(pa.table(unmasked.drop(columns=["kept", "measures"]))).to_pandas().to_parquet(
        path, schema=COMMENTS.schema
    )
    assert stored(frame, name) == 6
    assert load_comments().text.iloc[-1] == "求助5，电话********"


def test_the_files_of_the_released_store_can_be_imported_again():
    shutil.copytree(Path(__file__).parents[1] / "stored" / "format-1", "data")
    Store().adopt_key()
    build(rescore=True)
    held = load_comments("files")
    held[["created_at", "text"]].to_csv("again.csv", index=False)
    assert import_files("again.csv", "files").build.comments == len(held)


def test_files_that_wait_in_the_inbox_can_be_replaced_and_undone():
    for name, days in (("a.csv", 0), ("b.csv", 1), ("c.csv", 2)):
        rows(range(10), days).to_csv(name, index=False)
    with Importer(Store(), "t", Options(continuous=True)) as importer:
        for name in ("a.csv", "b.csv", "c.csv"):
            importer.read(Path(name))
        importer.deliver()
    rows(range(-2, 10)).to_csv("a.csv", index=False)
    with Importer(Store(), "t", Options()) as importer:
        assert importer.read(Path("a.csv")).replaced
        importer.deliver()
    assert undo_import("b.csv").build.comments == 22


def test_two_imports_at_once_keep_both_files_of_one_name(monkeypatch):
    for days, folder in enumerate("ab"):
        Path(folder).mkdir()
        rows(range(10), days).to_csv(f"{folder}/comments.csv", index=False)
    other = Thread(target=import_files, args=("b", "t"))
    deliver_at_once = Importer.deliver

    def deliver_after_the_other_has_begun(importer):
        monkeypatch.setattr(Importer, "deliver", deliver_at_once)
        other.start()
        other.join(0.5)
        deliver_at_once(importer)

    monkeypatch.setattr(Importer, "deliver", deliver_after_the_other_has_begun)
    import_files("a", "t")
    other.join()
    assert len(load_comments()) == 20


def test_a_file_matches_the_crawl_too():
    crawled = [comment(minutes, minutes, text=f"第{minutes}条评论") for minutes in range(10)]
    fill(crawled)
    assert stored(pd.DataFrame(crawled)[["created_at", "text"]]) == 10


def test_daily_files_give_the_turning_points_of_one_file():
    random, size = np.random.default_rng(1), 3 * 2400
    times = moment("2020-03-01") + pd.to_timedelta(np.arange(size) * 36, "s")
    is_glum = (np.arange(size) // 2400 == 1) ^ (random.random(size) < 0.1)  # the mood turns at each midnight
    frame = pd.DataFrame({"time": times, "text": np.where(is_glum, "太失望了", "太棒了")})
    frame = frame.assign(post_id=random.integers(1, 40, size), comment_id=range(size))
    frame.to_csv("whole.csv", index=False)
    Path("days").mkdir()
    for day in range(3):
        frame[2400 * day : 2400 * (day + 1)].to_csv(f"days/{day}.csv", index=False)
    import_files("whole.csv", "whole")
    import_files("days", "days")
    whole, days = (
        Store().read_file(TURNING_POINTS, topic).drop_columns("topic") for topic in ("whole", "days")
    )
    assert len(whole) >= 2
    pd.testing.assert_frame_equal(days.to_pandas(), whole.to_pandas())
    assert explain("days", since="2020-03-02", until="2020-03-03").unlike == []


def test_a_folder_gets_one_summary():
    Path("many").mkdir()
    for number in range(30):
        frame = rows(range(3), days=number, 备注="x").rename(
            columns={"text": "评论内容"} if number % 2 else {}
        )
        frame = frame.astype(str)
        frame.loc[3] = ["坏行", "不是时间", "x"]
        frame.to_csv(f"many/{number}.csv", index=False)
    shown = CliRunner().invoke(app, ["import", "many", "--topic", "t"], catch_exceptions=False).stdout
    assert shown.startswith("30 files: 90 rows read") and len(shown.splitlines()) < 10
    assert shown.count("columns (15 of the files)") == 2
    assert "columns left out: '备注'" in shown and "30 with a time that cannot be read (lines many" in shown
