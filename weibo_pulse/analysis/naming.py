"""The posts, words, repeated texts and groups behind a change, named so that a person recognises them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.analysis.keywords import Terms, quotation
from weibo_pulse.analysis.parts import Change
from weibo_pulse.core.arrays import codes, first_of, mask
from weibo_pulse.core.errors import PulseError
from weibo_pulse.selection.words import hashtags_in, words_in

FEWEST_SHARING = 3
"""A post, word, text or group is named only if this many comments share it: one comment is one person."""
MOST_TEXTS = 20_000
"""Words are counted in an even sample of about this many comments of each stretch."""
MOST_POSTS = 500
"""A post's words are compared with those of so many of the latest posts."""
SMALLEST_CONTRIBUTION = 0.01
"""As a share of the change."""
KEYWORDS, HASHTAGS = 4, 2
"""How many name a post."""
COMMON_IN_POSTS = 0.5
"""A word or hashtag that a larger share of the other posts hold says nothing about a post."""
NEARLY_EVERY_COMMENT = 0.8
"""A term that a larger share of the comments hold on both sides, such as the topic's own, explains nothing."""
TELLING_RATIO = 2
"""A word tells a thread from the others if it is so many times as frequent in its comments."""


@dataclass(frozen=True)
class Cause:
    """A post, word, hashtag, repeated text or group."""

    name: str
    """The post's id, the word or hashtag, or the group's value. Empty for a repeated text."""
    contribution: float
    n_before: int
    n_after: int
    mean_before: float | None
    mean_after: float | None
    keywords: tuple[str, ...] = ()
    """The words that tell a post's text from other posts or, where that is not stored, its comments from others."""
    quote: str | None = None
    hashtags: tuple[str, ...] = ()
    """Chosen as the keywords are."""


class _Totals(NamedTuple):
    """What is summed for a cause. Each array has a value for each comment, or for each cause."""

    contribution: np.ndarray
    n_before: np.ndarray
    n_after: np.ndarray
    scored_before: np.ndarray
    scored_after: np.ndarray
    sum_before: np.ndarray
    sum_after: np.ndarray

    @classmethod
    def of_each_comment(cls, change: Change) -> Self:
        before, after = ~change.in_period, change.in_period
        is_scored = ~np.isnan(change.comments.scores)
        scores = np.nan_to_num(change.comments.scores)
        return cls(
            contribution=change.shares,
            n_before=before,
            n_after=after,
            scored_before=before & is_scored,
            scored_after=after & is_scored,
            sum_before=before * scores,
            sum_after=after * scores,
        )

    def cause(self, place: int, name: str) -> Cause:
        def mean(sums: np.ndarray, scored: np.ndarray) -> float | None:
            return float(sums[place] / scored[place]) if scored[place] else None

        return Cause(
            name,
            float(self.contribution[place]),
            round(self.n_before[place]),
            round(self.n_after[place]),
            mean(self.sum_before, self.scored_before),
            mean(self.sum_after, self.scored_after),
        )


