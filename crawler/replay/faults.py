"""Switches that make a replay misbehave in each way that Weibo is known to."""

import json
import random
from dataclasses import dataclass, field
from typing import Any, Literal

from crawler.protocol import MAX_RESPONSE_BYTES, Kind, Response
from crawler.replay import pages

NO_RESPONSE = 0
"""The status for a request that is left waiting."""
JSON = {"content-type": "application/json; charset=utf-8"}
HTML = {"content-type": "text/html; charset=utf-8"}


def as_json(content: dict[str, Any]) -> Response:
    return Response(200, json.dumps(content, ensure_ascii=False).encode("utf-8", "replace"), JSON)


def as_html(page: str) -> Response:
    return Response(200, page.encode("utf-8", "replace"), HTML)


RESPONSES: dict[str, Response] = {
    "login": as_json({"ok": -100, "url": "/login.php"}),
    "redirect": Response(302, headers={"location": "/passport/visitor/visitor"}),
    "captcha": as_json({"ok": -100, "url": "/captcha?scene=limit"}),
    "verification": as_html("<html><head><title>安全验证</title></head></html>"),
    "gone": as_json({"ok": 0, "message": "该微博不存在", "error_code": 20101}),
    "not-permitted": as_json({"ok": 0, "message": "暂无查看权限", "error_code": 20112}),
    "logged-out": as_json({"error": "请登录后使用"})._replace(status=403),
    "declined": as_json({"ok": 0}),
    "html": as_html("<html><body>404</body></html>"),
    "blank": as_html(pages.search_page("")),
    "no-result": as_html(pages.search_page(pages.NO_RESULT)),
    "cut": Response(200, b'{"ok": 1, "data": [{"id": 5', JSON),
    "deep": Response(200, b'{"ok": 1, "data": ' + b"[" * 200_000, JSON),
    "oversized": Response(200, b" " * (MAX_RESPONSE_BYTES + 1), JSON),
    "timeout": Response(NO_RESPONSE),
    **{str(status): Response(status) for status in (400, 403, 414, 418, 429, 432, 500, 503)},
}
PAGE_FAULTS = ("empty-page", "same-cursor", "empty-list", "no-comments", "short-page", "early-end")
"""Faults that change the real page:

- `empty-page` has no items, and leads on to the real one.
- `same-cursor` leads back to itself.
- `empty-list` has no items and no cursor, but the true count. `no-comments` has a count of 0 too.
- `short-page` lacks the second half of its items, and `early-end` its cursor too.
"""
_ONLY_ON: dict[str, Kind] = {
    **dict.fromkeys(("blank", "no-result", "verification"), "search"),
    **dict.fromkeys(("gone", "not-permitted", "declined", "html", "cut", "deep", *PAGE_FAULTS), "comments"),
}
_RANDOM_FAULTS: dict[Kind, tuple[str, ...]] = {
    "search": ("blank", "no-result", "short-page"),
    "comments": (*PAGE_FAULTS, "gone", "not-permitted", "declined", "cut"),
    "timeline": ("empty-page", "empty-list", "short-page", "declined", "cut"),
    "show": ("gone", "declined", "cut"),
    "longtext": ("403", "redirect"),
}
NAMES = [*RESPONSES, *PAGE_FAULTS]


@dataclass
class _Injection:
    fault: str | Response
    after: int
    times: float
    on: Kind | None


@dataclass
class Faults:
    order: Literal["newest", "oldest", "ignored"] = "newest"
    """What a request for comments by time gets."""
    popular_search: bool = True
    """Whether a search for popular posts gets them, and not the newest."""
    hidden: float = 0.0
    """The share of comments that are announced and never served."""
    served: slice = field(default_factory=lambda: slice(None))
    """The part of each thread, oldest first, that is served in any order: `slice(-300, None)` for the newest 300."""
    counts_what_it_serves: bool = False
    """Whether a list's count leaves out what `served` does. Search and the post's own page count all."""
    ceiling: int | None = None
    """The most comments that a list gives in one order."""
    curated: set[int] = field(default_factory=set)
    """The ids of the posts that say that their author chooses which comments show."""
    search_pages: int = 50
    """The most pages that a search lists."""
    cookie: str | None = None
    """If set, the only cookie that counts as a login. The crawler shows it by a one-way token."""
    robots: str | Response = "User-agent: *\nAllow: /\n"
    """The content of robots.txt, or a response in its place, such as a redirect."""
    injections: list[_Injection] = field(default_factory=list)
    _rate: float = 0
    _random: random.Random = field(default_factory=random.Random)

    def inject(
        self, fault: str | Response, after: int = 0, times: float = float("inf"), on: Kind | None = None
    ) -> None:
        """Let `after` more requests (of the kind `on`) pass, then meet `times` of them with the fault."""
        if isinstance(fault, str):
            if fault not in NAMES:
                raise ValueError(f"{fault!r} is none of: {', '.join(NAMES)}")
            on = on or _ONLY_ON.get(fault)
        self.injections.append(_Injection(fault, after, times, on))

    def at_random(self, rate: float, seed: int) -> None:
        """Have this share of all responses emptied, cut short or refused, in a way that fits their kind."""
        self._rate, self._random = rate, random.Random(seed)

    def next(self, kind: Kind) -> str | Response | None:
        """The fault that a request of this kind meets, if any."""
        fault = None
        for injection in self.injections:
            if injection.on in (None, kind):
                injection.after -= 1
                if injection.after < 0 < injection.times and fault is None:
                    injection.times -= 1
                    fault = injection.fault
        if fault is None and self._random.random() < self._rate:
            return self._random.choice([*_RANDOM_FAULTS[kind], "400", "500", "timeout"])
        return fault
