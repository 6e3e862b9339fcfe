"""Tables of dated values, as people and search indexes write them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from weibo_pulse import PulseError, backtest, forecast
from weibo_pulse.files import write_table
from weibo_pulse.forecasting.tabular import read_dated
from weibo_pulse.forecasting.targets import target_column

NAN = pytest.approx(np.nan, nan_ok=True)


def saved(text, encoding="utf-8", name="in.csv"):
    Path(name).write_text(text, encoding=encoding)
    return Path(name)


def read(text, encoding="utf-8"):
    return read_dated(saved(text, encoding)).table


def column(dated, target):
    return dated.table[target_column(target, dated.table.columns, dated.name)]


@pytest.mark.parametrize(
    "text",
    [
        "date,cases\n2020-03-11,980\n2020-03-12,1200.5\n2020-03-14,7\n",
        "病例\n2020-04-01\n\n日期;病例\n2020年3月11日;980\n;\n2020年3月12日;1200,5\n2020年3月14日;7\n合计;9\n",
        'DAY,Cases\n14/03/2020,7\n13/03/2020,N/A\n12/03/2020,"1,200.5"\n11/03/2020,980\nSource: 2020 bulletin\n',
        "cases\tday\n980\t20200311\n1.200,5\t20200312\n\t20200313\n７\t20200314\n",
        "2020/3/11,980\n2020/3/12,1 200.5\n2020/3/14,7\n2020/3/14,7\n",
        ",date,n\n0,2020-03-11,980\n,date,n\n1,2020-03-12,1200.5\n2,2020-03-14,7\n",
        "date,city,cases\n-,-,people\n2020-03-11,A,980\n2020-03-12,A,1200.5\n2020-03-14,A,7\n",
        "keyword,date,index\nMask,2020-03-11,980\nmask,2020-03-12,1200.5\nmask,2020-03-14,7\n",
        "date,cases\n43901,980\n43902,1200.5\n43904,7\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
def test_a_table_reads_the_same_however_it_was_typed(text, encoding):
    table = read(text, encoding)
    assert list(table.index) == list(pd.date_range("2020-03-11T00:00+08:00", periods=4))
    assert table.to_numpy().tolist() == [[980], [1200.5], [NAN], [7]]


def test_a_google_trends_export_keeps_its_spacing_and_range():
    rows = "".join(f"2020-{month:02},{month * 10 - 10 or '<1'},3\n" for month in range(1, 12))
    path = saved(f"类别：所有类别\n\n月,口罩: (中国),疫苗: (中国)\n{rows}")
    assert read_dated(path).table.iloc[0].tolist() == [0.5, 3]
    with pytest.warns(UserWarning, match="--target chooses another: 疫苗"):
        made = forecast(path, horizon=3)
    months = made["bin_start"].dt.tz_convert("+08:00").dt.strftime("%F").tolist()
    assert months == ["2020-12-01", "2021-01-01", "2021-02-01"]
    assert made["upper"].max() == 100
    assert set(forecast("in.csv", target="疫苗")["forecast"]) == {3}


def test_a_baidu_index_file_counts_each_day_once_and_each_keyword_apart():
    rows = [
        f"0,{word},{kind},2020-01-0{day},{day * size * part}\n"
        for word, size in (("口罩", 1), ("疫苗", 10))
        for kind, part in (("pc", 1), ("all", 3), ("wise", 2))
        for day in (1, 2)
    ]
    header = ",keyword,type,date,index\n"
    assert read(header + "".join(rows)).to_dict("list") == {"口罩": [3, 6], "疫苗": [30, 60]}
    alone = read_dated(saved(header + "".join(rows[:6])))
    assert column(alone, "口罩").tolist() == [3, 6]


def test_a_target_that_the_first_group_lacks_is_forecast_for_the_others():
    rows = "".join(f"A,2020-03-0{day},{day},\nB,2020-03-0{day},{day},{10 * day}\n" for day in range(1, 8))
    path = saved(f"city,date,cases,deaths\n{rows}")
    with pytest.warns(UserWarning, match="Too little was observed to forecast these groups: city A"):
        made = forecast(path, by="city", target="deaths", model="last", horizon=1)
    assert made[["city", "forecast"]].to_numpy().tolist() == [["B", 70]]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_an_exported_series_keeps_its_statuses(ending):
    starts = pd.date_range("2024-03-04", periods=3, freq="12min", tz="UTC")
    series = {"topic": "007", "bin_start": starts, "status": ["complete", "missing", "partial"]}
    series |= {"n": [4, None, 2], "score_mean": [-0.25, None, 0.5], "scorer_version": "123456e89012"}
    write_table(f"series.{ending}", pd.DataFrame(series))
    name, table = read_dated(Path(f"series.{ending}"))
    assert name == "007" and list(table.index) == list(starts)
    assert table.to_dict("list") == {"n": [4, NAN, NAN], "score_mean": [-0.25, NAN, 0.5]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n1,2\n3,4\n", "no column of dates"),
        ("date,v\n2020-03-01,x\n2020-03-02,y\n", "no column of numbers"),
        ("date,v\n2020-03-01,1\n", "fewer than two"),
        ("date,v\n01/02/2020,1\n02/02/2020,2\n03/02/2020,2\n", "Line 2: .* day or its month first"),
        ("date,v\n3月1日,1\n3月2日,2\n", "Line 2: .* has no year"),
        ("date,v\n2020-02-28,1\n2020-02-29,1\n2020-02-30,2\n2020-03-01,2\n", "Line 4: .* unreadable"),
        ("date,v\n2020-02-30,1\n2020-03-01,1\n2020-03-02,2\n2020-03-03,2\n", "Line 2: .* unreadable"),
        ("date,v\n2020-03-01,1\n2020-03-02,l2\n2020-03-03,3\n", "Line 3: 'l2' in column 'v' is not a number"),
        ("date,v\n2020-03-01,980\n2020-03-02,1.020\n2020-03-03,995\n", "Line 3: .* may separate thousands"),
        ("date,v\n2020-03-01,1\n2020-03-02,2\n2020-03-02,3\n", "different values for 2020-03-02"),
        ("date,v\n2020-03-01,1\n2020-03-02,2\n2020-03-03,3\n2020-03-04 07:00,3\n", "not evenly spaced"),
        ("date,v\n2020-03-01,1\n2020-03-02,2\n2220-03-03,3\n", "nearly all gaps"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(text, message):
    with pytest.raises(PulseError, match=f"in.csv: .*{message}"):
        read(text)


def test_a_column_that_cannot_tell_thousands_from_decimals_says_how_it_was_read():
    with pytest.warns(UserWarning, match="whether 2,663 has thousands or decimals. It is read as 2663"):
        assert read("date;v\n2020-03-01;2,663\n2020-03-02;13,100\n")["v"].tolist() == [2663, 13100]


def test_keywords_must_lie_on_the_bins_of_the_series():
    days, weeks = (pd.DataFrame({"v": range(40)}, pd.date_range("2024", periods=40, freq=f)) for f in "DW")
    with pytest.raises(PulseError, match="do not lie on the bins"):
        forecast(days, model="ceemdan-xgb", keywords=weeks.add_prefix("key"))
    with pytest.raises(PulseError, match="list of words"):
        forecast(days, model="ceemdan-xgb", keywords=saved("口罩\n疫苗\n", name="words.txt"))


def test_ten_daily_counts_can_be_backtested():
    counts = pd.Series(
        [90, 400, 950, 820, 700, 610, 520, 470, 430, 400], pd.period_range("2024-01-01", periods=10)
    )
    result = backtest(counts, model="lssvm", since="2024-01-09")
    assert result.origins == 1
    assert result.points.query("model == 'lssvm'")["actual"].tolist() == [430, 400]


@pytest.mark.parametrize(
    ("name", "target", "rows", "first"),
    [
        ("baidu_index_gastroscopy_2020", "胃镜", 366, 218),
        ("baidu_index_remote_work_2020q1", "zoom", 107, 2663),
        ("china_daily_cases_2020", "cumulative_confirmed", 357, 41),
        ("google_trends_covid_worldwide", None, 146, 0),
        ("google_trends_export_es_two_keywords", "coronavirus", 91, 68),
        ("google_trends_export_zh_weekly", None, 114, 0.5),
        ("google_trends_taiwan_2020", "酒精", 366, 4.69),
    ],
)
def test_real_files(shared, name, target, rows, first):
    path = shared / "data" / "series" / f"{name}.csv"
    found = read_dated(path)
    assert (len(found.table), column(found, target).iloc[0]) == (rows, first)
    assert forecast(path, target=target)["lower"].min() >= 0
