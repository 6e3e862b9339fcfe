import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from weibo_pulse.core.errors import PulseError
from weibo_pulse.files import grids, read_blocks, read_columns, read_rows, read_tables, records
from weibo_pulse.files import text as decoding

TEXTS = ["武汉加油,挺住😊", '他说"好"\n第二行', "太失望了"]
CSV = 'text,label\n"武汉加油,挺住😊",1\n"他说""好""\n第二行",0\n太失望了,-1\n'
RECORDS = [{"text": text, "label": label} for text, label in zip(TEXTS, (1, 0, -1), strict=True)]


def saved(content, name="in.csv", encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return name


def texts(path, **roles):
    return read_columns(path, **(roles or {"text": None}))["text"].to_pylist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
def test_encodings_and_delimiters(encoding, delimiter, monkeypatch):
    content = CSV.replace(",", delimiter).replace(f"油{delimiter}", "油,")
    assert texts(saved(content, encoding=encoding)) == TEXTS
    for size in range(60, 68):  # the sample ends inside a character
        monkeypatch.setattr(decoding, "SAMPLE_BYTES", size)
        assert texts(saved(content + "太失望了" * 30, encoding=encoding))[:3] == TEXTS


@pytest.mark.parametrize(
    "content",
    [
        "微博评论导出\n\n" + CSV,
        "评论,\n,\n" + CSV + ",\n \n",
        "sep=,\n" + CSV,
        CSV.replace("text,label", " 评论内容 ,情感倾向"),
        CSV.replace("text,label", "TEXT,Label,,"),
        CSV.replace("太失望了", "\ufefftext,label\ntext,label\n太失望了").replace(
            "\ufefftext,label\n", "text,label\n"
        ),
        CSV.replace("太失望了,-1", "label,text,time\n-1,太失望了,now"),
    ],
)
def test_titles_empty_rows_and_further_headers(content):
    found = read_columns(saved(content), text=None, label=None)
    assert (found["text"].to_pylist(), found["label"].to_pylist()) == (TEXTS, ["1", "0", "-1"])


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        "\ufeff" + json.dumps(RECORDS, indent=2, ensure_ascii=False),
        "\n".join(map(json.dumps, RECORDS)) + "\n\n",
        "\n".join(json.dumps(record, indent=1) for record in RECORDS),
        json.dumps({"user": {"id": 1}, "weibo": RECORDS}),
        json.dumps({"ok": 1, "message": "fine", "data": {"data": RECORDS}}),
        json.dumps({"_default": dict(enumerate(RECORDS))}),
        json.dumps({"text": dict(enumerate(TEXTS))}),
        json.dumps({"text": TEXTS}),
        json.dumps({"columns": ["text"], "index": [0, 1, 2], "data": [[text] for text in TEXTS]}),
    ],
)
@pytest.mark.parametrize("name", ["in.json", "in.txt"])
def test_shapes_of_json(content, name):
    assert texts(saved(content, name)) == TEXTS


def test_a_record_without_words_does_not_give_way_to_the_one_it_quotes():
    assert texts(saved(json.dumps([{"text": None, "reply": {"text": "别人的"}}]), "in.json")) == [""]


def test_half_an_emoji_is_dropped():
    assert texts(saved('{"text": "好\\ud83d"}', "in.jsonl")) == ["好"]


@pytest.mark.parametrize("size", [1, 7, 20])
def test_parts_may_end_anywhere(size, monkeypatch):
    for module in (decoding, records):
        monkeypatch.setattr(module, "PART_CHARACTERS", size + 11)
    found = read_columns(saved(CSV), text=None)
    assert (found["text"].to_pylist(), found["line"].to_pylist()) == (TEXTS, [2, 3, 5])
    found = read_columns(saved(json.dumps(RECORDS, indent=1), "in.json"), text=None)
    assert (found["text"].to_pylist(), found["line"].to_pylist()) == (TEXTS, [2, 6, 10])


def test_a_stray_quotation_mark_swallows_no_rows():
    assert texts(saved('label,text\n1,"没有结尾\n0,中间\n1,"完整"\n0,"又没有\n1,最后')) == [
        '"没有结尾',
        "中间",
        "完整",
        '"又没有',
        "最后",
    ]


def test_unquoted_commas_in_a_last_text_column_are_kept():
    assert texts(saved("text\n好,很好\n不好\n")) == ["好,很好", "不好"]
    assert texts(saved("label,text\n1,好,很好\n0,不好\n")) == ["好,很好", "不好"]


def test_no_cell_is_lost_under_short_or_repeated_names():
    (rows,) = read_tables(saved("id,text,id\n1,好,2,3\n4\n"))
    assert rows.to_pydict() == {
        "id": ["1", "4"],
        "text": ["好", None],
        "id (3)": ["2", None],
        "column 4": ["3", None],
    }


