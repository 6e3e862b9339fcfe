"""From jieba's tokens to the lexicon's entries, which may span several tokens or lie inside one."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from sentiment.rules.vocabulary import (
    END_OF_TEXT,
    ORDINARY,
    ROLE,
    ROLE_NAMES,
    Vocabulary,
    name_in_pair,
    tagged_role,
)

MAX_REMEMBERED_WORDS = 300_000

_CHARACTER_CODES = 2048
"""Characters share this many codes in the table of neighbouring characters, which keeps it small."""


class WordTable(dict[str, int]):
    """Gives each word a number when it first occurs, and keeps what is known of it in arrays."""

    def __init__(self, vocabulary: Vocabulary, pair_members: dict[str, int]) -> None:
        self.vocabulary = vocabulary
        self.pair_members = pair_members
        self.words: list[str] = []
        self.role = self.kind = self.polarity = self.tagged_role = np.empty(0, np.int8)
        self.value = self.threshold_factor = np.empty(0)
        self.is_known = self.is_prefix = np.empty(0, bool)
        self.first_character = self.last_character = np.empty(0, np.int16)
        self.pair_member = np.empty(0, np.int64)
        """Each word's number in `pair_members`, or 0."""
        self.piece_count = np.empty(0, np.int32)
        self.pieces: dict[int, list[int]] = {}
        """The numbers of the entries in each word that holds more than one."""

    def __missing__(self, word: str) -> int:
        self[word] = len(self.words)
        self.words.append(word)
        return self[word]

    def describe_new_words(self) -> None:
        """Extend the arrays to the words that have got a number since the last call."""
        described = len(self.role)
        if described == len(self.words):
            return
        piece_counts: list[int] = []
        while (number := described + len(piece_counts)) < len(self.words):  # A piece may be a new word too.
            pieces = self.vocabulary.split(self.words[number])
            piece_counts.append(len(pieces))
            if len(pieces) > 1:
                self.pieces[number] = [self[piece] for piece in pieces]
        new = self.words[described:]
        meanings = list(map(self.vocabulary.meaning, new))
        role, kind, polarity, value, threshold_factor = zip(*meanings, strict=True)
        self.role = _extended(self.role, role)
        self.tagged_role = _extended(self.tagged_role, role)
        self.kind = _extended(self.kind, kind)
        self.polarity = _extended(self.polarity, polarity)
        self.value = _extended(self.value, value)
        self.threshold_factor = _extended(self.threshold_factor, threshold_factor)
        self.is_known = _extended(self.is_known, (meaning != ORDINARY for meaning in meanings))
        self.is_prefix = _extended(self.is_prefix, map(self.vocabulary.prefixes.__contains__, new))
        self.first_character = _extended(self.first_character, _codes(word[0] for word in new))
        self.last_character = _extended(self.last_character, _codes(word[-1] for word in new))
        members = (self.pair_members.get(name_in_pair(word), 0) for word in new)
        self.pair_member = _extended(self.pair_member, members)
        self.piece_count = _extended(self.piece_count, piece_counts)

    def tagged_roles(self, numbers: np.ndarray) -> np.ndarray:
        """The words' roles, with the ordinary words told apart. Tagging is slow, so it waits until now."""
        untagged = np.unique(numbers[self.tagged_role[numbers] == ROLE["ordinary"]])
        self.tagged_role[untagged] = [tagged_role(self.words[number]) for number in untagged.tolist()]
        return self.tagged_role[numbers]


@dataclass(frozen=True)
class Entries:
    """The entries of several texts in one row. Each text's last entry is `END_OF_TEXT`."""

    table: WordTable
    word: np.ndarray
    """Each entry's number in `table`."""
    text: np.ndarray
    """The index of each entry's text."""
    role: np.ndarray
    kind: np.ndarray
    polarity: np.ndarray

    def value(self, places: np.ndarray | int) -> np.ndarray:
        return self.table.value[self.word[places]]

    def threshold_factor(self, places: np.ndarray) -> np.ndarray:
        return self.table.threshold_factor[self.word[places]]

    def first_occurrences(self, places: np.ndarray) -> np.ndarray:
        """Those of the places at which a word stands for the first time in its text."""
        word_in_text = self.text[places] * len(self.table) + self.word[places]
        _, first = np.unique(word_in_text, return_index=True)
        return places[np.sort(first)]

    def spelled(self) -> list[str]:
        """Each entry's word."""
        return [self.table.words[number] for number in self.word.tolist()]


