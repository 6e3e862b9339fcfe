"""Pieces and variations of real texts. The teacher labels them, so none needs to keep its source's feeling."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from importlib.metadata import distribution
from itertools import accumulate

from rjieba import tag

from weibo_pulse.core.text import EMOTICON, segment

_CLAUSE = re.compile(rf"[^,。!?;~ ]+(?:[,。!?;~ ]|{EMOTICON})*")
_FACE = re.compile(f"{EMOTICON}|[\U0001f300-\U0001faff☀-➿]")
_CHINESE_WORD = re.compile("[\u4e00-\u9fff]{1,6}")
_ENDINGS = ["", "", "?", "!", "吗", "吧", "啊", "呢", "了", "...", "???", "。"]
_CONTENT = ("a", "d", "i", "l", "n", "v", "z")
"""jieba's tags for the parts of speech that are worth replacing."""
SHORTEST, LONGEST = 3, 40
DICTIONARY_WORDS = 90_000
"""So many of jieba's commonest words are put into sentences, since comments show most of them too seldom."""


def pieces(text: str) -> Iterator[str]:
    """Each run of one to three clauses that is as long as a comment."""
    clauses = _CLAUSE.findall(text)
    for start in range(len(clauses)):
        for length in range(1, min(4, len(clauses) - start + 1)):
            piece = "".join(clauses[start : start + length]).strip(" ,")
            if SHORTEST <= len(piece) <= LONGEST:
                yield piece


class Varier:
    """Changes a text's words, its emoticons or its ending, or joins it to a piece of another."""

    def __init__(self, texts: Sequence[str], draw: random.Random) -> None:
        self._texts, self._draw = texts, draw
        counts = Counter(word for words in segment(texts) for word in words)
        self._faces = _Urn(
            {word: count**0.6 for word, count in counts.items() if _FACE.fullmatch(word)}, draw
        )
        weights = {word: count**0.4 for word, count in counts.items() if _CHINESE_WORD.fullmatch(word)}
        weights = dict.fromkeys(_dictionary_words(), 1.0) | weights
        self._part_of_speech = {word: tag(word)[0][1] for word in weights}
        by_part: dict[str, dict[str, float]] = defaultdict(dict)
        for word, weight in weights.items():
            by_part[self._part_of_speech[word]][word] = weight
        self._words = {part: _Urn(words, draw) for part, words in by_part.items()}

    def varied(self, words: list[str]) -> str:
        change = self._draw.choices(
            [self._replaced, self._shortened, self._joined, self._with_other_faces, self._with_other_ending],
            [8, 3, 4, 3, 1],
        )[0]
        return " ".join(change(words).split())

    def _replaced(self, words: list[str]) -> str:
        places = [
            at for at, word in enumerate(words) if self._part_of_speech.get(word, "").startswith(_CONTENT)
        ]
        changed = list(words)
        for at in self._draw.sample(places, min(len(places), self._draw.choice([1, 1, 2, 3]))):
            changed[at] = self._words[self._part_of_speech[words[at]]].drawn()
        return "".join(changed)

    def _shortened(self, words: list[str]) -> str:
        start = self._draw.randrange(len(words))
        stop = start + self._draw.choice([1, 1, 2, 3, 5])
        return "".join(words[:start] + words[stop:])

    def _joined(self, words: list[str]) -> str:
        own, other = _CLAUSE.findall("".join(words)), _CLAUSE.findall(self._draw.choice(self._texts))
        if not own or not other:
            return ""
        clauses = [self._draw.choice(own), self._draw.choice(other)]
        self._draw.shuffle(clauses)
        return clauses[0] + ("," if clauses[0][-1].isalnum() else "") + clauses[1].strip(" ,")

    def _with_other_faces(self, words: list[str]) -> str:
        bare = _FACE.sub("", "".join(words))
        if bare != "".join(words) and self._draw.random() < 0.6:
            return bare
        return bare + self._faces.drawn() * self._draw.choice([1, 1, 1, 2, 3])

    def _with_other_ending(self, words: list[str]) -> str:
        return "".join(words).rstrip(" ,。!?~.吗吧啊呢了") + self._draw.choice(_ENDINGS)


class _Urn:
    def __init__(self, weights: dict[str, float], draw: random.Random) -> None:
        self._items, self._cumulative, self._draw = list(weights), list(accumulate(weights.values())), draw

    def drawn(self) -> str:
        return self._draw.choices(self._items, cum_weights=self._cumulative)[0]


def _dictionary_words() -> list[str]:
    """The commonest words of jieba's dictionary, without the names."""
    lines = distribution("jieba").locate_file("jieba/dict.txt").read_text(encoding="utf-8").splitlines()
    entries = [line.split() for line in lines]
    words = [
        (int(count), word)
        for word, count, part in entries
        if part not in ("nr", "ns", "nt", "nz", "nrfg", "nrt", "m")
    ]
    return [word for _, word in sorted(words, reverse=True) if _CHINESE_WORD.fullmatch(word)][
        :DICTIONARY_WORDS
    ]
