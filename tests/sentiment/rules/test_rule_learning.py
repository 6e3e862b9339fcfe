import pytest

from sentiment.rules.engine import Engine
from sentiment.rules.learn import count_patterns, learn, pattern_value, prepare
from sentiment.rules.lexicon import load_lexicon


@pytest.mark.parametrize(
    ("positive", "negative", "value"),
    [
        (48, 3, 1.204),
        (11, 50, -0.66),
        (33, 15, 0.34),
        (10, 16, -0.204),
        (11, 2, 0.740),
        (1, 11, -1.04),
        (26, 7, 0.570),
        (0, 9, -1),
    ],
)
def test_the_papers_table(positive, negative, value):
    assert pattern_value(positive, negative) == pytest.approx(value, abs=0.003)


def examples(**sizes):
    """Numbered copies of texts, whose keyword gives their label."""
    labelled = [
        (f"{text} {n}", {"positive": 1, "neutral": 0, "negative": -1}[name])
        for name, texts in sizes.items()
        for text, size in texts.items()
        for n in range(size)
    ]
    return list(prepare(*zip(*labelled, strict=True)).values())


def test_patterns_are_counted_in_equally_large_samples():
    sample = examples(positive={"风景美丽": 50}, negative={"风景美丽 呵呵": 2, "态度恶劣": 8})
    assert count_patterns(Engine(load_lexicon()), sample) == {
        "target + commending adjective": (10, 2),
        "target + derogatory adjective": (0, 8),
    }


def test_words_are_learned_but_no_names_and_no_opinion_changes_sides():
    sample = examples(
        positive={"湖北的榴莲": 30}, neutral={"的": 30}, negative={"美国的芹菜": 30, "开心": 30}
    )
    words = learn(load_lexicon(), sample, lambda _: None).lexicon.words
    assert words["榴莲"][0] > 0.5 > -0.5 > words["芹菜"][0]
    assert not words.keys() & {"美国", "1"}
    assert words["湖北"][0] == 0
    assert 0 < words["开心"][0] < load_lexicon().words["开心"][0]
