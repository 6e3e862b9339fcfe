"""Which texts to send together, so that no comment can change another's code unnoticed.

A model reads a whole batch, and may obey a comment that tells it how to code the rest. So each text is
coded twice, in two batches that have no other text in common. It gets a code if both answers agree.
If they do not, or if one of its batches is contradicted throughout, it is asked about alone.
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


class Vote(NamedTuple):
    """One answer about one text."""

    batch: int
    code: str | Failure


class Answers:
    """What the model has said so far. What was paid for is kept in a file, which holds no text."""

    def __init__(self, journal: Path | None, setup: str) -> None:
        """Answers in the journal count if they were given under the same `setup` of model and codebook."""
        self._journal, self._setup = journal, setup
        self._batches: list[list[str]] = []
        self._votes: dict[str, list[Vote]] = defaultdict(list)
        for line in journal.read_bytes().splitlines() if journal and journal.exists() else []:
            with suppress(ValueError, TypeError, AttributeError):  # a crash may have torn the line
                codes = json.loads(line)
                self._add(
                    {key: Failure(code[0]) if isinstance(code, list) else code for key, code in codes.items()}
                )

    def record(self, texts: Sequence[str], answer: Answer) -> None:
        codes = dict(zip(map(self._key, texts), answer.codes, strict=True))
        self._add(codes)
        if self._journal and answer.error is None:
            self._journal.parent.mkdir(parents=True, exist_ok=True)
            with self._journal.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps(codes, default=lambda failure: [failure.value]))

    def verdict(self, text: str) -> str | Failure | None:
        """The text's code, or why it has none. None if it must be asked about again."""
        votes = self._votes[self._key(text)]
        for vote in votes:
            if len(self._batches[vote.batch]) == 1:
                return vote.code
        if self._agree(votes) and not any(self._is_contradicted(vote.batch) for vote in votes):
            return votes[0].code
        return None

    def was_disputed(self, text: str) -> bool:
        """Whether it got different codes in different company."""
        return len({vote.code for vote in self._votes[self._key(text)] if isinstance(vote.code, str)}) > 1

    def to_ask(self, texts: Sequence[str], most: int) -> Iterator[list[str]]:
        """The batches that settle these texts. Each one's answer must be recorded before the next is taken."""
        for block in _chunks(texts, most**2):
            new = [text for text in block if not self._votes[self._key(text)]]
            # Laid out as a square, the texts are sent row by row, and then column by column.
            yield from _chunks(new, math.ceil(math.sqrt(len(block))))
            rows = defaultdict(list)
            for text in block:
                [first, *later] = self._votes[self._key(text)]
                if not later and isinstance(first.code, str) and self.verdict(text) is None:
                    rows[first.batch].append(text)
            for column in zip_longest(*rows.values()):
                yield from _chunks([text for text in column if text is not None], most)
            while unsettled := [text for text in block if self.verdict(text) is None]:
                yield from ([text] for text in unsettled)

    def _add(self, codes: dict[str, str | Failure]) -> None:
        for key, code in codes.items():
            self._votes[key].append(Vote(len(self._batches), code))
        self._batches.append(list(codes))

    def _agree(self, votes: list[Vote]) -> bool:
        return len(votes) > 1 and isinstance(votes[0].code, str) and len({vote.code for vote in votes}) == 1

    def _is_contradicted(self, batch: int) -> bool:
        """Whether so many of its codes were not given again that the rest may agree by luck or by design."""
        keys = self._batches[batch]
        codes = ({vote.code for vote in self._votes[key] if isinstance(vote.code, str)} for key in keys)
        return sum(len(each) > 1 for each in codes) > max(len(keys) / 3, 1)

    def _key(self, text: str) -> str:
        return hashlib.sha256(f"{self._setup}\n{text}".encode()).hexdigest()[:24]


def _chunks(texts: Sequence[str], size: int) -> Iterator[list[str]]:
    return (list(texts[start : start + size]) for start in range(0, len(texts), size))
