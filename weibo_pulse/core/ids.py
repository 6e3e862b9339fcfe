"""Weibo's ids, which carry their time, and the short codes (bids) in its links."""

import re
import string
from datetime import UTC, datetime
from typing import Any

EPOCH = 515_483_463
"""An id's upper bits count seconds from this Unix time."""
SEQUENCE_BITS = 22
WEIBO_ID = r"[3-9][0-9]{15}"
"""The shape of an id that carries its time."""
FIRST_TIMED_ID = 3 * 10**15

_DIGITS = string.digits + string.ascii_lowercase + string.ascii_uppercase
_POST_LINK = re.compile(
    rf"weibo\.c(?:om|n)/(?:[0-9]+|detail|status|comment)/({WEIBO_ID}|[0-9A-Za-z]{{9}})(?![0-9A-Za-z])"
)
_ACCOUNT_AND_POST = re.compile(rf"/?[0-9]{{5,10}}[_/]({WEIBO_ID}|[A-Za-z][0-9A-Za-z]{{8}})(?:[?#].*)?")
"""The end of a link, which some crawlers take for a post's id."""


def id_seconds(weibo_id: Any) -> Any:
    """The Unix time at which an id was made, as a rule to within a second. Takes a NumPy array of ids too."""
    number = int(weibo_id) if isinstance(weibo_id, str) else weibo_id
    return (number >> SEQUENCE_BITS) + EPOCH


def id_time(weibo_id: str | int) -> datetime:
    return datetime.fromtimestamp(id_seconds(weibo_id), UTC)


def make_id(time: datetime, sequence: int = 0) -> str:
    return str((int(time.timestamp()) - EPOCH) << SEQUENCE_BITS | sequence)


def id_to_bid(weibo_id: str | int) -> str:
    """Each seven decimal digits, from the right, become four in base 62."""
    rest, bid = int(weibo_id), ""
    while rest:
        rest, group = divmod(rest, 10**7)
        bid = "".join(_DIGITS[group // 62**place % 62] for place in (3, 2, 1, 0)) + bid
    return bid.lstrip("0")


def bid_to_id(bid: str) -> str:
    places = enumerate(reversed(bid))
    return str(sum(_DIGITS.index(digit) * 62 ** (at % 4) * 10 ** (at // 4 * 7) for at, digit in places))


def post_id_in(link: str) -> str | None:
    """The id of the post that a desktop or mobile link points to."""
    found = _POST_LINK.search(link) or _ACCOUNT_AND_POST.fullmatch(link)
    if not found:
        return None
    return bid_to_id(found[1]) if len(found[1]) == 9 else found[1]
