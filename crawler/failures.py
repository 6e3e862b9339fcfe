"""Telling a usable response from each way in which Weibo says no. HTTP 200 proves nothing.

A `PulseError` stops the crawl. A `RequestFailed` ends one search or poll, and leaves a gap.
"""

import json
from typing import Any

from crawler.protocol import MAX_RESPONSE_BYTES, Kind, Response
from weibo_pulse.core.errors import PulseError

HOW_TO_LOG_IN = (
    "Log in at weibo.com, copy the Cookie header of a request from the browser's developer tools "
    "(Network tab), and paste it into `weibo-pulse cookie`."
)
RUN_CHECK = "Run `weibo-pulse check` to see what has changed. The next run goes on where this one stopped."
ROBOTS_CHOICE = (
    "If you are entitled to collect this data, you can take that decision with "
    "`obey_robots = false` under `[crawl]` in weibo-pulse.toml."
)
RATE_LIMIT_STATUSES = (414, 418, 429, 432)
POST_GONE, POST_NOT_PERMITTED = 20101, 20112
_PLEASE_LOG_IN = "请登录"


class RateLimited(PulseError):
    """Weibo says that the account is too fast or suspect, so it has to rest."""

    def __init__(self, response: Response) -> None:
        super().__init__(f"Weibo refused the crawl with HTTP {response.status}.", "Let the account rest.")
        self.retry_after = response.headers.get("retry-after", "")


class LoggedOut(PulseError):
    """The cookie is not accepted."""


class Unreachable(PulseError):
    """A host gave no response, or no usable one, to several tries. It may be back in a minute."""


class RobotsUnreadable(PulseError):
    def __init__(self, host: str, cause: object) -> None:
        super().__init__(
            f"{host}/robots.txt cannot be read ({cause}), so crawling counts as forbidden.",
            f"Try again later. {ROBOTS_CHOICE}",
        )


class RequestFailed(Exception):
    """One request gave nothing usable. The crawl notes that and goes on."""


class TooLarge(RequestFailed):
    def __init__(self) -> None:
        super().__init__(f"a response exceeded {MAX_RESPONSE_BYTES // 10**6} MB")


class LongTextForbidden(RequestFailed):
    """Weibo can refuse the long texts of posts to an account that may read all else."""


class TransientError(RequestFailed):
    """A failure that a second try may not meet."""


class NetworkError(TransientError):
    """No HTTP response arrived."""


class BlankPage(TransientError):
    """A search page with neither posts nor the mark of no result."""


class Declined(RequestFailed):
    """A response with `ok: 0`."""


class Gone(Declined):
    """The post has been deleted."""


class NotPermitted(Gone):
    """The post exists, but this account may not see it."""


def check_availability(response: Response) -> None:
    """Raise the failures that say nothing about the address that was asked for."""
    if response.status in RATE_LIMIT_STATUSES:
        raise RateLimited(response)
    if response.status == 408 or response.status >= 500:
        raise TransientError(f"HTTP {response.status}")


def check_status(kind: Kind, response: Response) -> None:
    check_availability(response)
    status = response.status
    redirected = 300 <= status < 400
    if len(response.body) > MAX_RESPONSE_BYTES:
        raise TooLarge
    if kind == "longtext" and (redirected or status == 403):
        raise LongTextForbidden(f"HTTP {status}")
    if redirected or status == 401:
        raise wall(response.headers.get("location", "login"))
    if status == 403 and _asks_for_login(response.body):
        raise wall("login")
    if status == 403:
        raise PulseError(
            "Weibo answered 403 Forbidden: it has blocked the account or address, or wants other headers.",
            "See whether weibo.com works in your browser, then run `weibo-pulse check`.",
        )
    if status != 200:
        raise RequestFailed(f"HTTP {status}")


def wall(target: str) -> PulseError:
    """The error for a response that sends the client to `target`."""
    if any(word in target for word in ("captcha", "verify", "security")):
        return PulseError(
            "Weibo asks the account to pass a verification (captcha).",
            "Open weibo.com in the browser that the cookie came from, pass it there, and run again.",
        )
    if any(word in target for word in ("passport", "login", "visitor")):
        return LoggedOut("Weibo asks for a login: the cookie has expired or is not valid.", HOW_TO_LOG_IN)
    return PulseError("Weibo redirected a request to an unknown place.", RUN_CHECK)


def envelope(kind: Kind, body: bytes) -> dict[str, Any]:
    """The JSON object of a successful response."""
    if body.lstrip().startswith(b"<") and kind != "longtext":
        raise PulseError(
            "Weibo sent a web page where data was due: a login page, or the address is retired.", RUN_CHECK
        )
    try:
        content = json.loads(body)
    except RecursionError:
        raise RequestFailed("a response was nested too deeply") from None
    except ValueError:
        raise TransientError("a response was not valid JSON") from None
    ok = content.get("ok") if isinstance(content, dict) else None
    if ok in (-100, "-100"):
        raise wall(f"login {content.get('url')}")
    if ok in (0, "0"):
        if content.get("error_code") == POST_GONE:
            raise Gone("the post is gone")
        if content.get("error_code") == POST_NOT_PERMITTED:
            raise NotPermitted("this account may not see the post")
        raise Declined("Weibo declined the request")
    if ok != 1:
        raise RequestFailed("a response had an unknown shape")
    return content


def _asks_for_login(body: bytes) -> bool:
    """JSON may hold the words as they are, or escaped."""
    return _PLEASE_LOG_IN.encode() in body or _PLEASE_LOG_IN.encode("unicode_escape") in body.lower()
