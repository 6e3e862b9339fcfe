"""Which features get a vector, and FastText's skip-gram vectors to start them from."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import fasttext
import numpy as np

from sentiment.classifier.features import CHARACTERS, PAIRS, WORD, Texts, Vocabulary, feature_keys, lines

DIMENSIONS = 64
MOST_FEATURES = 300_000


def with_features(vocabulary: Vocabulary, texts: Texts, words: int, pairs: int | None) -> Vocabulary:
    """Add the characters and words seen `words` times or more, and the pairs seen `pairs` times, commonest first."""
    candidates = []
    for columns, least in ((CHARACTERS, words), (WORD, words), (PAIRS, pairs)):
        if least:
            keys, counts = np.unique(texts.features[:, columns], return_counts=True)
            candidates.append(keys[np.argsort(-counts, kind="stable")[: np.sum(counts >= least)]])
    return vocabulary.extended(np.concatenate(candidates)[:MOST_FEATURES])


def skipgram(tokens: Sequence[Sequence[str]], dimensions: int = DIMENSIONS) -> Any:
    """Train FastText, with characters as its subwords."""
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        corpus.write_bytes(lines(tokens).encode())
        return fasttext.train_unsupervised(
            str(corpus),
            model="skipgram",
            dim=dimensions,
            minn=1,
            maxn=1,
            bucket=200_000,
            minCount=1 if len(tokens) < 100_000 else 3,
            epoch=8,
            thread=1,  # more would give other vectors on every run
            verbose=0,
        )


def first_vectors(vocabulary: Vocabulary, model: Any) -> np.ndarray:
    """A table in which the rows of a word and of its characters add up to its FastText vector.

    So a word without a row of its own still has a vector. Pairs start at zero.
    """
    characters = sorted(set("".join(model.words)))
    subwords = model.get_input_matrix()[[model.get_subword_id(character) for character in characters]]
    vectors = np.zeros((len(vocabulary.keys), model.get_dimension()), np.float32)
    vectors[_rows(vocabulary, characters)[:, CHARACTERS.start]] = subwords / 3
    vectors[0] = 0
    _set_words(vectors, _rows(vocabulary, model.words), _word_vectors(model))
    return vectors


def place_new_words(vocabulary: Vocabulary, vectors: np.ndarray, known: int, model: Any) -> None:
    """Give the words beyond the first `known` rows their FastText vectors, mapped into the table's space.

    The map is a ridge regression on the words that both know.
    """
    rows, theirs = _rows(vocabulary, model.words), _word_vectors(model)
    new = rows[:, WORD.start] >= known
    shared = (rows[:, WORD.start] > 0) & ~new
    ours = vectors[rows[shared, : PAIRS.start]].sum(axis=1)
    mapping = np.linalg.solve(theirs[shared].T @ theirs[shared] + np.eye(DIMENSIONS), theirs[shared].T @ ours)
    spelled = vectors[rows[new, CHARACTERS]].sum(axis=1)
    _set_words(vectors, rows[new], (theirs[new] @ mapping + spelled) / 2)


def _word_vectors(model: Any) -> np.ndarray:
    return np.array([model.get_word_vector(word) for word in model.words])


def _set_words(vectors: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    vectors[rows[:, WORD.start]] = sums - vectors[rows[:, CHARACTERS]].sum(axis=1)
    vectors[0] = 0


def _rows(vocabulary: Vocabulary, words: list[str]) -> np.ndarray:
    texts = vocabulary.rows(feature_keys([[word] for word in words]))
    return texts.features[np.cumsum(texts.lengths) - texts.lengths]
