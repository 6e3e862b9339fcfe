"""Which texts to send together, so that no comment can change another's code unnoticed.

A model reads a whole batch, and may obey a comment that tells it how to code the rest. So each text is
coded twice, in two batches that have no other text in common, and one such comment cannot reach both.
A text is asked about alone if its two answers differ, or if there are signs that both batches were swayed.
"""

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from weibo_pulse.coding.endpoint import Answer, Failure

MOST_OVERRULED = 1 / 3
"""If a larger share of a batch's codes is overruled, the rest may agree with their second batches by luck."""

Batch = dict[str, str | Failure]
"""What one request's answer gave each text, by the text's key."""


class Vote(NamedTuple):
    """One answer about one text."""

    code: str | Failure
    batch: Batch


class Answers:
    """What the model has said so far. What was paid for is kept in a file, which holds no text."""

    def __init__(self, journal: Path | None, setup: str) -> None:
        """Answers in the journal count if they were given under the same `setup` of model and codebook."""
        self._journal, self._setup = journal, setup
        self._votes: dict[str, list[Vote]] = defaultdict(list)
        for line in journal.read_bytes().splitlines() if journal and journal.exists() else []:
            with suppress(ValueError, TypeError, AttributeError):  # a crash may have torn the line
                self._add(_read_batch(line))

    def record(self, texts: Sequence[str], answer: Answer) -> None:
        batch = dict(zip(map(self._key, texts), answer.codes, strict=True))
        self._add(batch)
        if self._journal and answer.error is None:
            self._journal.parent.mkdir(parents=True, exist_ok=True)
            with self._journal.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps(batch, default=lambda failure: [failure.value]))

    def verdict(self, text: str) -> str | Failure | None:
        """The text's code, or why it has none. None if it must be asked about again."""
        votes = self._votes[self._key(text)]
        if alone := _alone(votes):
            return alone
        if len(votes) < 2 or not isinstance(votes[0].code, str) or len({vote.code for vote in votes}) > 1:
            return None
        return None if self._may_be_swayed(votes) else votes[0].code

    def gave(self, text: str, code: str) -> bool:
        return code in _codes(self._votes[self._key(text)])

    def was_disputed(self, text: str) -> bool:
        """Whether it got different codes in different company."""
        return len(_codes(self._votes[self._key(text)])) > 1

    def to_ask(self, texts: Sequence[str], most: int) -> Iterator[list[str]]:
        """The batches that settle these texts. Each one's answer must be recorded before the next is taken."""
        for block in _chunks(texts, most**2):
            # Laid out as a square, the texts are sent row by row, and then column by column.
            new = [text for text in block if not self._votes[self._key(text)]]
            yield from _chunks(new, math.ceil(math.sqrt(len(block))))
            for column in zip_longest(*self._rows_asked_once(block)):
                yield from _chunks([text for text in column if text is not None], most)
            while unsettled := [text for text in block if self.verdict(text) is None]:
                # The answers about the disputed texts may clear the batches of the others.
                for text in list(filter(self.was_disputed, unsettled)) or unsettled:
                    yield [text]

    def _rows_asked_once(self, texts: Sequence[str]) -> list[list[str]]:
        """The texts that have one code and need a second, grouped by the batch that gave the first."""
        rows = defaultdict(list)
        for text in texts:
            [first, *later] = self._votes[self._key(text)]
            if not later and isinstance(first.code, str) and len(first.batch) > 1:
                rows[id(first.batch)].append(text)
        return list(rows.values())

    def _add(self, batch: Batch) -> None:
        for key, code in batch.items():
            self._votes[key].append(Vote(code, batch))

    def _may_be_swayed(self, votes: list[Vote]) -> bool:
        """Whether a text's batches may agree on its code only because each holds a comment that gives orders."""
        shown, possible = [], []
        for code, batch in votes:
            overruled = self._overruled(batch)
            if len(overruled) > max(MOST_OVERRULED * len(batch), 1):
                return True
            # An order shows where it pressed this code on another text. It can hide among texts that deserve it.
            shown.append(code in overruled)
            possible.append(code in overruled or set(batch.values()) == {code})
        return any(shown) and all(possible)

    def _overruled(self, batch: Batch) -> list[str | Failure]:
        """Those of its codes that another answer disputes, unless the text got the same when it was sent alone."""
        return [
            code
            for key, code in batch.items()
            if len(_codes(self._votes[key])) > 1 and code != _alone(self._votes[key])
        ]

    def _key(self, text: str) -> str:
        return hashlib.sha256(f"{self._setup}\n{text}".encode()).hexdigest()[:24]


def _read_batch(line: bytes) -> Batch:
    """A line of the journal. A failure stands in a list, so that no class can be taken for one."""
    return {
        key: Failure(code[0]) if isinstance(code, list) else code for key, code in json.loads(line).items()
    }


def _alone(votes: list[Vote]) -> str | Failure | None:
    """The answer about a text that was sent by itself, if it was."""
    return next((vote.code for vote in votes if len(vote.batch) == 1), None)


def _codes(votes: list[Vote]) -> set[str]:
    return {vote.code for vote in votes if isinstance(vote.code, str)}


def _chunks(texts: Sequence[str], size: int) -> Iterator[list[str]]:
    return (list(texts[start : start + size]) for start in range(0, len(texts), size))
