"""The requests that Weibo's desktop site understands, and the form in which answers arrive."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, NamedTuple
from urllib.parse import quote, urlencode

from weibo_pulse.core.times import BEIJING

HOUR = 3600
PAGE_SIZE = 20
"""The most comments that a page holds."""
MAX_SEARCH_PAGES = 50
MAX_RESPONSE_BYTES = 4_000_000
"""Forty times the largest page seen."""

SEARCH_HOST = "https://s.weibo.com"
AJAX_HOST = "https://weibo.com"
USER_AGENT = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.0.0 Safari/537.36"
)

Kind = Literal["search", "comments", "show", "longtext", "timeline"]
PATHS: dict[Kind, str] = {
    "search": "/weibo",
    "comments": "/ajax/statuses/buildComments",
    "show": "/ajax/statuses/show",
    "longtext": "/ajax/statuses/longtext",
    "timeline": "/ajax/statuses/mymblog",
}

NO_RESPONSE, TOO_LARGE = 0, 1
"""The statuses of a request that got no HTTP answer, and of one whose answer was cut off for its size."""


class Response(NamedTuple):
    status: int
    body: bytes = b""
    headers: Mapping[str, str] = {}
    """With names in lower case."""


class Request(NamedTuple):
    kind: Kind
    parameters: dict[str, str | int]

    def url(self, base_url: str | None) -> str:
        host = base_url or (SEARCH_HOST if self.kind == "search" else AJAX_HOST)
        return f"{host}{PATHS[self.kind]}?{urlencode(self.parameters, safe=':', quote_via=quote)}"

    def headers(self) -> dict[str, str]:
        accept = "text/html" if self.kind == "search" else "application/json, text/plain, */*"
        return {"User-Agent": USER_AGENT, "Referer": f"{AJAX_HOST}/", "Accept": accept}


def search(keyword: str, start: int, page: int, popular: bool = False, span: int = HOUR) -> Request:
    """The posts of the hour from `start`, newest or most popular first."""
    hours = (datetime.fromtimestamp(time, BEIJING) for time in (start, start + span))
    scope = ":".join(f"{hour:%Y-%m-%d}-{hour.hour}" for hour in hours)
    kind: dict[str, str | int] = {"xsort": "hot"} if popular else {"typeall": 1}
    return Request(
        "search", {"q": keyword, **kind, "suball": 1, "timescope": f"custom:{scope}", "page": page}
    )


def comments(thread_id: str, replies: bool, cursor: int = 0, popular: bool = False) -> Request:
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


def show(post_id: str) -> Request:
    return Request("show", {"id": post_id, "locale": "zh-CN", "isGetLongText": "true"})


def longtext(bid: str) -> Request:
    return Request("longtext", {"id": bid})


def timeline(account: str, page: int) -> Request:
    return Request("timeline", {"uid": account, "page": page, "feature": 0})
