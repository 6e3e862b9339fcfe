"""A coding sheet for Excel, with a drop-down of the codes and the guide to them."""

import io
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from weibo_pulse.coding.codebook import OWN_CODEBOOK, Codebook
from weibo_pulse.coding.labels import POLARITY_OF
from weibo_pulse.files.writing import text_worksheet

LONGEST_LIST = 255
"""Characters. Excel takes a longer drop-down only as a reference to cells."""
NARROW, WIDE = 19, 80
ADVICE = "Code every row, delete none, and leave the other columns as they are."

_BOLD = {"bold": True}
_WRAPPED = {"text_wrap": True, "valign": "top", "num_format": "@"}


def workbook(table: pa.Table, text_column: str, coders: Sequence[str], book: Codebook) -> bytes:
    """The content of an `.xlsx` file. The columns `coders` get the drop-down."""
    from xlsxwriter import Workbook

    guide, content = _guide(book), io.BytesIO()
    with Workbook(content, {"in_memory": True}) as excel:
        _add_sheet(excel, table, coders, text_column, list(guide))
        _add_guide(excel, guide, book.question)
    return content.getvalue()


def _add_sheet(
    excel: Any, table: pa.Table, coders: Sequence[str], text_column: str, codes: list[str]
) -> None:
    choices = codes if len(",".join(codes)) <= LONGEST_LIST else f"=guide!$A$2:$A${len(codes) + 1}"
    sheet = text_worksheet(excel, "sheet")
    sheet.write_row(0, 0, table.column_names, excel.add_format(_BOLD))
    sheet.freeze_panes(1, 0)
    for place, name in enumerate(table.column_names):
        if name == text_column:
            sheet.set_column(place, place, WIDE, excel.add_format(_WRAPPED))
        else:
            sheet.set_column(place, place, NARROW)
        for line, cell in enumerate(table[name].to_pylist(), 1):
            sheet.write(line, place, cell)
        if name in coders:
            drop_down = {"validate": "list", "source": choices, "error_type": "warning"}
            sheet.data_validation(1, place, len(table), place, drop_down)


def _add_guide(excel: Any, guide: dict[str, str], question: str) -> None:
    sheet = text_worksheet(excel, "guide")
    sheet.set_column(0, 0, NARROW, excel.add_format(_BOLD))
    sheet.set_column(1, 1, WIDE, excel.add_format(_WRAPPED))
    lines = [("Choose", "For"), *guide.items(), (), ("Question", question), ("Please", ADVICE)]
    for line, cells in enumerate(lines):
        sheet.write_row(line, 0, cells)


def _guide(book: Codebook) -> dict[str, str]:
    """What each code covers. Beside the classifier's emotions stand their polarities."""
    guide = dict(book.classes)
    if book == OWN_CODEBOOK:
        for polarity in ("negative", "positive"):
            emotions = [name for name in book.classes if POLARITY_OF[name] == polarity]
            guide[polarity] = f"{' or '.join(emotions)}, if you code polarity alone"
    return guide
