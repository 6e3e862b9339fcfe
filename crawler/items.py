"""What the spiders yield. Authors are hashed and @names masked before an item is made."""

from dataclasses import dataclass, field
from datetime import datetime

_ISO_TIME = {"serializer": datetime.isoformat}


@dataclass(slots=True)
class CommentItem:
    """A comment or reply. Its fields are columns of the store's `comments`."""

    comment_id: str
    post_id: str
    parent_id: str | None
    kind: str
    created_at: datetime = field(metadata=_ISO_TIME)
    text: str
    author_key: str | None
    region: str | None
    region_source: str | None
    likes: int | None
    curated: bool
    topic: str


@dataclass(slots=True)
class PostItem:
    """A post, as it stood when the run first met it. Its fields are columns of the store's `posts`."""

    post_id: str
    created_at: datetime = field(metadata=_ISO_TIME)
    text: str | None
    text_cut: bool
    announced: int | None
    topic: str


Item = CommentItem | PostItem
