"""What leaves the store as a file: the series, the comments, the table by region, and their data sheets."""

from weibo_pulse.export.writing import Exported, export_table

__all__ = ["Exported", "export_table"]
