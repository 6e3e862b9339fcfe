"""Importing a browser's capture: the crawler's parsers read it, and the importer stores what they give."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from crawler.har import read_capture
from weibo_pulse.files.cells import Block
from weibo_pulse.importing import FileRefused, FileSummary, Importer


def import_capture(importer: Importer, path: Path) -> FileSummary:
    """Browsers give every capture the same name, so a changed one is added unless the user says otherwise."""
    options = importer.options
    if options.continuous:
        raise FileRefused(
            f"{path}: A capture holds only what was scrolled to, so it is never without gaps.",
            "Import it without --continuous.",
        )
    options = replace(options, columns={}, thread_per_file=False, if_changed=options.if_changed or "add")
    summary = importer.read(path, options, _blocks)
    summary.columns.clear()  # they are those of `_blocks`, and say nothing of the file
    return summary


def _blocks(path: Path, summary: FileSummary) -> list[Block]:
    capture = read_capture(path)
    if capture.unusable_pages:
        summary.warnings.append(
            f"{capture.unusable_pages:,} pages of comments lack their content, or are refusals."
        )
    summary.note("could not be read, and were left out", capture.unusable_comments)
    rows = [
        {
            "comment_id": comment.id,
            "post_id": post_id,
            "parent_id": parent_id,
            "created_at": comment.created_at,
            "text": comment.text,
            "user_id": comment.author_id,
            "ip_region": comment.region,
            "region_source": comment.region_source,
            "likes": comment.likes,
            "curated": curated,
        }
        for _, post_id, parent_id, comment, curated in capture.comments
    ]
    return [
        Block(pa.Table.from_pylist(rows), np.array([found.entry for found in capture.comments]), typed=True)
    ]
