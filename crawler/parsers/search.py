"""Posts from the HTML of `s.weibo.com`, in today's layout and that of 2020."""

from collections.abc import Iterator

from lxml import etree
from parsel import css2xpath

from crawler.failures import BlankPage, wall
from crawler.parsers.records import ListedPost, Listing
from crawler.parsers.values import plausible, read_id, read_shown, read_text
from weibo_pulse.core.ids import id_seconds
from weibo_pulse.core.values import read_count


def _css(selector: str) -> etree.XPath:
    return etree.XPath(css2xpath(selector))


_NO_RESULT = _css("div.card-no-result")
_CARDS = _css('#pl_feedlist_index div.card-wrap[action-type="feed_list_item"][mid]')
_PAGES = _css("ul.s-scroll > li")
_NEXT = _css("a.next")
# A repost's card embeds its original, so each selector is tied to the outer card.
_FULL_TEXT = _css('.card-feed > .content > p[node-type="feed_list_content_full"]')
_TEXT = _css('.card-feed > .content > p[node-type="feed_list_content"]')
_DATE = _css('.card-feed > .content > .from > a[href*="weibo.com/"]')
_COMMENTS = _css('.card > .card-act a[action-type="feed_list_comment"]')
_FOLD_LINKS = ("fl_unfold", "fl_fold")
_DATE_TOLERANCE = 3700
"""In seconds. A date such as 3小时前 is rounded to the hour."""
_WALLS = {"Sina Visitor System": "visitor", "passport.weibo.com/visitor": "visitor", "geetest": "captcha"}


def parse_search(body: bytes, now: int) -> Listing:
    page = etree.fromstring(b"<html>" + body, etree.HTMLParser(encoding="utf-8", remove_comments=True))
    if _NO_RESULT(page):  # such a page also recommends unrelated posts
        return Listing([])
    cards = [card for card in _CARDS(page) if card.get("mid").isdigit()]
    if not cards:
        title = page.findtext(".//title") or ""
        for mark, target in _WALLS.items():
            if mark.encode() in body and "搜索" not in title:
                raise wall(target)
        if "验证" in title:
            raise wall("captcha")
        raise BlankPage("a blank search page")
    posts: list[ListedPost] = []
    warnings: set[str] = set()
    for card in cards:
        try:
            posts.append(_card(card, now, warnings))
        except ValueError as error:
            warnings.add(f"a post had {error}")
    pages, refused = len(_PAGES(page)), len(cards) - len(posts)
    if not pages and _NEXT(page):
        warnings.add("the list of further pages was not found")
        refused += 1
    return Listing(posts, pages or 1, refused, frozenset(warnings))


def _card(card: etree._Element, now: int, warnings: set[str]) -> ListedPost:
    post_id = read_id(card.get("mid"))
    created_at = plausible(id_seconds(post_id))
    try:
        if abs(read_shown(_words(_DATE(card)), now) - created_at) > _DATE_TOLERANCE:
            warnings.add("a post's date differs from the time in its id")
    except ValueError:
        warnings.add("a post's date has an unknown spelling")
    button = _words(_COMMENTS(card)).strip()
    comments = 0 if button == "评论" else read_count(button)  # the bare word means none
    if comments is None:
        warnings.add("a post's count of comments was not found")
    if not (text := _FULL_TEXT(card) or _TEXT(card)):
        warnings.add("a post's text was not found")
    return ListedPost(post_id, created_at, read_text(_words(text).strip()), comments)


def _words(elements: list[etree._Element]) -> str:
    return "".join(_pieces(elements[0])) if elements else ""


def _pieces(element: etree._Element) -> Iterator[str]:
    """The text that a reader sees, with emoticons as `[泪]`, and without icons and fold links."""
    if element.tag == "br":
        yield "\n"
    elif element.tag == "img":
        yield alt if (alt := element.get("alt", "")).startswith("[") else ""
    elif "wbicon" not in element.get("class", "") and element.get("action-type") not in _FOLD_LINKS:
        yield element.text or ""
        for child in element.iterchildren("*"):
            yield from _pieces(child)
            yield child.tail or ""
