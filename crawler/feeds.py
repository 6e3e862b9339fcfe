"""What `scrapy crawl -O FILE` writes, and what Scrapy's log leaves out."""

from typing import Any

import pyarrow as pa
from scrapy.exporters import CsvItemExporter
from scrapy.extensions.feedexport import ItemFilter
from scrapy.logformatter import LogFormatter

from crawler.items import CommentItem
from weibo_pulse.files.cells import guarded


class EachCommentOnce(ItemFilter):
    """For a feed that does not choose its items. Two topics can both find a comment."""

    def __init__(self, feed_options: dict[str, Any] | None) -> None:
        super().__init__(feed_options)
        self._exported: set[str] = set()

    def accepts(self, item: Any) -> bool:
        if not isinstance(item, CommentItem) or item.comment_id in self._exported:
            return False
        self._exported.add(item.comment_id)
        return True


class CsvExporter(CsvItemExporter):
    """A comment that begins with `=` stays text in a spreadsheet."""

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        if name == "text" and value:
            value = guarded(pa.array([value]))[0].as_py()
        return super().serialize_field(field, name, value)


class LogWithoutItems(LogFormatter):
    """Scrapy would log the whole of an item that is scraped, is dropped or makes a pipeline fail."""

    def scraped(self, *args: Any, **kwargs: Any) -> Any:
        return None

    def dropped(self, item: Any, *args: Any, **kwargs: Any) -> Any:
        return super().dropped(type(item).__name__, *args, **kwargs)

    def item_error(self, item: Any, *args: Any, **kwargs: Any) -> Any:
        return super().item_error(type(item).__name__, *args, **kwargs)
