"""What `scrapy crawl -O FILE.csv` writes."""

from typing import Any

import pyarrow as pa
from scrapy.exporters import CsvItemExporter

from weibo_pulse.files.cells import guarded


class CsvExporter(CsvItemExporter):
    """A comment that begins with `=` stays text in a spreadsheet."""

    def export_item(self, item: Any) -> None:
        super().export_item(item | {"text": guarded(pa.array([item["text"]]))[0].as_py()})
