"""What leaves the store as a file: the series, the comments, the table by region, and their data sheets."""

from weibo_pulse.export.by_region import load_regions

__all__ = ["load_regions"]
