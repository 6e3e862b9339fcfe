"""The user's Weibo account: its cookie and its cool-down, both in the private folder."""

import hashlib
import ipaddress
import json
import os
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from crawler.failures import HOW_TO_LOG_IN, RateLimited
from crawler.pace import DELAY, LEAST_DELAY, SEARCH_DELAY
from crawler.protocol import DAY, HOUR
from weibo_pulse.core.crawl_settings import CrawlSettings
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.privacy import home, write_private
from weibo_pulse.core.times import show

COOKIE_FILE = "cookie.txt"
MAX_COOKIE_LENGTH = 16_000
LONGEST_REST = 7 * DAY
"""However long `Retry-After` asks for."""

_HEADER_NAME = re.compile(r"^cookie:?\s+|^cookie:", re.IGNORECASE)
_PAIR = re.compile(r"[!#-<>-~]+=[ -~]*")
"""`name=value`, in printable ASCII."""


def tidy_cookie(pasted: str) -> str:
    """The header's value, from a paste that may include its name, quotes or line breaks."""
    unquoted = pasted.strip("\ufeff\"' \t\r\n")
    cookie = _HEADER_NAME.sub("", unquoted).strip("\"'")
    pairs = [pair.strip() for pair in re.split("[;\r\n]", cookie) if pair.strip()]
    if len(cookie) > MAX_COOKIE_LENGTH or not all(map(_PAIR.fullmatch, pairs)):
        raise PulseError(
            "That is not a whole cookie, which reads `name=value; name=value` and has no `…`.", HOW_TO_LOG_IN
        )
    if not any(re.match("SUB=.", pair) for pair in pairs):
        raise PulseError("The cookie has no `SUB=` part, so it is not that of a login.", HOW_TO_LOG_IN)
    return "; ".join(pairs)


def saved_cookie() -> str | None:
    """`WEIBO_COOKIE`, else the file as it is now."""
    path = home() / COOKIE_FILE
    pasted = os.environ.get("WEIBO_COOKIE")
    if not pasted and path.exists():
        pasted = path.read_text("utf-8", "replace")
    return tidy_cookie(pasted) if pasted else None


def replay_token(cookie: str) -> str:
    """What a replay on loopback gets in place of a cookie: it changes with it, and cannot be reversed."""
    return f"replay={hashlib.sha256(f'weibo-pulse replay {cookie}'.encode()).hexdigest()[:16]}"


class Account:
    """The login at Weibo, or at the replay server that `base_url` or `WEIBO_BASE_URL` names."""

    def __init__(self, base_url: str | None = None) -> None:
        self.base_url = (base_url or os.environ.get("WEIBO_BASE_URL", "")).strip().rstrip("/") or None
        if self.base_url:
            name = f"replay-{hashlib.sha256(self.base_url.encode()).hexdigest()[:8]}"
            self.loopback = _is_loopback(_host(self.base_url))
            self.lock_stem = home() / "replays" / name
        else:
            name = "account"
            self.loopback = False
            self.lock_stem = home() / name
        self._rest_file = home() / f"{name}.cooldown"

    def cookie(self) -> str | None:
        """The `Cookie` header to send."""
        if self.base_url:
            with suppress(PulseError):  # a replay needs no usable cookie
                if self.loopback and (cookie := saved_cookie()):
                    return replay_token(cookie)
            return None
        if not (cookie := saved_cookie()):
            raise PulseError(
                "There is no Weibo cookie, and Weibo shows nothing without a login.",
                f"{HOW_TO_LOG_IN} To try the program without one, run `weibo-pulse demo`.",
            )
        return cookie

    def delays(self, settings: CrawlSettings) -> tuple[float, float]:
        """The seconds to wait before a search request, and before any other."""
        if self.loopback:
            return settings.search_delay or 0, settings.comment_delay or 0
        search_delay = max(settings.search_delay or 0, SEARCH_DELAY)
        return search_delay, max(settings.comment_delay or DELAY, LEAST_DELAY)

    def refuse_while_resting(self) -> None:
        until, _ = self._rest()
        if until > time.time():
            raise PulseError("The account is cooling down after a refusal.", _come_back(until))

    def start_rest(self, refusal: RateLimited) -> PulseError:
        """Rest for an hour, or twice as long as the time before, and return the error that says so."""
        _, previous = self._rest()
        length = min(2 * previous, DAY) if previous else HOUR
        until = time.time() + min(max(length, _seconds(refusal.retry_after)), LONGEST_REST)
        write_private(self._rest_file.name, json.dumps([until, length]))
        return PulseError(refusal.cause, _come_back(until))

    def forget_rests(self) -> None:
        """A crawl has gone well, so the next rest is a short one again."""
        self._rest_file.unlink(missing_ok=True)

    def _rest(self) -> tuple[float, float]:
        """The end and the length of the latest cool-down."""
        try:
            until, length = map(float, json.loads(self._rest_file.read_bytes()))
        except FileNotFoundError:
            return 0, 0
        except (ValueError, TypeError):  # a damaged file counts as a first rest
            return self._rest_file.stat().st_mtime + HOUR, HOUR
        return until, length


def _host(base_url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(base_url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    raise PulseError(
        "WEIBO_BASE_URL is not a web address.", "Give the one that `replay` prints, as http://127.0.0.1:8765."
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _seconds(retry_after: str) -> float:
    """`Retry-After` holds seconds or a date."""
    with suppress(ValueError, OverflowError):
        if retry_after.strip().isdigit():
            return float(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0


def _come_back(until: float) -> str:
    end = show(datetime.fromtimestamp(until + 59, UTC))  # rounded up to the minute
    return f"Run again after its cool-down ends at {end} Beijing time. Progress is saved."
