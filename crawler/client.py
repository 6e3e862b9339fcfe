"""The planner's way to Weibo. It tells single failures, which leave gaps, from a site that has stopped working."""

import logging
from collections import Counter
from contextlib import suppress
from typing import Protocol

from crawler.failures import (
    RUN_CHECK,
    BlankPage,
    Declined,
    Gone,
    LongTextForbidden,
    NotPermitted,
    RequestFailed,
    TransientError,
    Unreachable,
)
from crawler.pace import Pace
from crawler.parsers.records import Listing
from crawler.protocol import Kind, Page, Request
from weibo_pulse.core.errors import PulseError

log = logging.getLogger(__name__)

FAILURES_IN_A_ROW: dict[type[RequestFailed], int] = {BlankPage: 3, Declined: 5, RequestFailed: 5}
"""How many failures of each class stop the crawl. A failure counts for the first class that fits it."""


class Transport(Protocol):
    """Scrapy's downloader with its middlewares, or a simulation."""

    async def fetch(self, request: Request[Page], retry: bool = True) -> Page: ...


class Client:
    def __init__(self, transport: Transport, pace: Pace) -> None:
        self._transport, self.pace = transport, pace
        self._long_texts_allowed = True
        self._in_a_row: Counter[type[RequestFailed]] = Counter()
        self._last_success: dict[Kind, Request] = {}
        self._last_failure: dict[Kind, RequestFailed] = {}
        self._warned: set[str] = set()

    async def fetch(self, request: Request[Page], probably_gone: bool = False) -> Page:
        """The parsed page. Raises `RequestFailed` if there is none, and `PulseError` if the crawl has to stop.

        With `probably_gone`, it is no sign of trouble if the post is gone.
        """
        if request.kind == "longtext":
            return await self._long_text(request)
        try:
            page = await self._transport.fetch(request)
        except RequestFailed as failure:
            harmless = isinstance(failure, NotPermitted) or (probably_gone and isinstance(failure, Gone))
            if not harmless:
                await self._count(request.kind, failure)
            raise
        self._in_a_row.clear()
        self._last_success[request.kind] = request
        if isinstance(page, Listing):
            for warning in page.warnings:
                self.warn(f"Weibo's pages may have changed: {warning}.")
        return page

    def close(self) -> None:
        """Refuse to end quietly if every search, or every request, has failed."""
        for kind, failure in self._last_failure.items():
            if kind in self._last_success or isinstance(failure, Gone):
                continue
            if kind == "search" or not self._last_success:
                raise _not_working(f"every {kind} request", failure)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)

    async def _count(self, kind: Kind, failure: RequestFailed) -> None:
        self.warn(f"A {kind} request failed ({failure}).")
        self._last_failure[kind] = failure
        group = next(group for group in FAILURES_IN_A_ROW if isinstance(failure, group))
        self._in_a_row[group] += 1
        if self._in_a_row[group] < FAILURES_IN_A_ROW[group]:
            return
        if group is Declined and kind in self._last_success:
            # Several posts in a row may really be deleted, so see whether an earlier request still works.
            with suppress(RequestFailed):
                await self._transport.fetch(self._last_success[kind], retry=False)
                self._in_a_row.clear()
                return
        raise _not_working(f"{self._in_a_row[group]} requests in a row", failure)

    async def _long_text(self, request: Request[Page]) -> Page:
        """A post's whole text is worth one try, and none once Weibo has forbidden it."""
        if not self._long_texts_allowed:
            raise LongTextForbidden
        try:
            return await self._transport.fetch(request, retry=False)
        except LongTextForbidden:
            self._long_texts_allowed = False
            raise


def _not_working(requests: str, failure: RequestFailed) -> PulseError:
    """Only an outage is worth another try soon. To ask again while being throttled would make it worse."""
    cause = f"Weibo gave nothing usable to {requests} ({failure}): it may be down, throttling or changed."
    if isinstance(failure, TransientError) and not isinstance(failure, BlankPage):
        return Unreachable(cause, RUN_CHECK)
    return PulseError(cause, RUN_CHECK)
