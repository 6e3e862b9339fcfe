import pandas as pd

from recipes.rule_lexicon import candidates, written_lexicon


def test_only_words_and_pairs_of_many_topics_are_candidates():
    everywhere = [(f"topic {n % 10}", ["榴莲", "芹菜", "美国", "苹果"]) for n in range(50)]
    mostly_in_one_topic = [("topic 0", ["土豆"])] * 50 + [(f"topic {n}", ["土豆"]) for n in range(10)]
    rows = pd.DataFrame(everywhere + mostly_in_one_topic, columns=["topic", "tokens"])
    words, pairs = candidates(written_lexicon(), rows)
    assert words == {"榴莲", "芹菜"}
    assert pairs == {"榴莲 芹菜"}
