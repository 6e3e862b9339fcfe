"""Pure functions from the body of a response to records. One bad item never loses its page."""

from typing import Any

from crawler import failures
from crawler.parsers import ajax
from crawler.parsers.search import parse_search
from crawler.protocol import Kind, Response

_AJAX = {
    "comments": ajax.parse_comments,
    "show": ajax.parse_post,
    "longtext": ajax.parse_long_text,
    "timeline": ajax.parse_timeline,
}


def parse(kind: Kind, response: Response, now: int) -> Any:
    """The page in a response that was fetched at `now`. Raises what `crawler.failures` defines."""
    failures.check_status(kind, response)
    if kind == "search":
        return parse_search(response.body, now)
    return _AJAX[kind](failures.envelope(kind, response.body))
