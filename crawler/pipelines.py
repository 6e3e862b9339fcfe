"""The item pipeline that fills the store's inbox."""

from collections import defaultdict
from dataclasses import fields
from typing import Self

from scrapy.crawler import Crawler

from crawler import journal
from crawler.items import CommentItem, Item
from crawler.session import Session

_COLUMNS = [column.name for column in fields(CommentItem)]


class StorePipeline:
    """Delivers comments in batches, each with the crawl's progress up to then, which includes the posts.

    It comes first among the pipelines. If another could drop a comment before it, the progress
    would say that the comment is stored.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._unsaved: dict[str, list[dict[str, object]]] = defaultdict(list)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Item) -> Item:
        if isinstance(item, CommentItem):
            self._unsaved[item.topic].append({name: getattr(item, name) for name in _COLUMNS})
        return item

    def save(self, session: Session) -> None:
        """Call this only when every item that the spider has yielded has arrived here."""
        for item in session.unsent_items():  # a spider that was interrupted, or failed, has not yielded all
            self.process_item(item)
        for scope in session.scopes:
            topic = scope.topic
            journal.save(session.store, scope, self._unsaved[topic.name])
            self._crawler.stats.inc_value("weibo/batches")
            self._crawler.stats.inc_value("weibo/new_comments", topic.collected)
            session.outcome.comments[topic.name] += topic.collected
            topic.collected = 0
            self._unsaved[topic.name].clear()

    def close_spider(self) -> None:
        session: Session | None = self._crawler.spider.session  # type: ignore[union-attr]
        if session:
            with session.noting_errors():
                self.save(session)
