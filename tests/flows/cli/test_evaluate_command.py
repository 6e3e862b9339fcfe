import json
from pathlib import Path

from typer.testing import CliRunner

from flows.cli.evaluate import app

ROWS = "我的标注\n\n评论内容;情感\n太棒了,谢谢;正面\n太让人失望了;负面\n真替你们高兴;负面\n还没标;\n"


def run(*options):
    Path("mine.csv").write_text(ROWS, encoding="gb18030")
    return CliRunner().invoke(app, ["mine.csv", *options], catch_exceptions=False).stdout


def test_it_shows_how_it_read_the_file_and_both_scorers():
    shown = run()
    assert "负面 as negative (2), 正面 as positive (1)" in shown
    assert [line.count("0.667") for line in shown.splitlines() if line.startswith("accuracy")] == [2]


def test_json_holds_the_same():
    result = json.loads(run("--json"))
    assert (result["rows"], result["unlabelled"]) == (3, 1)
    assert result["labels"] == {"正面": "positive", "负面": "negative"}
    assert result["classifier"]["confusion"]["negative"] == {"negative": 1, "neutral": 0, "positive": 1}
