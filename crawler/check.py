"""At most six requests that tell which of the crawler's assumptions about Weibo hold."""

import asyncio
import time
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import httpx

from crawler import protocol
from crawler.account import Account
from crawler.client import ROBOT_NAME, ROBOTS_CHOICE, Client, robot_rules
from crawler.failures import LoggedOut, RequestFailed
from crawler.parsers import parse
from crawler.parsers.records import CommentPage, ListedPost, Listing
from crawler.protocol import HOUR, MAX_RESPONSE_BYTES, NO_RESPONSE, TOO_LARGE, Request, Response
from crawler.redaction import redact
from weibo_pulse.core.crawl_settings import CrawlSettings
from weibo_pulse.core.errors import PulseError

MAX_REQUESTS = 6
SEARCH_SPAN = 72 * HOUR
ASSUMPTIONS = {
    "robots": "robots.txt allows the crawl",
    "login": "The cookie is accepted",
    "search": "Search pages can be read",
    "scope": "Search keeps to its hours, newest first",
    "popular": "Search can list popular posts",
    "comments": "Comments can be read",
    "regions": "Comments carry a region",
    "order": "Comments come newest first",
    "replies": "Replies can be read",
    "cursor": "A cursor leads to the next page",
}
ESSENTIAL = ("login", "search", "scope", "comments", "replies", "cursor")
"""If another fails, a crawl is dearer or knows less, but is still right."""


class Finding(NamedTuple):
    assumption: str
    verdict: Literal["holds", "fails", "untested"]
    detail: str


class Report(NamedTuple):
    findings: list[Finding]
    requests: int
    error: PulseError | None


class HttpTransport:
    """A plain client, for a handful of requests without Scrapy's start-up."""

    sleep = staticmethod(asyncio.sleep)
    monotonic = staticmethod(time.monotonic)

    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    async def get(self, url: str, headers: dict[str, str]) -> Response:
        self._http.cookies.clear()
        try:
            with self._http.stream("GET", url, headers=headers) as response:
                body = bytearray()
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_RESPONSE_BYTES:
                        return Response(TOO_LARGE)
                return Response(response.status_code, bytes(body), dict(response.headers))
        except httpx.HTTPError:
            return Response(NO_RESPONSE)


def check(settings: CrawlSettings, keyword: str, save: Path | None = None) -> Report:
    """Search for the keyword and read one thread. With `save`, the answers go there, redacted."""
    account = Account()
    cookie = account.cookie()
    if save:
        save.mkdir(parents=True, exist_ok=True)
    with httpx.Client(timeout=settings.timeout, trust_env=not account.loopback) as http:
        client = Client(HttpTransport(http), account.base_url, cookie, account.delays(settings))
        trial, error = _Trial(client, save), None
        try:
            with account.in_use():
                asyncio.run(trial.run(keyword, settings.obey_robots))
        except PulseError as stop:
            error = stop
    found = trial.findings
    if not error and (failed := [key for key in ESSENTIAL if key in found and found[key].verdict == "fails"]):
        error = PulseError(
            f"Weibo does not answer as expected: {', '.join(failed)}.",
            "Run `weibo-pulse check --save DIR`, and attach that folder to a bug report.",
        )
    findings = [found.get(key, Finding(text, "untested", "")) for key, text in ASSUMPTIONS.items()]
    return Report(findings, client.requests, error)


