"""Small made-up files, each in the shape of a real one that was once refused or misread."""

import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from flows.imports import import_files
from tests.stores import contents
from weibo_pulse import PulseError, load_comments
from weibo_pulse.core.times import BEIJING

FOLDER = Path(__file__).parents[2] / "reported"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def imported(name, **options):
    [summary] = import_files(FOLDER / name, "t", **options).files
    return load_comments(), summary


def clock(rows):
    return list(rows.created_at.dt.tz_convert(BEIJING).dt.strftime("%F %T"))


@pytest.mark.parametrize("name", ["repost_reason_first.csv", "repost_reason_last.csv"])
def test_a_reposts_own_words_are_its_text(name):
    rows, _ = imported(name)
    assert list(rows.text) == ["摆拍而已", "支持记者", "转发微博"]
    assert (list(rows.label[:2]), rows.skipped[2]) == ([-1, 1], "repost")


def test_page_buttons_go_and_words_stay():
    rows, _ = imported("page_buttons.csv")
    assert [text[-3:] for text in rows.text] == ["有人在", "三点。", "家书店", "收拾一", "馆开会"]
    Path("a.csv").write_text("text,time\n求原图谢谢,2021-05-07 10:00\n", "utf-8")
    import_files("a.csv")
    assert load_comments().text.iloc[-1] == "求原图谢谢"


def test_a_byte_order_mark_before_a_row():
    rows, _ = imported("bom_before_rows.csv")
    assert (len(rows), rows.comment_id[1], clock(rows)[1]) == (3, "4633787992387643", "2021-05-06 09:30:12")


def test_a_byte_that_gbk_lacks_costs_its_row():
    rows, summary = imported("gbk_with_euro.csv")
    assert (len(rows), summary.unreadable[0].lines) == (2, [2])


def test_a_header_that_is_a_name_short_gets_a_warning():
    shown = run("import", FOLDER / "header_one_short.csv", "--topic", "t")
    assert "3 rows have more cells than the header has names" in shown and "shifted" in shown
    assert list(load_comments().kind) == ["post"] * 3


def test_a_fan_tools_columns():
    rows, summary = imported("fan_tool_columns.csv")
    assert list(rows.comment_id) == ["4633782955028539", "4633787992387643"]
    assert (rows.parent_id[1], list(rows.likes), rows.author_key.nunique()) == (rows.comment_id[0], [4, 0], 2)
    assert (summary.columns[0]["author_id"], list(rows.region)) == ("用户标识符", ["广东", "北京"])
    assert summary.unused == ["序号", "性别", "评论回复数", "粉丝牌", "主页IP"]
    assert "columns left out: '序号', '性别'" in run("import", FOLDER / "fan_tool_columns.csv")


def test_short_english_names():
    rows, _ = imported("unknown_names.csv")
    assert (list(rows.likes), rows.author_key.nunique()) == ([5, 7], 2)


def test_a_parent_post_is_the_thread():
    rows, _ = imported("parent_post_id.csv")
    assert (list(rows.source_post_id), rows.post_id.nunique(), set(rows.kind)) == (
        ["501", "502"],
        2,
        {"comment"},
    )


def test_own_ids_and_columns_can_be_joined_back():
    run("import", FOLDER / "own_ids_lost.csv", "--topic", "t", "--keep", "is_rumor,account_type")
    rows = load_comments()
    assert (list(rows.source_id), list(rows.source_post_id)) == (["1", "2", "3"], ["501", "501", "502"])
    assert (list(rows.is_rumor), list(rows.account_type)) == ([1, 1, 0], ["official", "personal", "personal"])


def test_a_posts_code_gives_its_time():
    rows, _ = imported("base62_under_mid.csv")
    assert (len(rows), clock(rows)[0], rows.source_id[0]) == (3, "2021-05-06 09:10:11", "KeaQDl69t")


