from pathlib import Path

import pytest

from sentiment.rules.engine import Engine
from sentiment.rules.lexicon import load_lexicon
from weibo_pulse.core.text import segment


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("太内耗怪了", True),
        ("你这个内耗怪人", True),
        ("国内耗怪", True),
        ("#内耗怪#", False),
        ("内耗", False),
    ],
)
def test_an_added_word_is_found_however_jieba_cuts_it(text, found):
    Path("own.csv").write_text("内耗怪,-2\n", encoding="utf-8")
    words = Engine(load_lexicon(Path("own.csv"))).read(segment([text])).entries.spelled()
    assert "".join(words).strip() == text
    assert ("内耗怪" in words) == found
