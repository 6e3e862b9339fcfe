"""What a lexicon makes of one token: the entries that it holds, and each one's meaning."""

from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from rjieba import has_word, tag

from sentiment.rules.lexicon import CUES, END_IN_PAIR, MODIFIERS, OPINIONS, ROLES, Lexicon

END_OF_TEXT = "\n"

ROLE_NAMES = (*ROLES, "opinion", "ordinary")
"""Arrays hold a role as its index here. An `ordinary` word is a target, an adverb or plain, by jieba's tag."""
ROLE = {name: index for index, name in enumerate(ROLE_NAMES)}
KIND_NAMES = ("", *OPINIONS, *CUES)
POLARITY_NAMES = ("", "commending", "derogatory", "negated")
"""Only an opinion word has a polarity. It is `negated` if the word holds its own negator (不满)."""

_ATTACHING_ROLES = {*MODIFIERS, "particle", "question particle", "adverb", "copula"}
"""The roles of words that jieba often joins to an opinion word."""
_PRONOUNS = set("我你您他她")
_ROLE_OF_TAG = {"n": "target", "r": "target", "d": "adverb"}


class Meaning(NamedTuple):
    """What the lexicon says of a word. Role, kind and polarity are indexes of their names."""

    role: int
    kind: int = 0
    polarity: int = 0
    value: float = 0.0
    threshold_factor: float = 1.0


ORDINARY = Meaning(ROLE["ordinary"])


class Vocabulary:
    """The words of a lexicon, arranged for looking tokens up."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._words = lexicon.words
        self._roles = {**lexicon.roles, " ": "pause"}
        self._threshold_factors = lexicon.threshold_factors
        self.known = {*self._words, *self._roles, *self._threshold_factors}
        self.prefixes = {word[:end] for word in self.known for end in range(1, len(word))}
        self._opinions = {word for word, (value, kind) in self._words.items() if value and kind in OPINIONS}
        self._attaching = {word for word, role in self._roles.items() if role in _ATTACHING_ROLES}
        self._pieces = self._opinions | self._attaching
        self.own_slang: dict[str, list[str]] = {}
        """A user's opinion words that jieba does not know, by their first two characters."""
        for word in lexicon.added & self._opinions:
            if len(word) > 1 and not word.isascii() and not has_word(word):
                self.own_slang.setdefault(word[:2], []).append(word)

    def cut_around_own_slang(self, tokens: list[str]) -> list[str]:
        """jieba joins parts of a word that it does not know to the neighbours (太内|卷). Cut those off."""
        text, cuts = "".join(tokens), {0, *accumulate(map(len, tokens))}
        outside_tags = "".join(" " * len(token) if token[0] in "#[" else token for token in tokens)
        for start in range(len(text)):
            for word in self.own_slang.get(outside_tags[start : start + 2], ()):
                if outside_tags.startswith(word, start):
                    cuts |= {start, start + len(word)}
        return [text[start:end] for start, end in pairwise(sorted(cuts))]

    def split(self, token: str) -> Sequence[str]:
        """Take apart what jieba glued together (很棒, 不满意, 加油加油), but no ordinary word (大学, 非洲)."""
        if token in self.known or token[0] in "#[":
            return (token,)
        if token.isascii():  # Slang is drawn out to any length: 66666666, hhhhhhhh.
            stem = token.rstrip(token[-1]) + token[-1] * 3
            is_drawn_out = stem in self.known and token.startswith(stem)
            return (stem, token[len(stem) :]) if is_drawn_out else (token,)
        if token[0] in self._attaching and token[1:] in self._opinions:  # 好暖心 is not 好暖 and 心.
            return token[0], token[1:]
        if len(token) <= 2:
            return tuple(token) if self._pieces.issuperset(token) else (token,)
        pieces = self._longest_pieces(token)
        if self._pieces.issuperset(pieces):
            return pieces
        if not any(len(piece) > 1 and piece in self._opinions for piece in pieces):
            return (token,)
        # The token holds an opinion word: beside other words (态度恶劣, 谢谢您), or by chance (野生动物).
        runs = groupby(pieces, key=lambda piece: len(piece) > 1 or piece in self._attaching)
        words = [word for stand_alone, run in runs for word in (run if stand_alone else ["".join(run)])]
        return words if all(map(self._is_word, words)) else (token,)

    def _longest_pieces(self, token: str) -> list[str]:
        """Cut a token, from the left, into the longest opinion words and modifiers, and single characters."""
        pieces, start = [], 0
        while start < len(token):
            stop = end = start + 1
            while end < len(token) and token[start:end] in self.prefixes:
                end += 1
                if token[start:end] in self._pieces:
                    stop = end
            pieces.append(token[start:stop])
            start = stop
        return pieces

    def _is_word(self, piece: str) -> bool:
        return piece in self._pieces or piece in _PRONOUNS or (len(piece) > 1 and has_word(piece))

    def meaning(self, word: str) -> Meaning:
        if word == END_OF_TEXT:
            return Meaning(ROLE["statement"])
        if word not in self.known and word[0] != "[":
            return ORDINARY
        value, kind = self._words.get(word) or self._unlisted_emoticon(word)
        if word not in self._opinions:
            polarity = ""
        elif value > 0:
            polarity = "commending"
        else:
            polarity = "negated" if word[0] in "不没" else "derogatory"
        role = self._roles.get(word, "opinion" if polarity or kind in ("emoticon", "tears") else "ordinary")
        factor = self._threshold_factors.get(word, 1.0)
        return Meaning(ROLE[role], KIND_NAMES.index(kind), POLARITY_NAMES.index(polarity), value, factor)

    def _unlisted_emoticon(self, word: str) -> tuple[float, str]:
        """An emoticon counts as the one that it ends with: [小黄人坏笑] as [坏笑]. Other words have no value."""
        if word[0] == "[":
            for ending in (word[start:-1] for start in range(1, len(word) - 1)):
                if f"[{ending}]" in self._words:
                    return self._words[f"[{ending}]"]
                if ending in self._opinions:
                    return self._words[ending][0], "emoticon"
        return 0.0, ""


def name_in_pair(word: str) -> str:
    return END_IN_PAIR if word in (" ", END_OF_TEXT) else word


def tagged_role(word: str) -> int:
    """The role of an ordinary word, from jieba's part of speech."""
    if word[0] == "#":
        return ROLE["target"]
    _, part_of_speech = tag(word)[-1]
    return ROLE[_ROLE_OF_TAG.get(part_of_speech[0], "plain")]
