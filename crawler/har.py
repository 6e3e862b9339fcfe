"""The comments in a HAR file, which a browser saves from its Network tab.

Such a capture can hold the user's login. Of each entry, only the address and the body are kept
from the JSON parser, and no message quotes any of them.
"""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

from crawler.failures import RequestFailed, envelope
from crawler.parsers.ajax import parse_comments
from crawler.parsers.records import Comment, CommentPage
from crawler.parsers.values import read_id
from crawler.protocol import PATHS
from weibo_pulse.core.errors import PulseError

MAX_BYTES = 500_000_000
HOW_TO_SAVE = (
    "On weibo.com, open the browser's developer tools (Network tab), scroll through a post's comments, "
    "and save all requests as a HAR file with their content."
)

_START = re.compile(rb'\s*\{\s*"log"\s*:\s*\{\s*"(?:version|creator|browser|pages|entries|comment)"')
_NEEDED = {"log", "entries", "request", "url", "response", "content", "text", "encoding"}


class Captured(NamedTuple):
    entry: int
    """The response that held it, counted from 1."""
    post_id: str | None
    """None for a reply whose comment is not in the capture."""
    parent_id: str | None
    comment: Comment
    curated: bool


@dataclass
class Capture:
    comments: list[Captured] = field(default_factory=list)
    unusable_pages: int = 0
    """Responses with comments that were saved without a body, or in which Weibo refused."""
    unusable_comments: int = 0


def is_capture(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(400).translate(None, b"\0\xef\xbb\xbf\xfe\xff")  # whatever its Unicode encoding
    return path.suffix.lower() == ".har" or bool(_START.match(start))


class _Page(NamedTuple):
    entry: int
    thread_id: str
    """The post or comment that the request named."""
    of_replies: bool
    content: CommentPage


def read_capture(path: Path) -> Capture:
    capture, pages = Capture(), []
    for number, entry in enumerate(_entries(path), 1):
        try:
            if page := _page_of_comments(number, entry):
                pages.append(page)
        except (PulseError, RequestFailed, AttributeError, KeyError, TypeError, ValueError):
            capture.unusable_pages += 1
    capture.comments = list(_comments(pages))
    capture.unusable_comments = sum(len(page.content.refused) for page in pages)
    if not capture.comments:
        cause = "The capture holds no comments."
        if capture.unusable_pages:
            cause += (
                f" {capture.unusable_pages:,} of its pages of comments lack their content, or are refusals."
            )
        raise PulseError(cause, HOW_TO_SAVE)
    return capture


def _entries(path: Path) -> list[Any]:
    if path.stat().st_size > MAX_BYTES:
        raise PulseError(
            f"The capture is over {MAX_BYTES // 10**6} MB.",
            "Filter the Network tab by Fetch/XHR, and save it again.",
        )
    try:
        content = json.loads(path.read_bytes(), object_pairs_hook=_only_needed, strict=False)
        return list(content["log"]["entries"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise PulseError("It is no HAR file, or it is cut off.", HOW_TO_SAVE) from None


def _only_needed(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in pairs if name in _NEEDED}


def _page_of_comments(number: int, entry: Any) -> _Page | None:
    """None for any other request."""
    url = entry["request"]["url"]
    if PATHS["comments"] not in url or urlsplit(url).path != PATHS["comments"]:
        return None
    query, saved = parse_qs(urlsplit(url).query), entry["response"]["content"]
    if saved.get("encoding") == "base64":
        body = base64.b64decode(saved["text"])
    else:
        body = saved["text"].encode("utf-8", "replace")
    content = parse_comments(envelope("comments", body))
    return _Page(number, read_id(query["id"][0]), query.get("fetch_level") == ["1"], content)


def _comments(pages: list[_Page]) -> Iterator[Captured]:
    """A comment does not name its post: the request does. A request for replies names their comment."""
    post_pages = [page for page in pages if not page.of_replies]
    post_of = {comment.id: page.thread_id for page in post_pages for comment in page.content.comments}
    curated_posts = {page.thread_id for page in post_pages if page.content.curated}
    for page in pages:
        post_id = post_of.get(page.thread_id) if page.of_replies else page.thread_id
        parent_id = page.thread_id if page.of_replies else None
        curated = page.content.curated or post_id in curated_posts
        for comment in page.content.comments:
            yield Captured(page.entry, post_id, parent_id, comment, curated)
            for reply in comment.inline:
                yield Captured(page.entry, post_id, parent_id or comment.id, reply, curated)
