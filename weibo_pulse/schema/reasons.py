"""Why bins are not complete: every sentence that the `reason` of a coverage row can hold."""

from enum import StrEnum


class Reason(StrEnum):
    """The value is what is stored, so it must never change. The name is a key for translations."""

    OPEN = "the bin is still open"
    SOURCES_CHANGED = "a keyword or account was added or removed, so the counts before and after differ"
    SEARCH_FAILED = "a search failed"
    POLL_FAILED = "a poll failed"
    MAYBE_DELETED = "Weibo said that a post is gone, and has yet to confirm it"
    CAPPED = "an hour had more posts than Weibo's search lists"
    NOT_TOP = "only each day's most discussed posts were read"
    UNPOLLED = "polls that were due have not finished: the budget ran out, or the crawl stopped"
    UNSEARCHED = "the bin or the tracking period before it has not been searched in full"
    PUT_OFF = "a long thread announces more than was found, and has yet to be gone through for replies"
    DELETED = "a post was deleted before its comments had been read"
    REFUSED = "a comment was too long or unreadable"
    WITHHELD = "Weibo announced many more comments than it served"
    LOST = "the day's file was lost"


def kind_of(stored: str | None) -> Reason | None:
    """The reason that a stored sentence stands for; None for one that no release has written.

    Stores of format 1 have a failure's cause after a colon, as in "a poll failed: HTTP 400".
    """
    sentences = {reason.value: reason for reason in Reason}
    return (sentences.get(stored) or sentences.get(stored.partition(":")[0])) if stored else None
