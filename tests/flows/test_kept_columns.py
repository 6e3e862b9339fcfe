"""A user's own ids and columns, from her file to `load_comments` and `export`."""

import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.build import build
from flows.cli.app import app
from flows.imports import import_files, undo_import
from tests.stores import comment, contents, fill
from weibo_pulse import PulseError, load_comments
from weibo_pulse.core.ids import id_to_bid, make_id
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import moment

TIMES = ["2020-03-01 10:01:00", "2020-03-01 10:02:00", "2020-03-01 10:03:00"]
POST = make_id(moment("2020-03-01 09:00"), 1)


def saved(name="a.csv", **columns):
    frame = pd.DataFrame({"text": ["武汉加油", "太失望了", "口罩到了"], "time": TIMES, **columns})
    Path(name).parent.mkdir(exist_ok=True)
    writers = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}
    writers[name.split(".")[1]](name, index=False)
    return name


def values(name):
    return [None if pd.isna(value) else value for value in load_comments()[name]]


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def stored_text():
    tables = [pd.read_parquet(path).to_csv() for path in Path("data").rglob("*.parquet")]
    return "".join(tables) + Path("data/store.json").read_text("utf-8")


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_kept_columns_keep_their_types(ending):
    own = {
        "age": pd.array([30, None, -2], "Int64"),
        "share": [0.5, 1.0, None],
        "vip": [True, False, True],
        "code": ["007", "12", None],
        "立场": ["none", "无", "支持"],
        "seen": pd.to_datetime(TIMES),
    }
    [summary] = import_files(saved(f"a.{ending}", **own), "t", keep=list(own)).files
    assert list(summary.kept.values()) == ["integer", "number", "flag", "text", "text", "time"]
    assert [values(name) for name in own][:5] == [
        [30, None, -2],
        [0.5, 1, None],
        [True, False, True],
        ["007", "12", None],
        ["none", "无", "支持"],
    ]
    assert values("seen") == list(map(moment, TIMES))
    run("export", "--table", "comments", "--output", "out.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet("out.parquet")[list(own)], load_comments()[list(own)], check_dtype=False
    )


def test_thousands_are_numbers_and_lists_of_codes_are_not():
    import_files(saved(fans=["1,200", "980", "NA"], codes=["1,2", "3", "1,3"]), "t", keep="fans,codes")
    assert (values("fans"), values("codes")) == ([1200, 980, None], ["1,2", "3", "1,3"])


def test_a_typed_format_keeps_digits_as_text():
    import_files(saved("a.parquet", code=["1", "2", "NA"]), "t", keep="code")
    assert values("code") == ["1", "2", "NA"]


def test_the_command_sets_renames_and_gives_roles():
    saved(帖子号=["甲", "甲", "乙"], 热度=["1.2w", "3", ""], label=[1, 0, 1], 点赞数=9)
    options = "--column post_id=帖子号 --column likes=热度 --keep my_label=LABEL --set wave=2 --set site=a,b"
    shown = run("import", "a.csv", "--topic", "t", *options.split())
    assert "kept: my_label (integer), wave (integer), site (text)" in shown and "left out: '点赞数'" in shown
    assert (values("my_label"), values("wave"), values("site")[0]) == ([1, 0, 1], [2] * 3, "a,b")
    assert (values("likes"), values("source_post_id")) == ([12_000, 3, None], ["甲", "甲", "乙"])
    import_files("a.csv", column="likes=")
    assert values("likes") == [None] * 3


def test_importing_again_carries_the_columns_on_unless_it_replaces():
    import_files(saved(age=[1, 2, 3]), "t", keep="age", set={"wave": 1})
    import_files(saved(age=[1, 2, 4]))
    assert (values("age"), values("wave")) == ([1, 2, 4], [1] * 3)
    with pytest.raises(PulseError, match="--replace"):
        import_files(saved())
    import_files("a.csv", replace=True)
    assert "age" not in load_comments()


def test_columns_survive_merging_undoing_and_rescoring_and_retention_erases_them():
    ids = [make_id(moment(time), 1) for time in TIMES]
    fill([comment(0, comment_id=ids[0], created_at=moment(TIMES[0]), text="武汉加油")])
    import_files(saved("a.csv", comment_id=ids, age=[1, 2, 3], both="a"), keep="age,both")
    import_files(saved("b.csv", comment_id=[7, 8, 9], sex=list("fmf"), both="b"), keep="sex,both")
    build(settings=Settings.model_validate({"topics": {"t": {"exclude": ["口罩"]}}}), rescore=True)
    build(rescore=True)
    assert values("source") == ["crawl", "a.csv", "a.csv"]
    assert [values(name) for name in ("source_id", "age", "sex", "both")] == [
        ids,
        [1, 2, 3],
        list("fmf"),
        ["a"] * 3,
    ]

    undo_import("a.csv")
    assert [values(name) for name in ("source_id", "sex", "both")] == [list("789"), list("fmf"), ["b"] * 3]
    assert "age" not in stored_text()
    import_files("a.csv", keep="age", set="secret=机密")
    build(settings=Settings.model_validate({"topics": {"t": {"retention_days": 1}}}))
    assert values("age") == values("sex") == [None] * 3 and "机密" not in stored_text()
    undo_import(["a.csv", "b.csv"])
    assert values("source_id") == [None]


