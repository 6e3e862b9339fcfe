"""What `scrapy crawl -O FILE` writes."""

from typing import Any

import pyarrow as pa
from scrapy.exporters import CsvItemExporter
from scrapy.logformatter import LogFormatter

from weibo_pulse.files.cells import guarded


class CsvExporter(CsvItemExporter):
    """A comment that begins with `=` stays text in a spreadsheet."""

    def export_item(self, item: Any) -> None:
        super().export_item(item | {"text": guarded(pa.array([item["text"]]))[0].as_py()})


class LogWithoutItems(LogFormatter):
    """At the level DEBUG, Scrapy would print each exported comment."""

    def scraped(self, *args: Any, **kwargs: Any) -> Any:
        return None
