"""From jieba's tokens to the lexicon's entries, which may span several tokens or lie inside one."""

from dataclasses import dataclass

from rjieba import tag

from sentiment.rules.lexicon import CUES, ENDS, FRAMES, LINKS, MODIFIERS, OPINIONS, Lexicon

MAX_CACHED_TOKENS = 200_000
NAME_TAGS = ("nr", "ns", "nt", "nz")
"""jieba's tags for people, places, organisations and other names."""
_STEERING = {*FRAMES, *LINKS, *ENDS, "question particle"}
_GLUE = {*MODIFIERS, "particle", "question particle", "adverb", "copula"}


@dataclass(slots=True, eq=False)
class Entry:
    """A word as the engine sees it."""

    word: str
    role: str
    """Its part in the grammar; for an opinion word without one, its kind."""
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
        self._beginnings = {word[:end] for word in self._known for end in range(1, len(word))}
        self._longest = max(map(len, self._known))
        self._joinable = self._known | self._beginnings
        self._cache: dict[str, tuple[Entry, ...]] = {}

    def entries(self, tokens: list[str]) -> list[Entry]:
        """The entries of a text, in order. Together they spell the text."""
        cache, joinable, known = self._cache, self._joinable, self._known
        entries: list[Entry] = []
        index, last = 0, len(tokens) - 1
        while index <= last:
            word = joined = tokens[index]
            ahead = index
            while ahead < last and (joined := joined + tokens[ahead + 1]) in joinable:
                ahead += 1
                if joined in known:
                    word, index = joined, ahead
            entries += cache.get(word) or self._learn(word)
            index += 1
        return entries

    def _learn(self, token: str) -> tuple[Entry, ...]:
        if len(self._cache) >= MAX_CACHED_TOKENS:
            self._cache.clear()
        pieces = self._split(token)
        if len(pieces) == 1:
            entries: tuple[Entry, ...] = (self._entry(token),)
        else:
            entries = tuple(e for piece in pieces for e in self._cache.get(piece) or self._learn(piece))
        self._cache[token] = entries
        return entries

    def _split(self, token: str) -> list[str]:
        """Take apart what jieba glued together (很棒, 不满意, 加油加油), but no ordinary word (大学, 非洲)."""
        if token in self._known or token[0] in "#[" or token.isascii():
            return [token]
        pieces, start = [], 0
        while start < len(token):
            ends = range(min(len(token), start + self._longest), start + 1, -1)
            end = next((end for end in ends if self._is_piece(token[start:end])), start + 1)
            pieces.append(token[start:end])
            start = end
        if all(map(self._is_piece, pieces)):
            return pieces
        holds_opinion = any(len(piece) > 1 and self._is_opinion(piece) for piece in pieces)
        return pieces if holds_opinion and not tag(token)[0][1].startswith(NAME_TAGS) else [token]

    def _is_opinion(self, word: str) -> bool:
        value, kind = self._words.get(word, (0.0, ""))
        return kind in OPINIONS and value != 0

    def _is_piece(self, word: str) -> bool:
        return self._is_opinion(word) or self._roles.get(word) in _GLUE

    def _entry(self, word: str) -> Entry:
        value, kind = self._words.get(word) or self._emoticon(word)
        is_opinion = self._is_opinion(word)
        role = self._roles.get(word) or (kind if is_opinion else _part_of_speech(word, kind))
        polarity = ""
        if is_opinion:
            polarity = "commending" if value > 0 else "negated" if word[0] in "不没" else "derogatory"
        return Entry(word, role, value, kind, kind in CUES, polarity, is_opinion or role in _STEERING)

    def _emoticon(self, word: str) -> tuple[float, str]:
        """An unlisted emoticon counts as the one that it ends with: [小黄人坏笑] as [坏笑]."""
        if word[0] == "[":
            for ending in (word[start:] for start in range(1, len(word) - 1)):
                if f"[{ending}" in self._words:
                    return self._words[f"[{ending}"]
                if self._is_opinion(ending[:-1]):
                    return self._words[ending[:-1]][0], "emoticon"
        return 0.0, ""


def _part_of_speech(word: str, kind: str) -> str:
    if kind in ("emoticon", "tears") or word[0] == "[":
        return "emoticon"
    if word[0] == "#":
        return "target"
    return {"n": "target", "r": "target", "d": "adverb"}.get(tag(word)[-1][1][0], "plain")