def test_nothing_that_points_to_a_person_is_stored():
    link = f"https://weibo.com/9000000001/{id_to_bid(POST)}?from=page"
    saved(
        微博链接=link,
        note=[
            "找@张小三 13812345678",
            f"见 {link} 和 https://weibo.com/n/李小四",
            "https://weibo.com/u/9000000002",
        ],
        phone=[13812345678, 13912345678, 13712345678],
        id=[9000000003, 9000000004, 9000000005],
        user_id=[9000000003, 9000000004, 9000000005],
    )
    import_files("a.csv", "t", keep="微博链接,note,phone")
    assert values("note") == ["找@用户 ********", f"见 {POST} 和", None]
    assert values("微博链接") == values("source_post_id") == [POST] * 3
    assert not any(secret in stored_text() for secret in ("小三", "小四", "2345678", "900000000"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"keep": "昵称"}, "authors' names or ids"),
        ({"keep": "who=user_id"}, "authors' names or ids"),
        ({"keep": "copy"}, "authors' names or ids"),
        ({"keep": "reply_to_user_name"}, "authors' names or ids"),
        ({"keep": "被回复人"}, "authors' names or ids"),
        ({"keep": "answered"}, "authors' names or ids"),
        ({"keep": "quoted"}, "authors' names or ids"),
        ({"keep": "甲", "column": "author=甲"}, "authors' names or ids"),
        ({"keep": "昵称", "column": "author="}, "authors' names or ids"),
        ({"column": "post_id=昵称"}, "authors' names or ids"),
        ({"column": "id=user_id"}, "authors' names or ids"),
        ({"keep": "Score"}, "has a column of that name.*my_Score=Score"),
        ({"set": "n=1"}, "has a column of that name"),
        ({"keep": "甲", "set": "甲=1"}, "twice"),
        ({"set": "wave"}, "no value"),
        ({"keep": "乙"}, "no column '乙'.*'甲'"),
        ({"column": "likes=乙"}, "no column '乙'"),
        ({"column": "mood=甲"}, "The roles are"),
        ({"replace": True, "add": True}, "contradict"),
    ],
)
def test_refusals(options, words):
    names = ["张小三", "李小四", "王小五"]
    others = {"reply_to_user_name": "某人", "被回复人": "某人", "answered": ["", "张小三", "李小四"]}
    others["quoted"] = "{'id': 1, 'user': {'screen_name': '某人'}}"
    saved(昵称=names, copy=names, user_id=[901, 902, 903], 甲=list("abc"), Score=1, **others)
    with pytest.raises(PulseError, match=words):
        import_files("a.csv", "t", **options)
    assert not contents()


def test_an_id_that_starts_with_its_authors_account_is_cut_to_the_posts():
    ids = [make_id(moment(time), 1) for time in TIMES]
    links = [f"/9000000001/{id_to_bid(POST)}", "sinaweibo://userinfo?uid=9000000002", "/u/9000000003"]
    import_files(saved(_id=[f"9000000004_{id_to_bid(id)}" for id in ids], seen=links), "t", keep="seen")
    assert values("source_id") == values("comment_id") == ids
    assert values("seen") == [POST, None, None]


def test_what_only_looks_personal_is_kept_as_it_is():
    own = {"is_author": [True, False, True], "是否博主": ["是", "否", "否"], "odds": ["1//2.5", "a/b", "a_b"]}
    own["key"] = [2**62, 1, 2]
    import_files(saved("a.parquet", 昵称=["张小三", "李小四", "王小五"], **own), "t", keep=list(own))
    assert {name: values(name) for name in own} == own


def test_comments_under_a_post_take_its_kept_columns():
    post = {"id": 1, "text": "帖子", "time": TIMES[0], "is_rumor": True}
    Path("a.json").write_text(json.dumps([post | {"comments": [{"text": "好", "time": TIMES[1]}]}]))
    import_files("a.json", "t", keep="is_rumor")
    assert values("is_rumor") == [True, True]


def test_nicknames_under_the_name_id_are_not_stored():
    import_files(saved(ID=["张小三", "lixiaosi", "王小五"]), "t")
    assert values("source_id") == [None] * 3


def test_posts_can_be_given_a_thread():
    Path("a.csv").write_text(
        "微博正文,发布时间,原帖\n" + "".join(f"好,{time},7\n" for time in TIMES), "utf-8"
    )
    import_files("a.csv", "t", column={"post_id": "原帖"})
    assert (values("kind"), values("source_post_id"), len(set(values("post_id")))) == (
        ["post"] * 3,
        ["7"] * 3,
        1,
    )


def test_each_file_of_a_folder_can_be_a_thread():
    for number, name in enumerate([id_to_bid(POST), "0", "第二条"]):
        saved(f"threads/{name}.csv", nickname=f"某人{number}")
    run("import", "threads", "--topic", "t", "--thread-per-file")
    rows = load_comments()
    assert set(rows.source_post_id) == {id_to_bid(POST), "0", "第二条"}
    assert POST in set(rows.post_id) and list(rows.post_id.value_counts()) == [3, 3, 3]
