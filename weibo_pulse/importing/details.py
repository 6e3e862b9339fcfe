"""The text, author, region and likes of rows, in the form in which they are stored."""

import re
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import mask
from weibo_pulse.core.masking import MASKED_NAME
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.core.regions import ABROAD, region_of
from weibo_pulse.core.text import readable
from weibo_pulse.core.text_arrays import UNTIDY, changed_where, mapped
from weibo_pulse.core.times import BEIJING
from weibo_pulse.core.values import read_count
from weibo_pulse.files.cells import as_text, is_given, null_unless
from weibo_pulse.files.names import plain
from weibo_pulse.importing.identifiers import Ids, labels
from weibo_pulse.importing.layout import Layout
from weibo_pulse.schema import COUNT, TEXT, TIME
from weibo_pulse.store.catalog import AuthorsBy

IP_LABELS_BEGAN = datetime(2022, 3, 1, tzinfo=BEIJING)

_PAGE_FURNITURE = re.compile(r"(?s)举报\s+赞\[\d+\]\s+回复.*$|(?:展开|收起)全文 ?[cd]?\s*$")
_SIGNED = r"^[^:：]{1,40}[:：]|的(?:微博|秒拍)视频"
_IP_PREFIX = r"(?:来自|发布于|(?i:ip)属地)"


def texts(raw: pa.Array, names: pa.Array) -> pa.Array:
    """Without what page scrapers leave in a text: buttons, and the author's own name."""
    named = is_given(names)
    if named.any() and (signed := named & mask(pc.match_substring_regex(raw, _SIGNED))).any():
        unsigned = map(_unsigned, raw.filter(signed).to_pylist(), names.filter(signed).to_pylist())
        raw = pc.replace_with_mask(raw, signed, pa.array(unsigned, TEXT))
    return changed_where(raw, f"{UNTIDY}|举报", lambda text: readable(_PAGE_FURNITURE.sub("", text)))


def author_keys(accounts: Ids, names: pa.Array, hasher: Hasher) -> tuple[pa.Array, AuthorsBy]:
    """Each from the account's id, else from the name; and which of the two most are from.

    Many people are 用***户, so a starred name is nobody.
    """
    has_account = is_given(accounts.texts) & (accounts.numbers == 0)  # no account has a post's id
    distinct = pc.dictionary_encode(null_unless(has_account, accounts.texts))
    keys = hasher.account_keys(distinct.dictionary.cast(pa.binary()).to_numpy(zero_copy_only=False))
    by_id = pa.array(keys, TEXT).take(distinct.indices)
    if has_account.all() or not is_given(names).any():
        return by_id, "account" if has_account.any() else None
    by_name = mapped(
        lambda name: None if "*" in name else hasher.author_key(None, name),
        pc.if_else(has_account, "", names),
    )
    return pc.coalesce(by_id, by_name), "account" if by_id.null_count <= by_name.null_count else "name"


def places(rows: pa.Table, layout: Layout, written: pa.Array) -> dict[str, pa.Array]:
    """Each row's region, and whether it is the IP label or the place on the author's profile."""
    appended = _appended_ip_labels(rows, layout)
    has_appended = appended.null_count < len(rows)
    role = "ip_region" if "ip_region" in layout.columns or has_appended else "profile_region"
    if role not in layout.columns and not has_appended:
        return {}
    cells = as_text(layout.cells(rows, role))
    is_ip = np.full(len(rows), role == "ip_region")
    if plain(layout.columns.get(role, "")) == "region":
        is_ip = mask(pc.greater_equal(written, pa.scalar(IP_LABELS_BEGAN, TIME)))
    is_ip |= mask(pc.match_substring_regex(cells, rf"^\s*{_IP_PREFIX}"))
    source = pc.if_else(is_ip, "ip", "profile")
    if "region_source" in layout.columns:
        stated = labels(layout.cells(rows, "region_source"))
        source = pc.if_else(pc.is_in(stated, pa.array(["ip", "profile"])), stated, source)
    region = pc.coalesce(appended, mapped(region_of, cells))
    source = pc.if_else(appended.is_valid(), "ip", source)
    return {"region": region, "region_source": pc.if_else(region.is_valid(), source, None)}


def likes_and_curation(rows: pa.Table, layout: Layout) -> dict[str, pa.Array]:
    """The columns `likes` and `curated`, where the file has them."""
    columns = {}
    if "likes" in layout.columns:
        columns["likes"] = mapped(read_count, as_text(layout.cells(rows, "likes")), COUNT)
    if "curated" in layout.columns:
        columns["curated"] = pc.equal(pc.ascii_lower(labels(layout.cells(rows, "curated"))), "true")
    return columns


def _appended_ip_labels(rows: pa.Table, layout: Layout) -> pa.Array:
    """The regions in cells such as `23-3-5 14:02 来自北京`."""
    regions = pa.nulls(len(rows), TEXT)
    names = [layout.columns[role] for role in ("origin", "time", "clock") if role in layout.columns]
    for cells in (rows[name] for name in names):
        if cells.type in (TEXT, pa.large_string()) and pc.string_is_ascii(as_text(cells)).false_count:
            suffixes = pc.struct_field(pc.extract_regex(as_text(cells), rf"{_IP_PREFIX}[\s:：]*(?P<p>.*)"), 0)
            regions = pc.coalesce(regions, mapped(_region_not_app, suffixes.fill_null("")))
    return regions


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
