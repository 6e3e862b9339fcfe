"""The text, author, region and likes of rows, in the form in which they are stored."""

import re
from datetime import datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import Values, mask
from weibo_pulse.core.masking import MASKED_NAME
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.core.regions import ABROAD, region_of
from weibo_pulse.core.text import MAY_NEED_TIDYING, readable
from weibo_pulse.core.times import BEIJING
from weibo_pulse.core.values import read_count
from weibo_pulse.files.cells import as_text, changed_where, mapped
from weibo_pulse.files.names import plain
from weibo_pulse.importing.identifiers import labels, read_ids
from weibo_pulse.importing.layout import Layout
from weibo_pulse.schema import COUNT, TEXT, TIME

IP_LABELS_BEGAN = datetime(2022, 3, 1, tzinfo=BEIJING)

_PAGE_FURNITURE = re.compile(r"(?s)举报\s+赞\[\d+\]\s+回复.*$|(?:展开|收起)全文 ?[cd]?\s*$")
_UNTIDY = rf"{MAY_NEED_TIDYING}|^[\pZ\p{{Cc}}]|[\pZ\p{{Cc}}]$"
"""What `readable` may change."""
_SIGNED = r"^[^:：]{1,40}[:：]|的(?:微博|秒拍)视频"
_IP_PREFIX = r"(?:来自|发布于|(?i:ip)属地)"


def texts(raw: pa.Array, names: pa.Array) -> pa.Array:
    """Without what page scrapers leave in a text: buttons, and the author's own name."""
    raw = changed_where(raw, "举报|全文", partial(_PAGE_FURNITURE.sub, ""))
    named = mask(pc.not_equal(names, ""))
    if named.any() and (signed := named & mask(pc.match_substring_regex(raw, _SIGNED))).any():
        unsigned = map(_unsigned, raw.filter(signed).to_pylist(), names.filter(signed).to_pylist())
        raw = pc.replace_with_mask(raw, signed, pa.array(unsigned, TEXT))
    return changed_where(raw, _UNTIDY, readable)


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
    return mapped(read_count, as_text(cells), COUNT)


def _unsigned(text: str, name: str) -> str:
    if text.startswith(name) and (rest := text[len(name) :].lstrip()).startswith((":", "：")):
        text = rest[1:]
    for video in ("的微博视频", "的秒拍视频"):
        text = text.replace(name + video, f"{MASKED_NAME} {video}")
    return text


def _region_not_app(label: str) -> str | None:
    """`来自` also introduces apps, some of which start with the name of a place."""
    label = "".join(label.split()[:1])
    region = region_of(label)
    if region == ABROAD:
        return None if re.search("[a-zA-Z]|客户端|超话|[网版报]$", label) else region
    return region if region and label.endswith(region) else None
