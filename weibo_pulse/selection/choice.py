"""Which comments a user asks for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, TypeAlias

from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.regions import chosen_region

Mentions: TypeAlias = str | Iterable[str]
"""Words, or one text of words with commas between them."""
MOST_MENTIONS = 2_000


@dataclass(frozen=True)
class Selection:
    where: str | None = None
    mentions: tuple[str, ...] = ()
    region: str | None = None
    once_per_campaign: bool = False

    @classmethod
    def of(
        cls,
        where: str | None = None,
        mentions: Mentions | None = None,
        region: str | None = None,
        once_per_campaign: bool = False,
    ) -> Self:
        return cls(
            where,
            () if mentions is None else words_of(mentions),
            None if region is None else chosen_region(region),
            once_per_campaign,
        )

    def __bool__(self) -> bool:
        """Whether it may leave any comment out."""
        return self != EVERYTHING

    def in_words(self) -> str:
        """Such as `that mention 口罩 or N95`, to follow "comments". Empty if all are taken."""
        clauses = []
        if self.region:
            clauses.append(f"from {self.region}")
        if self.mentions:
            clauses.append(f"that mention {' or '.join(self.mentions)}")
        if self.where:
            clauses.append(f"where {' '.join(self.where.split())}")
        if self.once_per_campaign:
            clauses.append("with each campaign counted once")
        return ", ".join(clauses)


EVERYTHING = Selection()


def words_of(mentions: Mentions) -> tuple[str, ...]:
    if isinstance(mentions, str):
        mentions = filter(None, (word.strip() for word in re.split("[,，、]", mentions)))
    words = tuple(dict.fromkeys(map(str, mentions)))
    if not 0 < len(words) <= MOST_MENTIONS or "" in words:
        raise PulseError(
            f"To select by mentions takes 1 to {MOST_MENTIONS:,} words, none of them empty.",
            "Give them as in --mentions 口罩,N95.",
        )
    if any("\ud800" <= character <= "\udfff" for character in "".join(words)):
        raise PulseError("A word to mention is not valid text.", "Set your terminal's encoding to UTF-8.")
    return words
