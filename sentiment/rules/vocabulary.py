"""From jieba's tokens to the lexicon's entries, which may span several tokens or lie inside one."""

from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

from rjieba import has_word, tag

from sentiment.rules.lexicon import CUES, ENDS, FRAMES, LINKS, MODIFIERS, OPINIONS, Lexicon

MAX_CACHED_TOKENS = 200_000

_STEERING = {*FRAMES, *LINKS, *ENDS, "question particle"}
_GLUE = {*MODIFIERS, "particle", "question particle", "adverb", "copula"}
_PRONOUNS = set("我你您他她")
_ROLE_OF_TAG = {"n": "target", "r": "target", "d": "adverb"}


@dataclass(slots=True)
class Entry:
    """A word as the engine sees it."""

    word: str
    role: str
    """Its part in the grammar, or else `opinion`, `target`, `adverb` or `plain`."""
    value: float = 0.0
    kind: str = ""
    is_cue: bool = False
    polarity: str = ""
    """Only an opinion word has one: commending, derogatory, or negated if it holds its negator (不满)."""
    acts: bool = False
    """Whether it is an opinion word, or opens or closes something."""


class Vocabulary:
    """Finds the longest entries in a text. What it learns about a token, it remembers."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._words = lexicon.words
        self._roles = {**lexicon.roles, " ": "pause"}
        self._known = self._words.keys() | self._roles.keys()
        self._beginnings = self._known | {word[:end] for word in self._known for end in range(2, len(word))}
        self._opinions = {word for word, (value, kind) in self._words.items() if value and kind in OPINIONS}
        self._pieces = self._opinions | {word for word, role in self._roles.items() if role in _GLUE}
        self._slang: dict[
            str, list[str]
        ] = {}  # a user's words that jieba lacks, by their first two characters
        for word in lexicon.added & self._opinions:
            if len(word) > 1 and not word.isascii() and not has_word(word):
                self._slang.setdefault(word[:2], []).append(word)
        self._cache: dict[str, tuple[Entry, ...]] = {}

    def entries(self, tokens: list[str]) -> list[Entry]:
        """The entries of a text, in order. Together they spell the text."""
        cache, beginnings, known = self._cache, self._beginnings, self._known
        entries: list[Entry] = []
        if self._slang:
            tokens = self._cut_around_slang(tokens)
        tokens, covered, index = [*tokens, "\n"], 0, 0
        for word, following in pairwise(tokens):
            index += 1
            if index <= covered:
                continue
            joined, ahead = word + following, index
            while joined in beginnings:
                ahead += 1
                if joined in known:
                    word, covered = joined, ahead
                joined += tokens[ahead]
            entries += cache.get(word) or self._learn(word)
        return entries

    def _cut_around_slang(self, tokens: list[str]) -> list[str]:
        """jieba joins parts of a word that it does not know to the neighbours (太内|卷). Cut those off."""
        text, cuts = "".join(tokens), {0, *accumulate(map(len, tokens))}
        open_text = "".join(" " * len(token) if token[0] in "#[" else token for token in tokens)
        for start in range(len(text)):
            for word in self._slang.get(open_text[start : start + 2], ()):
                if open_text.startswith(word, start):
                    cuts |= {start, start + len(word)}
        return [text[start:end] for start, end in pairwise(sorted(cuts))]

    def _learn(self, token: str) -> tuple[Entry, ...]:
        if len(self._cache) >= MAX_CACHED_TOKENS:
            self._cache.clear()
        self._cache[token] = entries = tuple(map(self._entry, self._split(token)))
        return entries

    def _split(self, token: str) -> list[str]:
        """Take apart what jieba glued together (很棒, 不满意, 加油加油), but no ordinary word (大学, 非洲)."""
        if token in self._known or token[0] in "#[":
            return [token]
        if token.isascii():  # slang is drawn out to any length (66666666, hhhhhhhh)
            stem = token.rstrip(token[-1]) + token[-1] * 3
            return [stem, token[len(stem) :]] if stem in self._known and token.startswith(stem) else [token]
        if self._roles.get(token[0]) in _GLUE and token[1:] in self._opinions:  # 好暖心 is not 好暖 and 心
            return [token[0], token[1:]]
        if len(token) <= 2:
            return [*token] if self._pieces.issuperset(token) else [token]
        pieces, start = [], 0
        while start < len(token):
            stop = end = start + 1
            while end < len(token) and token[start : (end := end + 1)] in self._beginnings:
                if token[start:end] in self._pieces:
                    stop = end
            pieces.append(token[start:stop])
            start = stop
        if self._pieces.issuperset(pieces):
            return pieces
        if not any(len(piece) > 1 and piece in self._opinions for piece in pieces):
            return [token]
        # An opinion beside other words (态度恶劣, 谢谢您), as against a chance overlap (野生动物).
        runs = groupby(pieces, key=lambda piece: len(piece) > 1 or self._roles.get(piece) in _GLUE)
        pieces = [piece for apart, run in runs for piece in (run if apart else ["".join(run)])]
        whole = (
            piece in self._pieces or piece in _PRONOUNS or (piece[1:] and has_word(piece)) for piece in pieces
        )
        return pieces if all(whole) else [token]

    def _entry(self, word: str) -> Entry:
        value, kind = self._words.get(word) or (self._emoticon(word) if word[0] == "[" else (0.0, ""))
        role, polarity = self._roles.get(word), ""
        if word in self._opinions:
            polarity = "commending" if value > 0 else "negated" if word[0] in "不没" else "derogatory"
        if not role and (polarity or kind in ("emoticon", "tears")):
            role = "opinion"
        role = role or ("target" if word[0] == "#" else _ROLE_OF_TAG.get(tag(word)[-1][1][0], "plain"))
        return Entry(word, role, value, kind, kind in CUES, polarity, bool(polarity) or role in _STEERING)

    def _emoticon(self, word: str) -> tuple[float, str]:
        """An unlisted emoticon counts as the one that it ends with: [小黄人坏笑] as [坏笑]."""
        for ending in (word[start:-1] for start in range(1, len(word) - 1)):
            if f"[{ending}]" in self._words:
                return self._words[f"[{ending}]"]
            if ending in self._opinions:
                return self._words[ending][0], "emoticon"
        return 0.0, ""
