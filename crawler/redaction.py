"""Responses with their personal details removed, for a bug report. Only what is known to be harmless stays."""

import json
import re
from typing import Any

from lxml import etree

from weibo_pulse.core import ids

REMOVED = "…"
_PLAIN_KEYS = re.compile(
    "ok|error_code|errno|created_at|trendsText|total_number|floor_number|max_id|is[A-Z][A-Za-z]*"
    "|like_counts?|(comments|reposts|attitudes)_count"
)
_ID_KEYS = re.compile("(root|m)?id(str)?")
_ATTRIBUTES = ("class", "id", "action-type", "node-type", "charset")
_PLAIN_TEXT = re.compile(
    r"[\d\s:.+~万亿年月日时第页-]{0,40}(转发|评论|赞|[秒分钟小时]+前|[今昨]天[\d\s:]*|刚刚|下一页)?[\d\s.万]{0,12}"
)
_PLAIN_PLACES = "ancestor-or-self::*[@class='from' or @class='card-act' or @class='ctips' or @class='m-page']"
_DEVICE_LABEL = "ancestor-or-self::a[parent::*[@class='from'] and preceding-sibling::a]"
"""The link after a post's date. An author can choose its text, and may put a phone number there."""
_MAX_DEPTH = 20


def redact(body: bytes) -> tuple[str, str]:
    """The body's structure, counts and dates, and the file ending that fits it."""
    try:
        return json.dumps(_json(json.loads(body)), ensure_ascii=False, indent=1), "json"
    except (ValueError, RecursionError):
        return _html(body), "html"


def _json(value: Any, key: str = "", in_user: bool = False, depth: int = 0) -> Any:
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        redacted = {}
        for number, (name, item) in enumerate(value.items()):
            safe_name = name if re.fullmatch("[A-Za-z_]+", name) else f"key_{number}"
            redacted[safe_name] = _json(item, name, in_user or name == "user", depth + 1)
        return redacted
    if isinstance(value, list) and depth < _MAX_DEPTH:
        return [_json(item, "", in_user, depth + 1) for item in value]
    if not in_user and isinstance(value, int | str) and _PLAIN_KEYS.fullmatch(key):
        return value
    if not in_user and _ID_KEYS.fullmatch(key) and re.fullmatch(ids.WEIBO_ID, str(value)):
        return type(value)(_time_only(value))
    return REMOVED if isinstance(value, str) else type(value)()  # the type's empty value, such as 0 or None


def _html(body: bytes) -> str:
    page = etree.fromstring(b"<html>" + body, etree.HTMLParser(encoding="utf-8", remove_comments=True))
    etree.strip_elements(page, "script", "style", etree.PI)
    for element in page.iter("*"):
        kept = {
            name: re.sub("[0-9]{5,}|[^ -~]+", "0", element.get(name))
            for name in _ATTRIBUTES
            if name in element.attrib
        }
        if re.fullmatch(ids.WEIBO_ID, element.get("mid", "")):
            kept["mid"] = str(_time_only(element.get("mid")))
        if "weibo.com/" in element.get("href", ""):
            kept["href"] = "//weibo.com/0"
        element.attrib.clear()
        element.attrib.update(kept)
        element.text = _text(element.text, element)
        element.tail = _text(element.tail, element.getparent())
    return etree.tostring(page, encoding="unicode", method="html")


def _text(text: str | None, within: etree._Element | None) -> str | None:
    words = " ".join((text or "").split())
    if not words or within is None:
        return text and "\n"
    in_plain_place = within.xpath(_PLAIN_PLACES) and not within.xpath(_DEVICE_LABEL)
    return words if in_plain_place and _PLAIN_TEXT.fullmatch(words) else REMOVED


def _time_only(weibo_id: int | str) -> int:
    """An id that keeps its second, and no longer leads to the post or comment."""
    return int(weibo_id) >> ids.SEQUENCE_BITS << ids.SEQUENCE_BITS
