from pathlib import Path

import openpyxl
import pytest

from sentiment.rules.convert import convert
from sentiment.rules.engine import Engine
from sentiment.rules.lexicon import Lexicon, load_lexicon
from sentiment.rules.rows import write_rows
from weibo_pulse.core import lexicons
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import fold, segment


def saved(content, name="own.txt", encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))
    return Path(name)


def read(path):
    lexicon = Lexicon()
    lexicon.read(path)
    return lexicon


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        "炸场\t1.5\tverb\n摆龙门阵\t-1\n",
        "# my words\r\n\r\n炸场,1.5,verb\r\n,,\r\n摆龙门阵,-1,\r\n",
        "炸場 1.5 VERB\r摆龙门阵  −1",
        "炸场，１.５，verb\n摆龙门阵，-1\n炸场，1.5，verb\n",
        "词汇,权重,词性\n炸场,1。5,动词\n  # 方言\n摆龙门阵,–1,成语\n",
        "炸场 1.5 v\n摆龙门阵：-1\n",
        'My words;;\nKind;Word;Value;Note\nverb;"炸场";1,5;new\n;摆龙门阵;-1;\n',
    ],
)
def test_a_file_reads_the_same_however_it_is_saved(content, encoding):
    assert read(saved(content, encoding=encoding)).words == {
        "炸场": (1.5, "verb"),
        "摆龙门阵": (-1, "phrase"),
    }


@pytest.mark.parametrize("entry", ["❤️", "😭", "👍🏻", "囧", "躺平", "é"])
def test_a_file_of_one_short_line_is_not_misread(entry):
    assert read(saved(f"{entry},2")).words == {fold(entry): (2, "phrase")}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("炸场", "no value"),
        ("炸场,high", "not a number"),
        ("炸场,nan", "not a number"),
        ("炸场,1e9", "not a number"),
        ("炸场,1,adverbial", "no kind"),
        (",1", "characters"),
        ("贼拉,2,high", "takes no value"),
        ("target + cat,1,pattern", "no pattern"),
        ("length,-5,weight", "from 0 to 1"),
        ("请问,9,threshold factor", "from 0.25 to 4"),
        ("没了,1,pair", "two entries"),
        ("给力,-1", "line 2"),
    ],
)
def test_a_bad_line_is_named(line, cause):
    with pytest.raises(PulseError, match=f"own.txt, line 3: .*{cause}"):
        read(saved(f"# words\n给力,1\n{line}\n"))


def test_a_missing_or_binary_file_is_named():
    with pytest.raises(PulseError, match=r"nowhere\.tsv: There is no such file"):
        read(Path("nowhere.tsv"))
    Path("own.gz").write_bytes(b"\x1f\x8b\x08\xff\xfe\x80\xff")
    with pytest.raises(PulseError, match=r"own\.gz: It is not UTF-8"):
        read(Path("own.gz"))


def test_a_workbook_is_a_word_list_too():
    book = openpyxl.Workbook()
    book.active.append(["炸场", 1.5, "verb"])
    book.save("own.xlsx")
    assert read(Path("own.xlsx")).words == {"炸场": (1.5, "verb")}


def test_the_shipped_files_read_as_a_users_would():
    lexicon = Lexicon()
    for name in ("grammar.tsv", "words.tsv", "pairs.tsv", "thresholds.tsv", "profiles/default.tsv"):
        lexicon.read(lexicons.FOLDER / name)
    assert lexicon == load_lexicon()


def test_a_word_can_have_a_value_and_a_threshold_factor():
    rows = "炸场,1\n炸场,0.5,threshold factor\n摆龙门阵,0.3\n冒昧一问,4,threshold factor\n"
    engine = Engine(load_lexicon(saved(rows)))
    scores = engine.scores(
        segment(["炸场", "冒昧一问 冒昧一问 炸场", "摆龙门阵", "冒昧一问 摆龙门阵 摆龙门阵"])
    )
    assert (scores > 0).tolist() == [True, True, False, False]


def test_a_pair_counts_once_and_a_word_of_value_0_silences_it():
    def scores(rows):
        engine = Engine(load_lexicon(saved(rows)))
        return engine.scores(
            [["榴莲", "芹菜"], ["榴莲", "芹菜"] * 2, ["芹菜", "榴莲"], ["榴莲"], ["芹菜"]]
        ).tolist()

    once, twice, *others = scores("榴莲 芹菜,2,pair\n")
    assert once == twice > 0
    assert others == [0, 0, 0]
    assert [score < 0 for score in scores("榴莲 <end>,-2,pair\n")] == [False, False, True, True, False]
    assert not any(scores("榴莲 芹菜,2,pair\n芹菜,0\n"))


def test_own_words_add_override_and_obey_the_grammar():
    engine = Engine(load_lexicon(saved("蓝色窗帘,2\n开心,-2\n失望,0\n拒绝,,negator\n#某话题#,2,cue\n")))
    texts = ["蓝色窗帘", "不蓝色窗帘", "开心", "失望", "拒绝欺骗", "#某话题#"]
    scores = engine.scores(segment(texts)).tolist()
    assert [(score > 0) - (score < 0) for score in scores] == [1, -1, -1, 0, 0, 1]


@pytest.mark.parametrize("name", ["all.tsv", "all.csv"])
def test_a_written_lexicon_reads_back(name):
    write_rows(Path(name), load_lexicon().rows())
    assert read(Path(name)) == load_lexicon()


DUTIR = [
    ["词语", "词性种类", "词义数", "词义序号", "情感分类", "强度", "极性"],
    ["甲乙", "adj", 1, 1, "PH", 9, 1],
    ["丙丁", "verb", 1, 1, "NB", 5, 0],
    ["戊己", "idiom", 1, 1, "PC", 5, 0],
    ["庚辛,壬癸", "idiom", 1, 1, "NN", 1, 2],
    ["开心", "adj", 1, 1, "PA", 1, 1],
]


@pytest.mark.parametrize("name", ["dutir.xlsx", "dutir.csv"])
def test_dutir_is_converted(name):
    if name.endswith("csv"):
        saved("\n".join(",".join(map(str, row)) for row in DUTIR), name, "gb18030")
    else:
        book = openpyxl.Workbook()
        for row in DUTIR:
            book.active.append(row)
        book.save(name)
    rows, left_out = convert([Path(name)], load_lexicon(), override=False)
    expected = [("甲乙", 1.85, "adjective"), ("丙丁", -1.25, "verb"), ("庚辛,壬癸", -0.65, "phrase")]
    assert ([row[:3] for row in rows], left_out) == (expected, 1)
    assert len(convert([Path(name)], load_lexicon(), override=True)[0]) == 4


def test_hownet_and_ntusd_are_converted():
    files = [
        saved("中文正面评价词语\t2\n\n甲乙 \n两可\n", "a.txt", "gb18030"),
        saved(
            "中文程度级别词语\t2\n\n1. “极其|extreme”\t1\n贼拉\n\n4. “稍|-ish”\t1\n些微\n", "b.txt", "gb18030"
        ),
        saved("難以下嚥\n兩可\n沒有辦法接受\n不\n", "NTUSD_negative.txt", "cp950"),
    ]
    rows, left_out = convert(files, load_lexicon(), override=False)
    assert {row[0]: row[1] or row[2] for row in rows} == {
        "甲乙": 1,
        "贼拉": "extreme",
        "些微": "slight",
        "难以下咽": -1,
        "没有办法接受": -1,
    }
    assert left_out == 2
    with pytest.raises(PulseError, match="positive or negative"):
        convert([saved("甲乙\n", "words.txt")], load_lexicon(), override=False)