@pytest.mark.parametrize("prefix", ["", "M_", "weibo:", "wb"])
def test_ids_alone_give_the_time(prefix):
    Path("a.csv").write_text(
        (FOLDER / "ids_only.csv").read_text("utf-8").replace(",46", f",{prefix}46"), "utf-8"
    )
    import_files("a.csv", "t", time_column="post_id")
    assert clock(load_comments()) == ["2021-05-06 09:10:11", "2021-05-06 09:30:12", "2021-05-06 10:20:13"]


def test_a_threads_id_does_not_date_its_comments():
    Path("a.csv").write_text("content,post_id\n好,4633782955028539\n坏,4633782955028539\n", "utf-8")
    with pytest.raises(PulseError, match="is the post's"):
        import_files("a.csv", "t", time_column="post_id")


def test_the_posts_time_is_refused():
    with pytest.raises(PulseError, match="'发布时间' is the post's"):
        imported("only_the_posts_time.csv")
    assert not contents()


def test_no_header():
    rows, _ = imported("no_header.csv")
    assert clock(rows) == ["2021-05-06 09:10:00", "2021-05-06 09:30:00", "2021-05-06 10:20:00"]
    assert rows.text[0] == "早上的云真好看"


def test_one_text_a_line():
    scored = json.loads(run("score", "--input", FOLDER / "one_text_a_line.txt", "--json"))
    assert [row["text"] for row in scored] == ["早上的云真好看", "地铁又晚点了", "中午吃面"]


def test_text_tab_label():
    shown = run("evaluate", FOLDER / "text_tab_label.txt")
    assert "Read 4 texts" in shown and "-1 as negative (1), 0 as neutral (1), 1 as positive (2)" in shown


def test_an_odd_name_beside_an_index_is_listed():
    with pytest.raises(PulseError, match="The columns are: 'column 1', 'film_comment'"):
        run("score", "--input", FOLDER / "index_and_odd_name.csv")
    arguments = ["--input", FOLDER / "index_and_odd_name.csv", "--text-column", "film_comment", "--json"]
    assert len(json.loads(run("score", *arguments))) == 3


def test_the_classifier_is_not_graded_against_itself():
    path = FOLDER / "export_with_own_codes.csv"
    assert "the labels from '人工标注'" in run("evaluate", path).splitlines()[0]
    assert json.loads(run("evaluate", path, "--json"))["label_column"] == "人工标注"
    pd.read_csv(path).rename(columns={"人工标注": "甲"}).to_csv("odd.csv", index=False)
    with pytest.raises(PulseError, match=r"'label' is the classifier's own output.*'甲'.*--label-column"):
        run("evaluate", "odd.csv")
    with pytest.warns(UserWarning, match="own output"):
        run("evaluate", path, "--label-column", "label")


def test_a_users_label_beside_the_scorers_is_hers():
    Path("in.csv").write_text("text,label\n太棒了,-1\n太失望了,1\n", "utf-8")
    run("score", "--input", "in.csv", "--output", "out.csv")
    assert json.loads(run("evaluate", "out.csv", "--json"))["classifier"]["accuracy"]["value"] == 0


def test_the_message_names_the_column_that_was_taken_and_the_others():
    with pytest.raises(
        PulseError, match=r"'favor'.*labels from 'STANCE'. The other columns are 'ID', 'TARGET'"
    ):
        run("evaluate", FOLDER / "stance.tsv")


def test_a_label_can_be_left_out():
    labels = "happiness=positive,anger=negative,none=neutral,surprise=skip"
    result = json.loads(run("evaluate", FOLDER / "emotions.csv", "--labels", labels, "--json"))
    assert (result["rows"], result["unlabelled"], result["labels"]["none"]) == (3, 1, "neutral")


def test_spaced_words_keep_their_negation():
    scored = json.loads(run("score", "--input", FOLDER / "spaced_words.csv", "--json"))
    assert [row["rule_score"] < 0 for row in scored] == [True] * 6
