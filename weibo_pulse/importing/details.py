"""The text, author, region and likes of rows, in the form in which they are stored."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import Values, mask
from weibo_pulse.core.masking import MASKED_NAME
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.core.regions import ABROAD, region_of
from weibo_pulse.core.text import MAY_NEED_TIDYING, readable
from weibo_pulse.core.times import BEIJING
from weibo_pulse.files import as_text
from weibo_pulse.files.names import plain
from weibo_pulse.importing.identifiers import labels, read_ids
from weibo_pulse.importing.layout import Layout
from weibo_pulse.schema import COUNT, TEXT, TIME

IP_LABELS_BEGAN = datetime(2022, 3, 1, tzinfo=BEIJING)

_PAGE_FURNITURE = r"(?s)举报[\s\xa0]+赞\[\d+\][\s\xa0]+回复.*$|(?:展开|收起)全文 ?[cd]?\s*$"
_UNTIDY = rf"{MAY_NEED_TIDYING}|^[\pZ\p{{Cc}}]|[\pZ\p{{Cc}}]$"
"""What `readable` may change."""
_SIGNED = r"^[^:：]{1,40}[:：]|的(?:微博|秒拍)视频"
_IP_PREFIX = r"(?:来自|发布于|(?i:ip)属地)"
_THOUSANDS = re.compile(r"(?<=\d)[.,'\s](?=\d{3}(?:[.,'\s]|$))")
_COUNT = re.compile(r"(?:点?赞)?\[? ?(\d{1,9}(?:\.\d+)?(?:e\+?0?\d)?)? ?([万亿wk]?)\+?\]?")


def mapped(function: Callable[[str], Any], texts: pa.Array, kind: pa.DataType = TEXT) -> pa.Array:
    """Apply a function once to each distinct text."""
    distinct = pc.dictionary_encode(texts)
    return pa.array(list(map(function, distinct.dictionary.to_numpy(zero_copy_only=False))), kind).take(
        distinct.indices
    )


def texts(raw: pa.Array, names: pa.Array) -> pa.Array:
    """Without what page scrapers leave in a text: buttons, and the author's own name."""
    raw = _changed(raw, "举报|全文", lambda some: pc.replace_substring_regex(some, _PAGE_FURNITURE, ""))
    named = mask(pc.not_equal(names, ""))
    if named.any() and (signed := named & mask(pc.match_substring_regex(raw, _SIGNED))).any():
        unsigned = map(_unsigned, raw.filter(signed).to_pylist(), names.filter(signed).to_pylist())
        raw = pc.replace_with_mask(raw, signed, pa.array(unsigned, TEXT))
    return _changed(raw, _UNTIDY, lambda some: mapped(readable, some))


def author_keys(accounts: Values, names: pa.Array, hasher: Hasher) -> pa.Array:
    found = read_ids(accounts)
    known = mask(pc.not_equal(found.texts, "")) & (found.numbers == 0)  # no account has a post's id
    by_id = mapped(hasher.author_key, pc.if_else(known, found.texts, ""))
    useless = known | mask(pc.match_substring(names, "*"))  # many people are 用***户
    by_name = mapped(lambda name: hasher.author_key(None, name), pc.if_else(useless, "", names))
    return pc.coalesce(by_id, by_name)


def places(rows: pa.Table, layout: Layout, written: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each row's region, and whether it is the IP label or the place on the author's profile."""
    region = by_ip = pa.nulls(len(rows), TEXT)
    for role in ("origin", "time", "clock"):
        if role in layout.columns and (cells := layout.cells(rows, role)).type in (TEXT, pa.large_string()):
            suffixes = pc.struct_field(pc.extract_regex(as_text(cells), rf"{_IP_PREFIX}[\s:：]*(?P<p>.*)"), 0)
            by_ip = pc.coalesce(by_ip, mapped(_region_not_app, suffixes.fill_null("")))
    role = "ip_region" if "ip_region" in layout.columns else "profile_region"
    is_ip = np.full(len(rows), role == "ip_region")
    if role in layout.columns:
        cells = as_text(layout.cells(rows, role))
        region = mapped(region_of, cells)
        if plain(layout.columns[role]) == "region":
            is_ip = mask(pc.greater_equal(written, pa.scalar(IP_LABELS_BEGAN, TIME)))
        is_ip |= mask(pc.match_substring_regex(cells, rf"^\s*{_IP_PREFIX}"))
    stated = labels(layout.cells(rows, "region_source"))
    source = pc.if_else(
        pc.is_in(stated, pa.array(["ip", "profile"])), stated, pc.if_else(is_ip, "ip", "profile")
    )
    if by_ip.null_count < len(rows) and role == "profile_region":
        region = by_ip
    source = pc.if_else(by_ip.is_valid(), "ip", source)
    region = pc.coalesce(by_ip, region)
    return region, pc.if_else(region.is_valid(), source, None)


def likes(cells: Values) -> pa.Array:
    return mapped(_count, as_text(cells), COUNT)


def _changed(texts: pa.Array, pattern: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Change only the texts that hold the pattern, which are few."""
    found = pc.match_substring_regex(texts, pattern)
    return pc.replace_with_mask(texts, found, change(texts.filter(found))) if found.true_count else texts


def _unsigned(text: str, name: str) -> str:
    if text.startswith(name) and (rest := text[len(name) :].lstrip()).startswith((":", "：")):
        text = rest[1:]
    return text.replace(f"{name}的微博视频", f"{MASKED_NAME} 的微博视频").replace(
        f"{name}的秒拍视频", f"{MASKED_NAME} 的秒拍视频"
    )


def _region_not_app(label: str) -> str | None:
    """`来自` also introduces apps, some of which start with the name of a place."""
    label = "".join(label.split()[:1])
    region = region_of(label)
    if region == ABROAD:
        return None if re.search("[a-zA-Z]|客户端|超话|[网版报]$", label) else region
    return region if region and label.endswith(region) else None


def _count(cell: str) -> int | None:
    """`1,700`, `1.2万`, and the bare button `赞`, which stands for 0."""
    found = _COUNT.fullmatch(cell := _THOUSANDS.sub("", cell.strip().lower()))
    if not found or not (found[1] or "赞" in cell):
        return None
    count = round(float(found[1] or 0) * {"": 1, "k": 1e3, "万": 1e4, "w": 1e4, "亿": 1e8}[found[2]])
    return count if count < 10**10 else None
