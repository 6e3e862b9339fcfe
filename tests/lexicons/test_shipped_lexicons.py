from collections import Counter

import pandas as pd
import pytest

from sentiment.rules.learn import pattern_value
from weibo_pulse.core import lexicons
from weibo_pulse.core.text import fold


def test_covid_keywords_come_in_six_groups():
    groups = lexicons.keyword_groups("covid")
    assert len(groups) == 6
    keywords = [keyword for group in groups.values() for keyword in group]
    assert {"接触传播", "竹鼠", "野味", "果子狸", "延长春节假期", "消毒液"} < set(keywords)
    assert set(lexicons.search_keywords("covid")) < set(keywords)
    assert lexicons.keyword_groups("weather") == {}


def test_search_keywords_find_most_posts_of_a_week(shared):
    posts = pd.read_parquet(shared / "data/streams/covid_comments_posts.parquet")
    week = posts[posts["created_at"].between("2020-03-01", "2020-03-08", inclusive="left")]
    assert week["text"].str.contains("|".join(lexicons.search_keywords("covid"))).sum() >= 40


def test_words_are_sorted_folded_and_name_their_origin():
    rows = lexicons.rows("words.tsv")
    words = [row[0] for row in rows]
    assert words == sorted(set(words)) == [fold(word) for word in words]
    origins = Counter(row[3] for row in rows)
    assert origins.keys() == {"model-written", "model-written, fitted", "induced"}
    assert min(origins.values()) > 1000


def test_names_and_topic_keywords_carry_no_sentiment():
    valued = {row[0] for row in lexicons.rows("words.tsv") if float(row[1])}
    assert not valued & {row[0] for row in lexicons.rows("names.tsv")}
    assert not valued & set(lexicons.search_keywords("covid"))


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_pattern_values_follow_from_their_counts(profile):
    rows = [row for row in lexicons.rows(f"profiles/{profile}.tsv") if row[2] == "pattern"]
    assert len(rows) == {"default": 16, "paper": 8}[profile]
    for _, value, _, _, positive, negative in rows:
        assert float(value) == pytest.approx(pattern_value(int(positive), int(negative)), abs=0.003)
