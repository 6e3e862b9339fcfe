"""What the parsers return. Times are Unix seconds, and None is unknown."""

from typing import NamedTuple


class ListedPost(NamedTuple):
    """A post as a search, a timeline or its own page shows it."""

    id: str
    created_at: int
    text: str
    comments: int | None
    cut: bool = False
    """Whether `text` is only its beginning."""
    pinned: bool = False


class Listing(NamedTuple):
    posts: list[ListedPost]
    pages: int = 0
    """The pages that a search announces; 0 for no result."""
    refused: int = 0
    warnings: frozenset[str] = frozenset()
    has_cursor: bool = False
    """Whether a timeline says that it goes on. One that does not say so may go on too."""


class Comment(NamedTuple):
    id: str
    created_at: int
    text: str
    author_id: str | None
    region: str | None
    region_source: str | None
    likes: int | None
    replies: int
    """As announced."""
    inline: list["Comment"]


class CommentPage(NamedTuple):
    comments: list[Comment]
    cursor: int
    """0 at the end."""
    total: int | None
    """Comments and replies, hidden ones included."""
    refused: list[int | None]
    """For each item that could not be accepted, the time in its id."""
    curated: bool = False
    """Whether the post's author, or Weibo, chooses which comments show."""
