"""A few requests that tell which of the crawler's assumptions about Weibo hold.

It is a spider, so that it has the crawl's own transport, trust store, proxy, headers and pace.
"""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Literal, NamedTuple

import scrapy

from crawler import protocol
from crawler.account import Account
from crawler.connection import Connection
from crawler.failures import ROBOTS_CHOICE, LoggedOut, RequestFailed, RobotsUnreadable
from crawler.middlewares import before_parsing
from crawler.pace import Clock
from crawler.parsers.records import CommentPage, ListedPost, Listing
from crawler.protocol import HOUR, Page, Request
from crawler.redaction import redact
from crawler.settings import ROBOTSTXT_USER_AGENT
from crawler.transport import TransportSpider, project_settings, run_here
from weibo_pulse.core.crawl_settings import CrawlSettings
from weibo_pulse.core.errors import PulseError

MAX_REQUESTS = 5
"""Besides those for robots.txt."""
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

Verdict = Literal["holds", "fails", "untested"]
_VERDICTS: dict[bool | None, Verdict] = {True: "holds", False: "fails", None: "untested"}


class Finding(NamedTuple):
    assumption: str
    verdict: Verdict
    detail: str


class Report(NamedTuple):
    findings: list[Finding]
    requests: int
    error: PulseError | None


def check(settings: CrawlSettings, keyword: str, save: Path | None = None) -> Report:
    """Search for the keyword and read one thread. With `save`, the responses go there, redacted."""
    connection = Connection(Account(), settings, Clock())
    if save:
        save.mkdir(parents=True, exist_ok=True)
    error: PulseError | None = PulseError("The check was interrupted.", "Run it again.")
    try:
        spider = run_here(
            CheckSpider,
            project_settings(ITEM_PIPELINES={}),
            connection=connection,
            keyword=keyword,
            save=save,
        )
        error = spider.error
    finally:
        error = connection.close(error)
    found = spider.findings
    failed = [key for key in ESSENTIAL if key in found and found[key].verdict == "fails"]
    if failed and not error:
        error = PulseError(
            f"Weibo does not answer as expected: {', '.join(failed)}.",
            "Run `weibo-pulse check --save DIR`, and attach that folder to a bug report.",
        )
    findings = [found.get(key, Finding(text, "untested", "")) for key, text in ASSUMPTIONS.items()]
    return Report(findings, connection.pace.requests, error)


