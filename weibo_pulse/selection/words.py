"""The hashtags and the telling words that texts hold."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import Values, codes, first_of
from weibo_pulse.core.text import EMOTICON, TOPIC_TAG, clean, segment

_LIST = pa.list_(pa.string())
_TAG = re.compile(TOPIC_TAG)
_WORD = re.compile(rf"[\u4e00-\u9fff]{{2,8}}|[a-z]{{3,12}}|{EMOTICON}")
"""Numbers, which may identify someone, and whole `#tags#` are no words."""
_PAGE_WORDS = {"微博", "用户", "视频", "网页", "链接", "转发", "图片", "评论", "配图", "全文"}
"""What Weibo itself writes into texts."""
_GRAMMAR = tuple("cdfmpqrtuy")
"""jieba's tags for the parts of speech that say nothing alone: conjunctions, adverbs, pronouns and the like."""


def words_in(texts: Values) -> pa.ListArray:
    """Each text's words, each once."""
    distinct = _encoded(texts)
    tokens = pa.array(segment([clean(text) for text in distinct.dictionary.to_pylist()]), _LIST)
    words, holders = tokens.flatten().dictionary_encode(), pc.list_parent_indices(tokens).to_numpy()
    telling = np.array([_is_telling(word) for word in words.dictionary.to_pylist()], bool)
    kept = np.flatnonzero(telling[words.indices.to_numpy()])
    kept = kept[first_of(codes(holders[kept], words.indices.take(kept)))]
    offsets = np.searchsorted(holders[kept], np.arange(len(tokens) + 1))
    return pa.ListArray.from_arrays(offsets, words.take(kept)).take(distinct.indices)


def hashtags_in(texts: Values) -> pa.ListArray:
    """Each text's `#topic tags#`, each once and without its marks."""
    distinct = _encoded(pc.if_else(pc.match_substring(texts, "#"), texts, ""))
    tags = [_tags(text) for text in distinct.dictionary.to_pylist()]
    return pa.array(tags, _LIST).take(distinct.indices)


def _tags(text: str) -> Sequence[str]:
    return list(dict.fromkeys(filter(None, (tag.strip("#").strip() for tag in _TAG.findall(text)))))


def _encoded(texts: Values) -> pa.DictionaryArray:
    texts = texts.fill_null("")
    return (texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts).dictionary_encode()


@lru_cache(maxsize=200_000)
def _is_telling(word: str) -> bool:
    from rjieba import tag

    if not _WORD.fullmatch(word) or word in _PAGE_WORDS:
        return False
    return not tag(word)[0][1].startswith(_GRAMMAR)