class Naming:
    """Finds what pushes furthest in the direction of a change. `rows` are the change's comments."""

    def __init__(self, change: Change, rows: pa.Table, top: int, quotes: bool) -> None:
        self._change, self._rows, self._top, self._quotes = change, rows, top, quotes
        self._direction = np.sign(change.shares.sum())
        self._texts = rows["text"].fill_null("").combine_chunks()
        self._each = _Totals.of_each_comment(change)

        after = change.in_period
        strides = np.maximum(np.bincount(after, minlength=2) // MOST_TEXTS, 1)[after.astype(int)]
        self._sample = np.flatnonzero(np.arange(len(rows)) % strides == 0)
        self._stands_for = strides[self._sample]
        sampled = self._texts.take(self._sample)
        self._words, self._hashtags = Terms(words_in(sampled)), Terms(hashtags_in(sampled))

    def words(self) -> list[Cause]:
        return self._leading_terms(self._words)

    def hashtags(self) -> list[Cause]:
        return self._leading_terms(self._hashtags)

    def repeats(self) -> list[Cause]:
        leading = self._leading(codes(self._texts), mask(pc.not_equal(self._texts, "")))
        return [replace(cause, quote=self._quoted(self._texts[row].as_py())) for row, cause in leading]

    def groups(self, by: str) -> list[Cause]:
        """The largest groups, whichever way they moved. Comments without a value are a group too."""
        held = self._rows[by]
        values = Terms(held if pa.types.is_list(held.type) else held.cast(pa.string()).fill_null("(unknown)"))
        totals = _Totals(*map(values.total, self._each))
        sizes = totals.n_before + totals.n_after
        largest = np.argsort(-sizes, kind="stable")[: self._top]
        return [
            totals.cause(group, values.names[group]) for group in largest if sizes[group] >= FEWEST_SHARING
        ]

    def posts(self, stored: pa.Table) -> list[Cause]:
        """`stored` has the `post_id` and `text` of the topic's recent posts, oldest first."""
        comments, stored = self._change.comments, stored.drop_null()
        leading = self._leading(comments.threads, comments.in_thread)
        post_ids = [self._rows["post_id"][row].as_py() for row, _ in leading]
        is_leading = mask(pc.is_in(stored["post_id"], pa.array(post_ids, pa.string())))
        stored = stored.filter(is_leading | (np.arange(len(stored)) >= len(stored) - MOST_POSTS))
        places = {post_id: place for place, post_id in enumerate(stored["post_id"].to_pylist())}
        post_words, post_hashtags = Terms(words_in(stored["text"])), Terms(hashtags_in(stored["text"]))

        causes = []
        for post_id, (row, cause) in zip(post_ids, leading, strict=True):
            in_thread = comments.threads[self._sample] == comments.threads[row]
            keywords = _telling_in_thread(self._words, in_thread, KEYWORDS)
            hashtags = _telling_in_thread(self._hashtags, in_thread, HASHTAGS)
            text = ""
            if post_id in places:
                is_own = np.arange(len(stored)) == places[post_id]
                keywords = _telling_in_post(post_words, is_own, KEYWORDS) or keywords
                hashtags = _telling_in_post(post_hashtags, is_own, HASHTAGS) or hashtags
                text = stored["text"][places[post_id]].as_py()
            quote = self._quoted(text)
            causes.append(replace(cause, name=post_id, keywords=keywords, hashtags=hashtags, quote=quote))
        return causes

    def _leading_terms(self, terms: Terms) -> list[Cause]:
        totals = _Totals(*(terms.total(values[self._sample] * self._stands_for) for values in self._each))
        is_shared = terms.total(np.ones(len(self._sample))) >= FEWEST_SHARING
        share_before = totals.n_before / max(self._each.n_before.sum(), 1)
        share_after = totals.n_after / max(self._each.n_after.sum(), 1)
        is_nearly_everywhere = np.minimum(share_before, share_after) > NEARLY_EVERY_COMMENT
        push = totals.contribution * self._direction * (is_shared & ~is_nearly_everywhere)
        return [totals.cause(term, terms.names[term]) for term in terms.keywords(push, self._top)]

    def _leading(self, groups: np.ndarray, among: np.ndarray) -> list[tuple[int, Cause]]:
        """For each of the groups of comments that push furthest, one of its rows and its figures."""
        totals = _Totals(*(np.bincount(groups, values * among) for values in self._each))
        is_shared = np.maximum(totals.n_before, totals.n_after) >= FEWEST_SHARING
        push = totals.contribution * self._direction * is_shared
        smallest = SMALLEST_CONTRIBUTION * abs(self._change.shares.sum())
        rows = first_of(groups)
        furthest = np.argsort(-push, kind="stable")[: self._top]
        return [(int(rows[group]), totals.cause(group, "")) for group in furthest if push[group] > smallest]

    def _quoted(self, text: str) -> str | None:
        return quotation(text) if self._quotes else None


def refuse_unasked_quotes(by: str | None, quotes: bool) -> None:
    if by == "text" and not quotes:
        raise PulseError(
            "Groups by text are named by what people wrote, and sentences are shown only on request.",
            "Add --quotes, or group by `word` or `hashtag`.",
        )


def _telling_in_post(terms: Terms, is_own: np.ndarray, top: int) -> tuple[str, ...]:
    """The post's terms that few other posts hold."""
    others = np.count_nonzero(~is_own)
    share_of_others = terms.total(~is_own) / max(others, 1)
    is_common = (share_of_others > COMMON_IN_POSTS) & (others >= FEWEST_SHARING)
    rarity = 1 / (1 + terms.total(~is_own))
    return terms.named(terms.keywords(terms.total(is_own) * ~is_common * rarity, top))


def _telling_in_thread(terms: Terms, in_thread: np.ndarray, top: int) -> tuple[str, ...]:
    """The terms that the thread's comments share, and hold far more often than the other comments do."""
    counts = terms.total(in_thread)
    inside = counts / max(np.count_nonzero(in_thread), 1)
    outside = terms.total(~in_thread) / max(np.count_nonzero(~in_thread), 1)
    is_telling = (counts >= FEWEST_SHARING) & (inside >= TELLING_RATIO * outside)
    return terms.named(terms.keywords((inside - outside) * is_telling, top))