class CheckSpider(TransportSpider):
    name = "check"

    def __init__(self, connection: Connection, keyword: str, save: Path | None) -> None:
        super().__init__()
        self.connection, self._keyword, self._save = connection, keyword, save
        self.findings: dict[str, Finding] = {}
        self.error: PulseError | None = PulseError(
            "The check met a fault in weibo-pulse.", "Please report it."
        )
        self._requests_left = MAX_REQUESTS
        self._testing: str | None = None
        """The assumption that the latest request was for."""

    async def start(self) -> AsyncIterator[scrapy.Request]:
        self.crawler.signals.connect(self._save_response, before_parsing)
        try:
            await self.connection.open()
            await self._check_robots()
            await self._check_threads(await self._check_search())
            self.error = None
        except PulseError as error:
            self.error = error
        return
        yield  # Scrapy needs a generator

    async def _check_robots(self) -> None:
        verdicts = {}
        examples: list[Request] = [protocol.search("微博", 0, 1), protocol.comments("1", replies=False)]
        for request in examples:
            url = request.url(self.connection.account.base_url)
            try:
                rules = await self.robot_rules(url)
                verdicts[request.kind] = (
                    "allowed" if rules.allowed(url, ROBOTSTXT_USER_AGENT) else "forbidden"
                )
            except RobotsUnreadable:
                verdicts[request.kind] = "unreadable"
        allowed = set(verdicts.values()) == {"allowed"}
        self._note("robots", allowed, ", ".join(f"{kind} {verdict}" for kind, verdict in verdicts.items()))
        if self.connection.settings.obey_robots and not allowed:
            raise PulseError("robots.txt does not allow the crawl, so nothing else was asked.", ROBOTS_CHOICE)

    async def _check_search(self) -> list[ListedPost]:
        """Test search, and return the posts that have comments, those with most first."""
        end = self.connection.pace.now // HOUR * HOUR
        start = end - SEARCH_SPAN
        newest = await self._page("search", protocol.search(self._keyword, start, 1, span=SEARCH_SPAN))
        if not newest:
            return []
        self._note("login", True, "")
        if not newest.pages:
            self._note(
                "search", None, f"no post has {self._keyword!r} in three days, or the account is throttled"
            )
            raise PulseError("The search found nothing to test on.", "Try a common word with --keyword.")
        detail = "; ".join([f"{len(newest.posts)} posts, {newest.pages} pages", *sorted(newest.warnings)])
        self._note("search", bool(newest.posts) and not newest.warnings, detail)
        times = [post.created_at for post in newest.posts]
        inside = sum(start <= time <= end + 1 for time in times)
        self._note("scope", inside == len(times) and _falling(times), f"{inside} of {len(times)} within them")
        popular = await self._check_popular_search(start, newest)
        discussed = {post.id: post for post in newest.posts + popular if post.comments}
        return sorted(discussed.values(), key=lambda post: -(post.comments or 0))

    async def _check_popular_search(self, start: int, newest: Listing) -> list[ListedPost]:
        request = protocol.search(self._keyword, start, 1, popular=True, span=SEARCH_SPAN)
        popular = await self._page("popular", request)
        if not popular:
            return []
        usual, best = (sum(post.comments or 0 for post in page.posts) for page in (newest, popular))
        holds = best > usual if newest.pages > 1 else None
        self._note("popular", holds, f"{best:,} comments on its page, against {usual:,}")
        return popular.posts

    async def _check_threads(self, posts: list[ListedPost]) -> None:
        """Read the first post that shows its comments. One that is curated, empty or gone proves nothing."""
        for post in posts[: self._requests_left]:
            page = await self._page("comments", protocol.comments(post.id, replies=False))
            if page and page.curated:
                self._note("comments", None, "the posts that were tried show only chosen comments")
            elif page:
                detail = (
                    f"{len(page.comments)} of {post.comments:,} announced, {len(page.refused)} unreadable"
                )
                self._note("comments", bool(page.comments) and not page.refused, detail)
                if page.comments:
                    return await self._check_thread(post, page)

    async def _check_thread(self, post: ListedPost, first: CommentPage) -> None:
        comments = first.comments
        labelled = sum(comment.region_source == "ip" for comment in comments)
        self._note("regions", bool(labelled), f"{labelled} of {len(comments)}")
        if len(comments) > 3:
            falling = _falling([int(comment.id) for comment in comments])
            self._note("order", falling, "" if falling else "polls stay right, but cost more requests")
        root = max(comments, key=lambda comment: comment.replies)
        if root.replies:
            page = await self._page("replies", protocol.comments(root.id, replies=True))
            if page:
                detail = f"{len(page.comments)} of {root.replies} announced"
                self._note("replies", bool(page.comments), detail)
        if first.cursor:
            page = await self._page("cursor", protocol.comments(post.id, replies=False, cursor=first.cursor))
            if page:
                new = {comment.id for comment in page.comments} - {comment.id for comment in comments}
                self._note("cursor", bool(new) if page.comments else None, f"{len(new)} further comments")

    async def _page(self, key: str, request: Request[Page]) -> Page | None:
        """The parsed page, without retries; None if it fails or no request is left."""
        if not self._requests_left:
            return None
        self._requests_left -= 1
        self._testing = key
        try:
            return await self.fetch(request, retry=False)
        except RequestFailed as failure:
            self._note(key, False, str(failure))
            return None
        except PulseError as stop:
            self._note("login" if isinstance(stop, LoggedOut) else key, False, stop.cause)
            raise

    def _save_response(self, response: protocol.Response) -> None:
        if self._save and self._testing:
            content, ending = redact(response.body)
            path = self._save / f"{self._testing}-{response.status}.{ending}"
            path.write_text(content, "utf-8", "replace")

    def _note(self, key: str, holds: bool | None, detail: str) -> None:
        self.findings[key] = Finding(ASSUMPTIONS[key], _VERDICTS[holds], detail)


def _falling(values: list[int]) -> bool:
    return values == sorted(values, reverse=True)
