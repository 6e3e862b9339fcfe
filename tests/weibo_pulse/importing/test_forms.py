"""The forms that exports come in, all made up, and the real ones where they are at hand."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weibo_pulse.core.dates import Context
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.ids import id_to_bid, make_id
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.core.text import readable
from weibo_pulse.core.times import BEIJING
from weibo_pulse.files import read_blocks
from weibo_pulse.files import text as decoding
from weibo_pulse.importing import Options, details
from weibo_pulse.importing.comments import FileReader
from weibo_pulse.importing.options import time_context
from weibo_pulse.schema import COMMENTS

AT = datetime(2023, 3, 5, 14, 2, tzinfo=BEIJING)
TIMES = [AT + timedelta(hours=5 * step, seconds=7) for step in range(4)]
IDS = [make_id(time, 3) for time in TIMES]
POST = make_id(AT - timedelta(hours=1), 1)


def read(content, name="in.csv", time_column=None, **context):
    if isinstance(content, str):
        Path(name).write_text(content, "utf-8")
    path = content if isinstance(content, Path) else Path(name)
    reader = FileReader(
        path, path.name, Options({"time": time_column} if time_column else {}, Context(**context)), Hasher()
    )
    rows = pd.concat(
        [COMMENTS.conform(part).to_pandas() for part in reader.comments(read_blocks(path))], ignore_index=True
    )
    return rows, reader.summary


def table(header, line):
    return "\n".join([header, *(line(IDS[at], TIMES[at], at) for at in range(4))])


def lines(*records):
    return "\n".join(map(json.dumps, records))


def test_real_exports(shared):
    folder = shared / "data" / "exports"
    for case in json.loads((folder / "expected.json").read_text("utf-8")):
        path, dated = folder / case["file"], case.get("if_year_given", case)
        if case["file"] in ("gb18030_no_year.csv", "relative_times.xls"):
            with pytest.raises(PulseError, match=r"no year.*--year" if "year" in dated else "relative time"):
                read(path)
            if "year" not in dated:
                continue
        rows, summary = read(path, year=dated.get("year"))
        columns = summary.columns[0]
        assert summary.rows == len(rows) == case["records"], path
        assert columns["text"] == case["text_column"]
        assert (
            " + ".join(columns[role] for role in ("time", "clock") if role in columns) == case["time_column"]
        )
        assert rows.created_at[0] == pd.Timestamp(dated["first_time_utc"] or case["first_time_utc_from_id"])
        if dated["earliest_utc"]:
            assert [summary.first, summary.last] == [
                pd.Timestamp(dated[f"{end}_utc"]) for end in ("earliest", "latest")
            ]
        assert rows.text[0].startswith(readable(case["first_text_starts"]).removeprefix("用户0001:"))
        assert rows.region.fillna("")[0] == (case["first_region"] or "")
        assert (rows.kind == "post").all() == (case["kind"] == "posts")
        repeated = case["file"] == "time_and_source_one_cell.csv"  # it holds one post twice
        assert rows.comment_id.nunique() == case.get("distinct_records", case["records"] - repeated)


def test_weibo_crawlers_comments():
    rows, _ = read(
        table(
            "\ufeffid,weibo_id,created_at,user_screen_name,text,pic_url,like_count",
            lambda id, time, at: (
                f"{id}\t,{POST}\t,{time:%a %b %d %H:%M:%S +0800 %Y},某人{at},回复@某人:好{at},,{at}"
            ),
        )
    )
    assert (list(rows.comment_id), list(rows.created_at), set(rows.post_id)) == (IDS, TIMES, {POST})
    assert (list(rows.likes), rows.text[0], rows.author_key.nunique()) == ([0, 1, 2, 3], "回复@用户:好0", 4)


def test_weibo_crawlers_posts_as_json():
    posts = [
        {"user_id": 9, "id": int(id), "text": "好", "created_at": f"{time:%Y-%m-%d}", "reposts_count": 0}
        | {"full_created_at": f"{time:%Y-%m-%d %H:%M:%S}", "retweet": {"id": POST, "text": "别人的"}}
        for id, time in zip(IDS, TIMES, strict=True)
    ]
    rows, _ = read(json.dumps({"user": {"id": 9}, "weibo": posts}), "in.json")
    assert (list(rows.post_id), list(rows.created_at), set(rows.kind)) == (IDS, TIMES, {"post"})


@pytest.mark.parametrize("author", ["user_id", "creator_hash"])
@pytest.mark.parametrize("parent_in_header", [False, True])
def test_mediacrawlers_rows_of_two_widths(parent_in_header, author):
    header = "comment_id,create_time,create_date_time,note_id,content,last_modify_ts,ip_location,"
    rows, _ = read(
        table(
            header + "parent_comment_id," * parent_in_header + f"{author},nickname,avatar",
            lambda id, time, at: (
                f"{id},{time.timestamp() + 28800:.0f},{time},{POST},好,1, 浙江,"
                + f"{IDS[0]}," * (at % 2)
                + f"900{at},某人,link"
            ),
        )
    )
    assert list(rows.created_at) == TIMES
    assert list(rows.author_key) == [Hasher().author_key(f"900{at}") for at in range(4)]
    assert (list(rows.kind), rows.parent_id[1]) == (["comment", "reply"] * 2, IDS[0])


def test_weibos_own_records_with_their_replies():
    def record(at, **more):
        user = {"id": 900 + at, "screen_name": "某人", "location": "上海"}
        own = {"id": int(IDS[at]), "mid": IDS[at], "rootid": int(IDS[0]), "created_at": TIMES[at].ctime()}
        return own | {"text": "<a>好</a>", "text_raw": "好", "source": "来自 中国香港", "user": user} | more

    root = record(0, f_mid=POST, comments=[record(1), record(2)])
    rows, _ = read(json.dumps({"table": {"1": root}}), "in.json")
    assert (list(rows.comment_id), set(rows.post_id)) == (IDS[:3], {POST})
    assert list(rows.kind) == ["comment", "reply", "reply"]
    assert (set(rows.region), set(rows.region_source)) == ({"香港"}, {"ip"})


def test_spiderclubs_table_and_weibocrawlers_frame():
    rows, _ = read(
        table(
            "id,comment_id,comment_cont,comment_screen_name,weibo_id,user_id,create_time",
            lambda id, time, at: f"{at + 1},{id},好,某人,{POST},9,{time:%Y-%m-%d %H:%M}",
        )
    )
    assert (list(rows.comment_id), set(rows.post_id)) == (IDS, {POST})
    rows, _ = read(
        table(
            "mid,uid,个人昵称,用户定位,用户累计点赞数,发布时间,原生内容,展示内容,评论数量,点赞数量",
            lambda id, time, at: f"{id},9{at},某人{at},江苏 南通,99,{time.ctime()},<b>好</b>,好,0,1.2万",
        )
    )
    assert (list(rows.comment_id), set(rows.likes), set(rows.kind)) == (IDS, {12_000}, {"comment"})
    assert (set(rows.region), set(rows.region_source), rows.post_id.count()) == ({"江苏"}, {"profile"}, 0)


def test_time_and_region_in_one_cell():
    rows, _ = read(
        "内容,时间\n好,23-3-5 14:02 来自北京\n好,23-3-5 14:02 来自 北京时间客户端\n好,23-3-5 14:02 来自美国\n"
    )
    assert (set(rows.created_at), list(rows.region.fillna(""))) == ({AT}, ["北京", "", "海外"])


@pytest.mark.parametrize(
    ("cell", "words", "options"),
    [
        ("今天 14:02", "relative.*--crawled-at", {"present": AT + timedelta(hours=2)}),
        ("3月5日 14:02", "no year.*--year", {"year": 2023}),
        ("05/03/2023 14:02", "ambiguous.*--date-order", {"order": "dmy"}),
    ],
)
def test_an_incomplete_time_needs_its_option_or_an_id(cell, words, options):
    content = f"评论内容,评论时间,crawl_time,微博id\n好,{cell},2023-03-05 16:00,{POST}\n"
    with pytest.raises(PulseError, match=words):
        read(content)
    assert read(content, **options)[0].created_at[0] == AT
    assert read(f"评论id,评论内容,评论时间\n{IDS[0]},好,{cell}\n")[0].created_at[0] == TIMES[0]


def test_ids_correct_a_wrong_year_or_zone():
    content = table("id,text,time", lambda id, time, at: f"{id},好,{time:%m-%d %H:%M}")
    assert list(read(content, year=2021)[0].created_at) == TIMES
    rows, summary = read(
        table("id,text,time", lambda id, time, at: f"{id},好,{time - timedelta(hours=8):%F %T}")
    )
    assert (list(rows.created_at), summary.notes) == (TIMES, {"take their exact time from their Weibo id": 4})


def test_links_date_posts_but_never_the_comments_under_one():
    def link(id):
        return f"https://weibo.com/9/{id_to_bid(id)}?from=page"

    rows, _ = read(table("内容,时间,链接", lambda id, time, at: f"好{at},{time:%m-%d %H:%M},{link(id)}"))
    assert (list(rows.created_at), set(rows.kind)) == (TIMES, {"post"})
    for name, cell in (("链接", link(IDS[0])), ("id", IDS[0])):
        with pytest.raises(PulseError, match="relative"):
            read(table(f"内容,时间,{name}", lambda id, time, at, cell=cell: f"好{at},刚刚,{cell}"))


def test_the_time_can_be_asked_of_the_ids_alone():
    content = table("评论id,评论内容", lambda id, time, at: f"{id},好")
    with pytest.raises(PulseError, match=r"'评论id', '评论内容'.*--time-column"):
        read(content)
    assert list(read(content, time_column="评论id")[0].created_at) == TIMES


@pytest.mark.parametrize(
    "content",
    [
        "text,crawl_time,爬取时间,<createdate>\n好,1678000000,2023-03-05 16:00,2023-03-05 16:00\n",
        "text,time,create_time\n好,5分钟前,2023-03-05 16:00\n",
        "text,date,timestamp\n好,2023-03-01 10:00,2023-03-05 16:00\n",
        "评论内容,微博发布时间\n好,2023-03-05 16:00\n",
        "微博正文,发布时间,评论内容\n" + "".join(f"帖子,2023-03-05 16:00,好{at}\n" for at in range(3)),
        "text,date\n好,2023-03-05\n",
        "text,date\n" + "".join(f"好,2023-03-{day} 00:00:00\n" for day in range(10, 22)),
    ],
)
def test_no_other_time_is_taken_for_the_time_of_writing(content):
    with pytest.raises(PulseError, match="--time-column"):
        read(content)


def test_date_and_time_of_day_in_two_columns():
    assert read("text,date,time\n好,2023/3/5,2:02 PM\n")[0].created_at[0] == AT
    assert read("text,甲,乙\n好,2023-03-05,14:02\n", time_column="甲+乙")[0].created_at[0] == AT


@pytest.mark.parametrize(
    "rounded", [lambda id: f"{int(id):.2E}", lambda id: id[:6] + "0" * 10, lambda id: id[:15] + "0"]
)
def test_rounded_ids_merge_neither_comments_nor_threads(rounded):
    rows, summary = read(
        table(
            "评论id,微博id,评论内容,评论时间", lambda id, time, at: f"{rounded(id)},{rounded(POST)},好,{time}"
        )
    )
    assert (rows.comment_id.nunique(), rows.post_id.count(), summary.rows) == (4, 0, 4)
    assert rows.comment_id.str.startswith("k").all()


def test_ids_that_went_through_floating_point_are_intact():
    pd.DataFrame({"comment_id": map(float, IDS), "text": "好", "time": TIMES}).to_parquet("in.parquet")
    assert list(read(Path("in.parquet"))[0].comment_id) == IDS
    assert list(read(table("id,text,time", lambda id, time, at: f"{id}.0,好,{time}"))[0].comment_id) == IDS


def test_other_ids_count_within_their_file_and_threads_within_files_of_the_same_columns():
    content = table(
        "comment_id,post_id,parent_id,text,time", lambda id, time, at: f"c{at},7,{'c0' * at},好,{time}"
    )
    one, other = read(content)[0], read(content, "other.csv")[0]
    assert (one.parent_id[1], one.post_id.nunique()) == (one.comment_id[0], 1)
    assert not {*one.comment_id} & {*other.comment_id}
    unlike = read(content.replace("time", "created_at"), "unlike.csv")[0]
    assert one.post_id[0] == other.post_id[0] != unlike.post_id[0]
    made_up = read(table("id,text,time", lambda id, time, at: f"{4400000000000001 + at},好,{time}"))[0]
    assert (list(made_up.created_at), made_up.comment_id.str.isdigit().any()) == (TIMES, False)


def test_row_numbers_that_start_again_merge_nothing():
    assert read(f"comment_id,text,time\n1,好,{AT}\n1,坏,{AT}\n1,坏,{AT}\n")[0].comment_id.nunique() == 2


def test_look_alikes_are_one_comment_only_if_they_have_one_author(monkeypatch):
    monkeypatch.setattr(decoding, "PART_CHARACTERS", 30)
    names = ["甲", "甲", "乙", "", "", "nan"]
    assert (
        read("昵称,text,time\n" + "".join(f"{name},加油,{AT}\n" for name in names))[0].comment_id.nunique()
        == 5
    )


def test_a_posts_author_is_not_its_commenters():
    rows, _ = read(table("uid,昵称,text,time", lambda id, time, at: f"9,某人{at},好,{AT}"))
    assert rows.author_key.nunique() == 4


def test_no_name_or_account_is_kept_or_listed():
    rows, summary = read(
        "id,user_id,昵称,text,time\n"
        f"9000000001,9000000001,张小三,张小三:好 @李小四 张小三的微博视频   举报  赞[1]  回复  来自网页,{AT}\n"
        "9000000002,9000000002,王小五,好,王小五\n"
    )
    assert rows.text[0] == "好 @用户 @用户 的微博视频"
    assert not any(
        secret in rows.to_csv() + repr(summary) for secret in ("小三", "小四", "小五", "900000000")
    )


def test_bad_rows_are_refused_singly_and_listed():
    good = {"text": "好", "time": str(AT)}
    bad = [
        good | {"time": "1970-01-01 08:00"},
        good | {"time": "9999-12-31 10:00"},
        good | {"text": "长" * 10**6},
    ]
    rows, summary = read(lines(*[good] * 5, *bad) + '\n{"text": "断\n' + '{"a":' * 50_000, "in.jsonl")
    assert len(rows) == 5
    assert sorted(group.lines for group in summary.unreadable) == [[6, 7], [8], [9, 10]]
    with pytest.raises(PulseError, match=r"3 of 5 rows cannot be read.*lines 3, 4"):
        read(lines(good, good, *bad), "in.jsonl")


@pytest.mark.parametrize(("name", "hour"), [("UTC", 22), ("+9", 13), ("utc-05:00", 3), ("europe/london", 22)])
def test_time_zones(name, hour):
    zone = time_context(None, name, None, None).zone
    assert (
        read("text,time\n好,2023-03-05 14:02\n", zone=zone)[0].created_at[0].astimezone(BEIJING).hour == hour
    )


def test_likes():
    cells = {"1,700": 1700, "1.700": 1700, "1 700": 1700, "1700.0": 1700, "1.7E+03": 1700, "100万+": 10**6}
    cells |= {"赞": 0, "赞[3]": 3, "": -1, "n/a": -1, "9e9亿": -1}
    rows, _ = read("text\ttime\t点赞数\n" + "".join(f"好\t{AT}\t{cell}\n" for cell in cells))
    assert list(rows.likes.fillna(-1)) == list(cells.values())


@pytest.mark.parametrize("size", [40, 10_000])
@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_a_torn_row_is_left_out_alone(ending, size, monkeypatch):
    monkeypatch.setattr(decoding, "PART_CHARACTERS", size)
    row = f'{AT},"武汉加油啊"\n' if ending == "csv" else f'{{"time": "{AT}", "text": "武汉加油啊"}}\n'
    whole = row.encode()
    first, torn = b"time,text\n" if ending == "csv" else b"\n", whole[: whole.index("汉".encode()) + 1]
    Path(f"in.{ending}").write_bytes(first + whole * 2 + torn + whole * 3 + torn)
    rows, summary = read(Path(f"in.{ending}"))
    assert (list(rows.text), summary.unreadable[0].lines) == (["武汉加油啊"] * 4, [4, 7])


@pytest.mark.parametrize(
    "content",
    [
        f"time,text,昵称\n{AT},好,可是太差了,甲\n{AT},好,乙\n{AT},好,丙\n",
        f"昵称,time,text\n甲,{AT},武汉李小四,{AT},加油\n乙,{AT},好\n丙,{AT},好\n",
    ],
)
def test_a_row_with_too_many_cells_is_left_out(content):
    rows, summary = read(content)
    assert (list(rows.text), summary.unreadable[0].lines) == (["好", "好"], [2])


def test_a_later_run_may_have_more_columns():
    assert len(read(f"text,time\n好,{AT}\n好,{AT},北京\n好,{AT},\n好,{AT},上海\n")[0]) == 4


def test_replies_beside_their_comment():
    rows, _ = read(
        "微博id,一级评论内容,一级评论时间,二级评论内容,二级评论时间\n"
        f"{POST},好,{AT},对,{TIMES[1]}\n{POST},好,{AT},不对,{TIMES[2]}\n{POST},坏,{AT},,\n{POST},坏,{AT},,\n"
    )
    assert list(rows.text) == ["好", "坏", "坏", "对", "不对"]
    assert (list(rows.kind), list(rows.created_at[3:])) == (["comment"] * 3 + ["reply"] * 2, TIMES[1:3])
    assert (set(rows.post_id), rows.comment_id.nunique()) == ({POST}, 5)
    rows, _ = read(
        table("一级评论id,二级评论内容,二级评论时间", lambda id, time, at: f"{IDS[0]},好{at},{TIMES[0]}")
    )
    assert (rows.comment_id.nunique(), set(rows.parent_id)) == (4, {IDS[0]})


@pytest.mark.parametrize("threads", [IDS[:1], IDS, "abc"])
def test_the_threads_time_is_not_its_comments(threads):
    content = "微博id,发布时间,评论内容\n" + "".join(
        f"{thread},{time},好{at}\n" for thread, time in zip(threads, TIMES, strict=False) for at in range(3)
    )
    with pytest.raises(PulseError, match=r"is the post's.*--time-column"):
        read(content)
    assert read(content, time_column="发布时间")[1].rows == 3 * len(threads)


def test_a_busy_minute_is_not_the_threads_time():
    content = "post_id,time,text\n" + "".join(
        f"{at % 3},2023-03-05 14:0{at % 3},好{at}\n" for at in range(1, 13)
    )
    assert len(read(content)[0]) == 12


def test_ids_show_up_the_time_of_the_crawl():
    rows, _ = read(table("id,text,timestamp", lambda id, time, at: f"{id},好,2023-04-01 10:00:0{at}"))
    assert (list(rows.created_at), list(rows.comment_id)) == (TIMES, IDS)


@pytest.mark.parametrize("name", ["\\N", "<NA>", "#N/A", "用***户"])
def test_placeholders_are_nobody(name):
    rows, _ = read("昵称,text,time\n" + f"{name},加油,{AT}\n" * 2)
    assert (rows.comment_id.nunique(), rows.author_key.count()) == (2, 0)


def test_mongodbs_export():
    record = {"_id": {"$oid": "6a"}, "id": {"$numberLong": IDS[0]}, "text": "好"}
    rows, _ = read(lines(record | {"created_at": {"$date": TIMES[0].isoformat()}}), "in.jsonl")
    assert (rows.comment_id[0], rows.created_at[0]) == (IDS[0], TIMES[0])


@given(st.lists(st.text() | st.text("<b>&amp;@＠{%}好 \n\x1c\x85\xa0\u200b\u3000", max_size=6)))
def test_texts_are_stored_as_the_crawler_stores_them(texts):
    stored = details.texts(pa.array(texts, pa.string()), pa.repeat("", len(texts)))
    assert stored.to_pylist() == list(map(readable, texts))
