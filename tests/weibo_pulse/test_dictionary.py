from pathlib import Path

from weibo_pulse.dictionary import dictionary


def test_the_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "dictionary.md"
    assert page.read_text(encoding="utf-8") == dictionary(), "run the command at the top of the page"
