"""The HTML of a search page, and Weibo's spellings of dates and counts."""

from datetime import datetime
from html import escape

from crawler.replay.stream import StreamPost
from weibo_pulse.core.dates import MONTHS
from weibo_pulse.core.ids import id_to_bid
from weibo_pulse.core.times import BEIJING

NO_RESULT = '<div class="card card-no-result"><p>抱歉，未找到相关结果。</p></div>'
_WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def search_page(content: str, page: int = 1, pages: int = 0) -> str:
    items = "".join(f'<li class="{"cur" * (n == page)}"><a>第{n}页</a></li>' for n in range(1, pages + 1))
    pager = f'<div class="m-page"><ul class="s-scroll">{items}</ul></div>' if pages > 1 else ""
    return (
        '<!DOCTYPE html><html><head><meta charset="utf-8"><title>微博搜索</title></head>'
        f'<body><div id="pl_feedlist_index">{content}{pager}</div></body></html>'
    )


def card(post: StreamPost, comments: int, now: int) -> str:
    author = f"//weibo.com/{escape(post.author)}"
    return (
        f'<div class="card-wrap" action-type="feed_list_item" mid="{post.id}"><div class="card">'
        f'<div class="card-feed"><div class="content"><div class="info"><a class="name" href="{author}">博主</a>'
        f'</div><div class="from"><a href="{author}/{id_to_bid(post.id)}"> {_shown(post.time, now)} </a></div>'
        f'<p class="txt" node-type="feed_list_content">{"<br>".join(escape(post.text).splitlines())}</p>'
        '</div></div><div class="card-act"><ul><li><a action-type="feed_list_forward"> 转发</a></li>'
        f'<li><a action-type="feed_list_comment"> {_count(comments)}</a></li><li><a action-type="feed_list_like">'
        '<span class="woo-like-count">赞</span></a></li></ul></div></div></div>'
    )


def stamp(seconds: int) -> str:
    time = datetime.fromtimestamp(seconds, BEIJING)
    return f"{_WEEKDAYS[time.weekday()]} {MONTHS[time.month - 1]} {time:%d %H:%M:%S %z %Y}"


def _count(comments: int) -> str:
    if not comments:
        return "评论"
    return str(comments) if comments < 10_000 else f"{comments // 1000 / 10}万"


def _shown(seconds: int, now: int) -> str:
    age = now - seconds
    if age < 10:
        return "刚刚"
    if age < 60:
        return f"{age}秒前"
    if age < 3600:
        return f"{age // 60}分钟前"
    time, today = datetime.fromtimestamp(seconds, BEIJING), datetime.fromtimestamp(now, BEIJING)
    if time.date() == today.date():
        return f"今天{time:%H:%M}"
    year = "" if time.year == today.year else f"{time.year}年"
    return f"{year}{time:%m}月{time:%d}日 {time:%H:%M}"
