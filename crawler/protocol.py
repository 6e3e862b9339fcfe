"""The requests that Weibo's desktop site understands, and the form in which responses arrive."""

from collections.abc import Mapping
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from weibo_pulse.core.times import BEIJING

if TYPE_CHECKING:
    from crawler.parsers.records import CommentPage, ListedPost, Listing

HOUR = 3600
DAY = 24 * HOUR
PAGE_SIZE = 20
"""The most comments that a page holds."""
MAX_SEARCH_PAGES = 50
MAX_RESPONSE_BYTES = 4_000_000
"""Forty times the largest page seen."""

SEARCH_HOST = "https://s.weibo.com"
AJAX_HOST = "https://weibo.com"

Kind = Literal["search", "comments", "show", "longtext", "timeline"]
PATHS: dict[Kind, str] = {
    "search": "/weibo",
    "comments": "/ajax/statuses/buildComments",
    "show": "/ajax/statuses/show",
    "longtext": "/ajax/statuses/longtext",
    "timeline": "/ajax/statuses/mymblog",
}

Page = TypeVar("Page")


class Response(NamedTuple):
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = {}
    """With names in lower case."""

    @property
    def server_time(self) -> int | None:
        """The Unix time in its `Date`, if that is a date."""
        date = parsedate_tz(self.headers.get("date", ""))
        try:
            return mktime_tz(date) if date else None
        except (ValueError, OverflowError):
            return None


class Request(NamedTuple, Generic[Page]):
    """A GET, whose response is parsed into a `Page`."""

    kind: Kind
    parameters: dict[str, str | int]

    def url(self, base_url: str | None) -> str:
        host = base_url or (SEARCH_HOST if self.kind == "search" else AJAX_HOST)
        return f"{host}{PATHS[self.kind]}?{urlencode(self.parameters, safe=':', quote_via=quote)}"

    def headers(self) -> dict[str, str]:
        """Those beyond the ones that `crawler.settings` gives every request."""
        accept = "text/html" if self.kind == "search" else "application/json, text/plain, */*"
        return {"Referer": f"{AJAX_HOST}/", "Accept": accept}


def search(
    keyword: str, start: int, page: int, popular: bool = False, span: int = HOUR
) -> "Request[Listing]":
    """The posts of the hour from `start`, newest or most popular first."""
    hours = (datetime.fromtimestamp(time, BEIJING) for time in (start, start + span))
    scope = ":".join(f"{hour:%Y-%m-%d}-{hour.hour}" for hour in hours)
    order: dict[str, str | int] = {"xsort": "hot"} if popular else {"typeall": 1}
    return Request(
        "search", {"q": keyword, **order, "suball": 1, "timescope": f"custom:{scope}", "page": page}
    )


def comments(thread_id: str, replies: bool, cursor: int = 0, popular: bool = False) -> "Request[CommentPage]":
    """A post's comments or a comment's replies, by time or by popularity."""
    return Request(
        "comments",
        {
            "flow": int(not popular),
            "is_reload": 1,
            "id": thread_id,
            "is_show_bulletin": 2,
            "is_mix": int(replies),
            "count": PAGE_SIZE,
            "fetch_level": int(replies),
            "locale": "zh-CN",
            **({"max_id": cursor} if cursor or replies else {}),
        },
    )


def show(post_id: str) -> "Request[ListedPost]":
    return Request("show", {"id": post_id, "locale": "zh-CN", "isGetLongText": "true"})


def longtext(bid: str) -> Request[str]:
    return Request("longtext", {"id": bid})


def timeline(account: str, page: int) -> "Request[Listing]":
    return Request("timeline", {"uid": account, "page": page, "feature": 0})