class _Trial:
    def __init__(self, client: Client, save: Path | None) -> None:
        self._client, self._save = client, save
        self.findings: dict[str, Finding] = {}

    async def run(self, keyword: str, obey_robots: bool) -> None:
        await self._robots(obey_robots)
        post = await self._search(keyword)
        first = post and await self._page("comments", protocol.comments(post.id, replies=False))
        if not (post and first):
            return
        self._judge_comments(first, post)
        root = max(first.comments, key=lambda comment: comment.replies, default=None)
        if root and root.replies and (page := await self._page("replies", protocol.comments(root.id, True))):
            self._note("replies", bool(page.comments), f"{len(page.comments)} of {root.replies} announced")
        if first.cursor and (
            page := await self._page("cursor", protocol.comments(post.id, False, first.cursor))
        ):
            new = {comment.id for comment in page.comments} - {comment.id for comment in first.comments}
            self._note("cursor", bool(new) if page.comments else None, f"{len(new)} further comments")

    async def _robots(self, obey: bool) -> None:
        base_url, answers, verdicts = self._client.base_url, {}, {}
        for host, ask in (
            (base_url or protocol.SEARCH_HOST, protocol.search("微博", self._client.now, 1)),
            (base_url or protocol.AJAX_HOST, protocol.comments("1", replies=False)),
        ):
            if host not in answers:
                answers[host] = await self._client.robots(host, self._client.delay)
            if answers[host].status == NO_RESPONSE:
                raise PulseError(f"{host} does not answer.", "Check the network, and WEIBO_BASE_URL.")
            try:
                allowed = robot_rules(host, answers[host]).can_fetch(ask.url(base_url), ROBOT_NAME)
                verdicts[ask.kind] = "allowed" if allowed else "forbidden"
            except PulseError:
                verdicts[ask.kind] = f"unreadable (HTTP {answers[host].status})"
        allowed = set(verdicts.values()) == {"allowed"}
        self._note("robots", allowed, ", ".join(f"{kind} {verdict}" for kind, verdict in verdicts.items()))
        if obey and not allowed:
            raise PulseError("robots.txt does not allow the crawl, so nothing else was asked.", ROBOTS_CHOICE)

    async def _search(self, keyword: str) -> ListedPost | None:
        """Test search, and return the post with most comments."""
        end = self._client.now // HOUR * HOUR
        start = end - SEARCH_SPAN
        newest: Listing | None = await self._page(
            "search", protocol.search(keyword, start, 1, span=SEARCH_SPAN)
        )
        if not newest:
            return None
        self._note("login", True, "")
        if not newest.pages:
            self._note("search", None, f"no post has {keyword!r} in three days, or the account is throttled")
            raise PulseError("The search found nothing to test on.", "Try a common word with --keyword.")
        detail = "; ".join([f"{len(newest.posts)} posts, {newest.pages} pages", *sorted(newest.warnings)])
        self._note("search", bool(newest.posts) and not newest.warnings, detail)
        times = [post.created_at for post in newest.posts]
        inside = sum(start <= time <= end + 1 for time in times)
        self._note("scope", inside == len(times) and _falling(times), f"{inside} of {len(times)} within them")
        posts = newest.posts
        if popular := await self._page("popular", protocol.search(keyword, start, 1, True, SEARCH_SPAN)):
            usual, best = (sum(post.comments or 0 for post in page.posts) for page in (newest, popular))
            verdict = best > usual if newest.pages > 1 else None
            self._note("popular", verdict, f"{best:,} comments on its page, against {usual:,}")
            posts = posts + popular.posts
        return max(
            (post for post in posts if post.comments), key=lambda post: post.comments or 0, default=None
        )

    def _judge_comments(self, page: CommentPage, post: ListedPost) -> None:
        comments = page.comments
        detail = f"{len(comments)} of {post.comments:,} announced, {len(page.refused)} unreadable"
        self._note("comments", bool(comments) and not page.refused, detail)
        labelled = sum(comment.region_source == "ip" for comment in comments)
        self._note("regions", bool(labelled) if comments else None, f"{labelled} of {len(comments)}")
        if len(comments) > 3:
            falling = _falling([int(comment.id) for comment in comments])
            self._note("order", falling, "" if falling else "polls stay right, but cost more requests")

    async def _page(self, key: str, ask: Request) -> Any:
        """The parsed page, without retries; None if it fails or no request is left."""
        if self._client.requests >= MAX_REQUESTS:
            return None
        answer = await self._client.send(ask)
        if self._save:
            content, ending = redact(answer.body)
            (self._save / f"{key}-{answer.status}.{ending}").write_text(content, "utf-8", "replace")
        try:
            return parse(ask.kind, answer, self._client.now)
        except RequestFailed as gap:
            self._note(key, False, str(gap))
            return None
        except PulseError as stop:
            self._note("login" if isinstance(stop, LoggedOut) else key, False, stop.cause)
            raise

    def _note(self, key: str, holds: bool | None, detail: str) -> None:
        self.findings[key] = Finding(
            ASSUMPTIONS[key], "untested" if holds is None else "holds" if holds else "fails", detail
        )


def _falling(values: list[int]) -> bool:
    return all(a >= b for a, b in pairwise(values))