class EntryFinder:
    """Finds the longest entries of a lexicon in segmented texts. Only one thread may use it at a time."""

    def __init__(self, vocabulary: Vocabulary, pair_members: dict[str, int]) -> None:
        self._vocabulary = vocabulary
        self._table = WordTable(vocabulary, pair_members)
        codes = np.array(_codes("\0".join(vocabulary.known)), np.intp)
        self._are_neighbours = np.zeros((_CHARACTER_CODES, _CHARACTER_CODES), bool)
        """Whether two characters may follow each other in an entry. It rules out most pairs of tokens."""
        self._are_neighbours[codes[:-1], codes[1:]] = True

    def find(self, texts: Iterable[list[str]]) -> Entries:
        """The entries of the texts, in order. Together they spell the texts."""
        if len(self._table) > MAX_REMEMBERED_WORDS:
            self._table = WordTable(self._vocabulary, self._table.pair_members)
        table = self._table
        if self._vocabulary.own_slang:
            texts = map(self._vocabulary.cut_around_own_slang, texts)
        texts_and_ends = chain.from_iterable(zip(texts, repeat([END_OF_TEXT])))
        word = np.fromiter(map(table.__getitem__, chain.from_iterable(texts_and_ends)), np.intp)
        table.describe_new_words()
        word = self._join_tokens(word)
        table.describe_new_words()
        word = self._split_tokens(word)
        lengths = np.diff(np.flatnonzero(word == table.get(END_OF_TEXT, -1)), prepend=-1)
        text = np.repeat(np.arange(len(lengths)), lengths)
        return Entries(table, word, text, table.role[word], table.kind[word], table.polarity[word])

    def _join_tokens(self, word: np.ndarray) -> np.ndarray:
        """Replace the tokens that together spell an entry (一路|走|好) by that entry."""
        table, known, prefixes = self._table, self._vocabulary.known, self._vocabulary.prefixes
        firsts = np.flatnonzero(table.is_prefix[word])
        left, right = table.last_character[word[firsts]], table.first_character[word[firsts + 1]]
        words, numbers = table.words, word.data  # Python reads single items faster from a memory view.
        is_kept = np.ones(len(word), bool)
        joined_until = 0
        for first in firsts[self._are_neighbours[left, right]].tolist():
            if first < joined_until:
                continue
            joined, stop = words[numbers[first]], first + 1
            while joined in prefixes:
                joined += words[numbers[stop]]
                stop += 1
                if joined in known:
                    numbers[first] = table[joined]
                    is_kept[first + 1 : stop] = False
                    joined_until = stop
        return word[is_kept]

    def _split_tokens(self, word: np.ndarray) -> np.ndarray:
        """Replace each token that holds several entries (很棒) by them."""
        counts = self._table.piece_count[word]
        glued = word[counts > 1].tolist()
        word = np.repeat(word, counts)
        pieces = [piece for number in glued for piece in self._table.pieces[number]]
        word[self._table.piece_count[word] > 1] = pieces
        return word


def has_role(roles: np.ndarray, *names: str) -> np.ndarray:
    """Which of the roles are among the named ones."""
    is_named = np.zeros(len(ROLE_NAMES), bool)
    is_named[[ROLE[name] for name in names]] = True
    return is_named.take(roles)


def _codes(characters: Iterable[str]) -> list[int]:
    return [ord(character) % _CHARACTER_CODES for character in characters]


def _extended(array: np.ndarray, items: Iterable[object]) -> np.ndarray:
    return np.append(array, np.fromiter(items, array.dtype))