def test_every_sheet_is_read_whatever_the_file_is_called():
    book = openpyxl.Workbook()
    book.active.append(["说明"])
    book.active.append(["导出于三月"])
    book.create_sheet("空")
    for name, part in (("一", TEXTS[:2]), ("二", TEXTS[2:])):
        sheet = book.create_sheet(name)
        for row, cells in enumerate([("内容", "赞"), *((text, 3.0) for text in part)], 3):
            sheet.cell(row, 2, cells[0]), sheet.cell(row, 3, cells[1])
    book.save("in.csv")
    with pytest.warns(UserWarning, match="passed over the sheets without a known header: Sheet"):
        found = read_columns("in.csv", text=None)
    assert (found["text"].to_pylist(), found["line"].to_pylist()) == (TEXTS, [4, 5, 4])
    assert list(read_rows("in.csv"))[-1][1][-1] == "3"


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (CSV.encode() + b"\xe5,1\n", 6),
        (CSV.encode("gb18030") + b"\xe5", 6),
        (CSV.encode("gb18030").replace(b"label\n", b"label\n10\x80,1\n"), 2),
        ((CSV + "好").encode("utf-16")[:-1], 6),
        ("\n".join(map(json.dumps, RECORDS)).encode() + b'\n{"text": ', 4),
    ],
    ids=range(5),
)
def test_a_bad_byte_costs_its_own_row_which_is_listed(content, line):
    with pytest.warns(UserWarning, match=f"in.txt: left out as torn.*line {line}"):
        assert texts(saved(content, "in.txt")) == TEXTS


def test_a_replacement_character_is_no_damage():
    assert texts(saved("text\n好\ufffd\n")) == ["好\ufffd"]


@pytest.mark.parametrize("cell", ["12", "评论", "评论 12", "评论[3]", "1.2万", "100万+", "", "['甲']"])
def test_a_count_is_not_taken_for_the_text(cell):
    assert texts(saved(f"评论,微博正文\n{cell},好\n{cell},不好\n")) == ["好", "不好"]


def test_names_in_traditional_characters():
    assert texts(saved("序號,評論內容\n1,好\n")) == ["好"]


def test_a_given_name_finds_its_header():
    assert texts(saved("导出,三月\n甲,乙\n1,好\n"), text="乙") == ["好"]


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        ("", "in.csv", "empty"),
        ("甲,乙\n1,2\n", "in.csv", "'甲', '乙'.*--text-column"),
        ("text,content\n好,坏\n", "in.csv", "'text' or 'content'.*--text-column"),
        ("某人,好,2020-03-01 10:00\n", "in.csv", "no header"),
        (b"\x1f\x8b\x08\xff\xfe\x80\xff", "in.csv", "not UTF-8"),
        (b"PAR1 and no more", "in.parquet", "damaged"),
        (b"PK\3\4 and no more", "in.xlsx", "damaged"),
        ('[{"text": "好"},\n{"text": "', "in.json", "cut off at line 2"),
        ('{"a":' * 100_000, "in.json", "too deeply"),
        ("text," * 2000 + "\n好\n", "in.csv", "1,000 columns"),
    ],
    ids=range(10),
)
def test_refusals_name_the_file_and_the_cause(content, name, words):
    with pytest.raises(PulseError, match=f"^{name}: .*{words}") as refusal:
        texts(saved(content, name))
    assert "某人" not in str(refusal.value)


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(decoding, "PART_CHARACTERS", 10)
    monkeypatch.setattr(decoding, "MAX_LINE", 100)
    with pytest.raises(PulseError, match="more than 100 characters"):
        list(read_blocks(saved("text\n" + "长" * 1000)))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.lists(st.text('好a,"\n \t', max_size=3), min_size=1, max_size=3), max_size=12), st.booleans()
)
def test_the_fast_way_reads_what_the_careful_way_does(rows, quoted):
    content = io.StringIO()
    csv.writer(content).writerows([*[["一", "二"]] * 3, *rows] if quoted else [])
    path = saved("text,label\n" + content.getvalue() + "\n".join(",".join(row) for row in rows if not quoted))

    def read():
        return [
            (line, [cell for cell in row.values() if cell])
            for block in read_blocks(path)
            for line, row in zip(block.lines, block.rows.to_pylist(), strict=True)
        ]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "PART_CHARACTERS", 11)
        fast = read()
        patch.setattr(grids, "read_regular", lambda *_: None)
        assert fast == read()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("早上好\n好,很好\n不好\n下雨了\n评论\n", ["早上好", "好,很好", "不好", "下雨了", "评论"]),
        ("只有一条", ["只有一条"]),
        ("1,好\n0,坏\n", ["好", "坏"]),
        ("2021年5月6日 09:10;好\n2021年5月6日 09:11;坏\n", ["好", "坏"]),
    ],
)
def test_a_file_without_a_header_loses_no_row(content, expected):
    assert texts(saved(content, "in.txt")) == expected


def test_the_message_names_the_columns_of_a_file_without_a_header():
    path = saved("正面\t好\n负面\t坏\n正面\t很好\n")
    with pytest.raises(PulseError, match=r"'column 1' or 'column 2'.*--text-column"):
        texts(path)
    found = read_columns(path, text="column 2", label=None)
    assert (found["text"].to_pylist(), found["label"].to_pylist()) == (
        ["好", "坏", "很好"],
        ["正面", "负面", "正面"],
    )
