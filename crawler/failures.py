"""Telling a usable answer from each way in which Weibo says no. HTTP 200 proves nothing."""

import json
from typing import Any

from crawler.protocol import MAX_RESPONSE_BYTES, NO_RESPONSE, TOO_LARGE, Kind, Response
from weibo_pulse.core.errors import PulseError

HOW_TO_LOG_IN = (
    "Log in at weibo.com, copy the Cookie header of a request from the browser's developer tools "
    "(Network tab), and paste it into `weibo-pulse cookie`."
)
RUN_CHECK = "Run `weibo-pulse check` to see what has changed. The next run goes on where this one stopped."
POST_GONE = 20101


class Refused(PulseError):
    """Weibo says that the account is too fast or suspect, so it has to rest."""

    def __init__(self, response: Response) -> None:
        super().__init__(f"Weibo refused the crawl with HTTP {response.status}.", "Let the account rest.")
        self.retry_after = response.headers.get("retry-after", "")


class LoggedOut(PulseError):
    """The cookie is not accepted."""


class RequestFailed(Exception):
    """One request gave nothing usable. The crawl notes that and goes on."""


class TransientError(RequestFailed):
    """A fault that a second try may not meet."""


class BlankPage(TransientError):
    """A search page with neither posts nor the mark of no result."""


class Declined(RequestFailed):
    """An answer with `ok: 0`."""


class Gone(Declined):
    """The post has been deleted."""


def check_refusal(response: Response) -> None:
    if response.status in (418, 429, 432):
        raise Refused(response)


def check_status(kind: Kind, response: Response) -> None:
    """Raise a `PulseError` for what ends the crawl, and a `RequestFailed` for what ends one request."""
    status = response.status
    check_refusal(response)
    if status == TOO_LARGE or len(response.body) > MAX_RESPONSE_BYTES:
        raise RequestFailed(f"an answer exceeded {MAX_RESPONSE_BYTES // 10**6} MB")
    if status == NO_RESPONSE:
        raise TransientError("no answer")
    if status == 408 or status >= 500:
        raise TransientError(f"HTTP {status}")
    if 300 <= status < 400 or status == 401:
        raise wall(response.headers.get("location", "login"))
    if status == 403 and kind != "longtext":
        raise PulseError(
            "Weibo answered 403 Forbidden: it has blocked the account or address, or wants other headers.",
            "See whether weibo.com works in your browser, then run `weibo-pulse check`.",
        )
    if status != 200:
        raise RequestFailed(f"HTTP {status}")


def wall(target: str) -> PulseError:
    """The error for an answer that sends the client to `target`."""
    if any(word in target for word in ("captcha", "verify", "security")):
        return PulseError(
            "Weibo asks the account to pass a verification (captcha).",
            "Open weibo.com in the browser that the cookie came from, pass it there, and run again.",
        )
    if any(word in target for word in ("passport", "login", "visitor")):
        return LoggedOut("Weibo asks for a login: the cookie has expired or is not valid.", HOW_TO_LOG_IN)
    return PulseError("Weibo redirected a request to an unknown place.", RUN_CHECK)


def envelope(kind: Kind, body: bytes) -> dict[str, Any]:
    """The JSON object of a successful answer."""
    if body.lstrip().startswith(b"<") and kind != "longtext":
        raise PulseError(
            "Weibo sent a web page where data was due: a login page, or the address is retired.", RUN_CHECK
        )
    try:
        content = json.loads(body)
    except RecursionError:
        raise RequestFailed("an answer was nested too deeply") from None
    except ValueError:
        raise TransientError("a broken answer") from None
    ok = content.get("ok") if isinstance(content, dict) else None
    if ok in (-100, "-100"):
        raise wall(f"login {content.get('url')}")
    if ok in (0, "0"):
        raise Gone("the post is gone") if content.get("error_code") == POST_GONE else Declined("declined")
    if ok != 1:
        raise RequestFailed("an answer of unknown shape")
    return content
