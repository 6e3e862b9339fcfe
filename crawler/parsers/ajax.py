"""Comments, posts and timelines, from the JSON of `weibo.com/ajax/`."""

from contextlib import suppress
from typing import Any

from crawler.failures import RequestFailed
from crawler.parsers.records import Comment, CommentPage, ListedPost, Listing
from crawler.parsers.values import plausible, read_id, read_stamp, read_text
from weibo_pulse.core.ids import id_seconds
from weibo_pulse.core.regions import region_of
from weibo_pulse.core.values import read_count

_MAX_LABEL_LENGTH = 100
_CURATION_NOTICES = ("精选", "防火墙", "已过滤部分评论", "暂不展示")
"""Words in the notices by which Weibo says that only chosen comments show."""


def parse_comments(content: dict[str, Any]) -> CommentPage:
    items = content.get("data")
    try:
        cursor = int(read_id(content.get("max_id")))
    except ValueError:
        raise RequestFailed("a page of comments had no cursor") from None
    if not isinstance(items, list):
        raise RequestFailed("a page of comments had no list")
    refused: list[int | None] = []
    comments = _comments(items, refused, with_inline=True)
    notices = f"{content.get('trendsText')} {content.get('header_text')}"
    curated = any(words in notices for words in _CURATION_NOTICES)
    return CommentPage(comments, cursor, read_count(content.get("total_number")), refused, curated)


def parse_post(content: dict[str, Any]) -> ListedPost:
    try:
        return _post(content)
    except ValueError as error:
        raise RequestFailed(f"a post had {error}") from None


def parse_long_text(content: dict[str, Any]) -> str:
    try:
        return read_text(_object(content.get("data")).get("longTextContent") or None)
    except ValueError as error:
        raise RequestFailed(f"a long post had {error}") from None


def parse_timeline(content: dict[str, Any]) -> Listing:
    data = _object(content.get("data"))
    items = data.get("list")
    if not isinstance(items, list):
        raise RequestFailed("a timeline had no list")
    posts = []
    for item in items:
        with suppress(ValueError):
            posts.append(_post(_object(item)))
    return Listing(posts, refused=len(items) - len(posts), has_cursor=bool(data.get("since_id")))


def _comments(items: list[Any], refused: list[int | None], with_inline: bool) -> list[Comment]:
    """The items that can be accepted. The times of the others are added to `refused`."""
    comments = []
    for item in map(_object, items):
        try:
            comment = _comment(item)
        except ValueError:
            refused.append(_time_in_id(item))
            continue
        if with_inline and isinstance(inline := item.get("comments"), list):
            comment.inline.extend(_comments(inline, refused, with_inline=False))
        comments.append(comment)
    return comments


def _comment(item: dict[str, Any]) -> Comment:
    user = _object(item.get("user"))
    author = user.get("idstr") or user.get("id")
    if region := _region(item.get("source")):
        region_source = "ip"
    elif region := _region(user.get("location")):
        region_source = "profile"
    else:
        region_source = None
    return Comment(
        id=_id(item),
        created_at=read_stamp(item.get("created_at")),
        text=read_text(item.get("text_raw", item.get("text"))),
        author_id=str(author) if author and isinstance(author, int | str) else None,
        region=region,
        region_source=region_source,
        likes=read_count(item.get("like_counts", item.get("like_count"))),
        replies=read_count(item.get("total_number")) or 0,
        inline=[],
    )


def _time_in_id(item: dict[str, Any]) -> int | None:
    try:
        return plausible(id_seconds(_id(item)))
    except ValueError:
        return None


def _post(item: dict[str, Any]) -> ListedPost:
    post_id = _id(item)
    plausible(id_seconds(post_id))
    whole = _object(item.get("longText")).get("content")
    return ListedPost(
        id=post_id,
        created_at=read_stamp(item.get("created_at")),
        text=read_text(whole or item.get("text_raw", item.get("text"))),
        comments=read_count(item.get("comments_count")),
        cut="continue_tag" in item and not whole,
        pinned=bool(item.get("isTop")),
    )


def _id(item: dict[str, Any]) -> str:
    return read_id(item.get("idstr") or item.get("id"))


def _region(label: object) -> str | None:
    return region_of(label[:_MAX_LABEL_LENGTH]) if isinstance(label, str) else None


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
