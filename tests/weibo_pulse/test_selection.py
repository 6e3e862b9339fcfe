"""`where`, `mentions` and `by`."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from flows.build import build
from tests.stores import at, comment, deliver, fill
from weibo_pulse import PulseError, export_table, load_comments, load_regions, load_series
from weibo_pulse.core.settings import Settings
from weibo_pulse.schema import COMMENTS
from weibo_pulse.store import Imported, NewBatch

DAY = 1440
ROWS = [
    comment(1, 0, text="口罩到了 #防疫#", likes=12, region="湖北"),
    comment(2, 1, text="N95 太贵了 #防疫##物价#", likes=3, region="广东"),
    comment(13, 2, text="100% 的 a_b' or 1=1 --", likes=10, region="湖北"),
    comment(25, 3, text="天气真好，天气不错", likes=None),
]


def counts(**options):
    return [None if pd.isna(n) else n for n in load_series(**options)["n"]]


@pytest.fixture
def store():
    return fill(ROWS, [(0, 36, "complete"), (48, 60, "partial")])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"where": "likes >= 10"}, [1, 1, 0]),
        ({"where": "LIKES is null -- none"}, [0, 0, 1]),
        ({"where": "created_at < '2024-03-04 12:02'"}, [1, 0, 0]),
        ({"where": "skipped = 'spam'"}, [0, 0, 0]),
        ({"mentions": ["口罩", "N95"]}, [2, 0, 0]),
        ({"mentions": "口罩，N95", "where": "region = '广东'"}, [1, 0, 0]),
        ({"mentions": ["' or 1=1 --"]}, [0, 1, 0]),
        ({"mentions": ["%"]}, [0, 1, 0]),
        ({"mentions": [".*"]}, [0, 0, 0]),
    ],
)
def test_a_selection_keeps_the_statuses(store, options, expected):
    assert counts(**options) == [*expected, None, 0]
    assert load_series(**options)["status"].equals(load_series()["status"])
    assert len(load_comments(**options)) == load_regions(period="all", **options)["n"].sum() == sum(expected)


def test_a_long_list_of_values_selects_the_right_rows():
    fill([comment(number / 10, number, likes=number) for number in range(3000)])
    wanted = list(range(0, 3000, 7))
    assert load_comments(where=f"likes in {tuple(wanted)}")["likes"].tolist() == wanted


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("like_count > 1", "no column 'like_count'.*likes"),
        ('region = "湖北"', "single quotes"),
        ("author_key = 'author1'", "follows no person"),
        ("md5(\"AUTHOR_KEY\") < '8'", "follows no person"),
        ("author_key.contains('1')", "cannot be applied|follows no person|no column"),
        ("columns('author.*') = 'author1'", "one expression"),
        ("#10 = 'author1'", "one expression"),
        ("comments::varchar like '%author1%'", "no column"),
        ("text in (select content from read_text('secret.txt'))", "one expression"),
        ("true); copy (select 1) to 'out.csv'; select (true", "one expression|cannot be read"),
        ("true) from read_text('secret.txt') where (true", "one expression"),
        ("true) union select (true", "one expression"),
        ("likes > avg(likes)", "cannot be applied"),
        ("unnest([true, true])", "cannot be applied"),
        ("likes > 0 and RANDOM() < 0.5", "cannot use random"),
        ("likes", "neither true nor false"),
        ("Emotion = 'angry'", "never 'angry'.*anger"),
        ("emotion not in ('fear', null, 'sad')", "never 'sad'"),
        ("likes >", "cannot be read"),
        ("", "neither true nor false"),
        ("text::integer > 0", "cannot be applied"),
        pytest.param("not " * 20_000 + "true", "cannot be|too deeply", id="deep"),
        pytest.param("true" + " " * 100_000, "longer than", id="long"),
    ],
)
def test_a_condition_is_one_expression_about_one_comment(store, where, message):
    Path("secret.txt").write_text("secret")
    with pytest.raises(PulseError, match=message):
        load_series(where=where)
    assert not Path("out.csv").exists()


def test_groups_equal_their_selections_and_add_up(store):
    series = load_series(by="region", freq="1h")
    assert series["region"].fillna("-").tolist() == ["湖北", "广东", "-"]
    assert series["n"].sum() == 4
    for name in ("湖北", "广东"):
        own = series[series["region"] == name].drop(columns="region").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, load_series(region=name, freq="1h"))
    assert load_series(by="likes", top=2, freq="1h", long=True)["unique_id"].tolist() == [
        "t/likes=3",
        "t/likes=10",
    ]
    assert load_regions(by="kind", period="all").query("region == '湖北'")[["kind", "n"]].values.tolist() == [
        ["comment", 2]
    ]


def test_a_comment_counts_once_for_each_of_its_hashtags_and_words(store):
    assert load_series(by="hashtag", freq="1d")[["hashtag", "n"]].values.tolist() == [
        ["防疫", 2],
        ["物价", 1],
    ]
    assert load_series(by="word", freq="1d").set_index("word")["n"][["口罩", "天气"]].tolist() == [1, 1]
    assert load_comments(by="hashtag", columns=["likes"]).values.tolist() == [
        [12, "防疫"],
        [3, "防疫"],
        [3, "物价"],
    ]
    assert load_regions(by="hashtag", period="all").groupby("hashtag")["n"].sum().to_dict() == {
        "物价": 1,
        "防疫": 2,
    }


def test_regions_without_a_group_have_no_rows_but_all_columns(store):
    empty = load_regions(by="likes", mentions="没有这个词")
    assert empty.empty and empty.dtypes.equals(load_regions(by="likes").dtypes)


def test_words_stay_with_their_comments_across_days():
    texts = ["口罩 疫苗", "", "天气", "疫苗", "天气 口罩", "医院"]
    fill([comment(number * DAY / 2, number, text=text, likes=number) for number, text in enumerate(texts)])
    rows = load_comments(by="word", top=3, columns=["likes"], since=at(1))
    assert sorted(rows.values.tolist()) == [[2, "天气"], [4, "口罩"], [4, "天气"], [5, "医院"]]


def test_a_gap_is_filled_from_its_own_group(store):
    filled = load_series(by="hashtag", fill="ffill", since=at(12))
    assert filled.empty
    filled = load_series(by="likes", fill="ffill").query("likes == 10")
    assert filled["score_mean"].isna().tolist() == [True, False, False, False, False]


@pytest.mark.parametrize(
    "options", [{"mentions": "加油"}, {"where": "coalesce(text, '') like '%加油%'"}, {"by": "word", "top": 1}]
)
def test_a_day_whose_text_was_erased_is_unknown(options):
    deliver([comment(1), comment(10 * DAY, 7)], [(-240, 11 * DAY, "complete")])
    build(
        "data", settings=Settings.model_validate({"topics": {"t": {"retention_days": 5}}}), now=at(10 * DAY)
    )
    series = load_series(**options)
    assert set(series["status"][:120]) == {"missing"} and series["n"][:120].isna().all()
    assert set(series["status"][120:]) == {"complete"} and series["n"].sum() == 1
    assert counts(where="label = 1")[20] == 1
    with pytest.warns(UserWarning, match="erased or unknown"):
        assert len(load_comments(**options)) == 1


def test_a_column_that_a_day_never_had_is_no_zero():
    fill([comment(1), comment(DAY, 1, likes=3)], [(0, 2 * DAY, "complete")])
    assert (counts(where="likes > 5")[0], counts(where="likes > 5")[120]) == (None, 0)
    assert counts(where="likes is null")[0] == 1


def test_kept_columns_have_their_types_whatever_the_file():
    store = deliver()
    for number, (kinds, values) in enumerate(
        [
            ({"年龄": "integer", "vip": "flag", "a b": "text"}, {"年龄": "30", "vip": "true", "a b": "none"}),
            ({"年龄": "number"}, {"年龄": "41.5"}),
        ]
    ):
        with NewBatch(
            store, "t", f"{number}.csv", Imported(path="", sha256=str(number), kept=kinds)
        ) as batch:
            batch.add(
                COMMENTS,
                pa.Table.from_pylist([comment(1, number, kept=list(values.items()))], COMMENTS.schema),
            )
    build("data")
    rows = load_comments()
    assert rows["年龄"].tolist() == [30, 41.5] and rows["vip"].tolist() == [True, pd.NA]
    assert counts(where="年龄 > 35") == counts(where="vip and \"a b\" = 'none'") == [1]
    assert load_series(by="VIP")["vip"].tolist() == [True, pd.NA]
    sheet = export_table("c.csv", table="comments", where="vip").data_sheet.read_text("utf-8")
    assert "Selection: comments `where vip`" in sheet and "We analysed 1 Weibo comments" in sheet


def test_several_topics_load_in_one_call(store):
    fill(ROWS[:1], topic="u")
    assert load_series(["t", "u"], freq="1d")[["topic", "n"]].values.tolist() == [["t", 4], ["u", 1]]
    assert len(load_comments(["u", "t"])) == 5
    assert (
        export_table("s.csv", ["t", "u"], freq="1d").data_sheet.read_text("utf-8").count("### Methods") == 2
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "author_key"}, "follows no person"),
        ({"by": "region; drop table x"}, "no column"),
        ({"top": 3}, "Give `by`"),
        ({"mentions": "\udcff"}, "UTF-8"),
        ({"mentions": []}, "none of them empty"),
        ({"mentions": ["口罩", ""]}, "none of them empty"),
    ],
)
def test_bad_requests_name_their_cause(store, options, message):
    with pytest.raises(PulseError, match=message):
        load_series(**options)
