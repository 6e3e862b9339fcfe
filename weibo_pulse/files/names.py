"""What columns are called, in Chinese and English: the one table of aliases."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any, Literal

from weibo_pulse.core.text import fold

Whose = Literal["comment", "any", "post"]

MAX_NAME = 200
UNNAMED = "column "
"""With its number, the name of a column that has none."""

_COMMENT = "(?:一级|主|用户|网友|微博)?(?:评论|留言)的?|comment(?:s|ed)?|review"
_COMMENTER = "评论(?:者|人|用户|作者)的?|commenter|comment(?:user|author)"
_POST = "微博|博文|帖子|发帖|发博|post(?:ed)?|weibo|wb|tweet|note|m?blog|status"
_POSTER = "博主|微博(?:作者|用户)|poster|blogger|post(?:user|author)"
_PERSON = "用户|作者|发布者|发布人|user(?:info)?|author|creator"
_TEXT = "内容|正文|文本|文字|文本内容|正文内容|全文|text|txt|contents?|cont|body"
_TIME = (
    "(?:发布|发表|创建|完整)?(?:时间|日期|日期时间|时间戳)|(?:full)?(?:created?|creation|publish(?:ed)?|pub|release)?"
    "(?:at|date|time|datetime|timestamp)|created|published"
)
_ID = "id|编号|标识[号符]"
_NAME = "昵称|名|名称|名字|姓名|用户名|(?:nick|screen|user)?name|nick"
_HOME = "主页(?:url|链接|地址)?|的?微博主页|(?:profile|home|homepage)(?:url|link)?"
_IP = "ip(?:属地|归属地|地址|所在地|位置|定位|location|region|label|address)?|属地|归属地"
_PLACE = "所在地|所在地区|地区|地域|省份|定位|地址|location|province|region"
_LIKES = "(?:点|获|被)?赞(?:数|量|数量)?|(?:liked?|likes|attitudes?|(?:up)?votes)(?:counts?|num)?"

ALIASES: dict[str, list[tuple[Whose, str]]] = {
    "text": [
        ("comment", f"(?:{_COMMENT})(?:{_TEXT})"),
        ("comment", f"{_COMMENT}|(?:回复|二级评论|子评论)内容|(?:{_COMMENT})(?:信息|详情|info)"),
        ("any", "textraw|展示内容"),
        ("any", f"{_TEXT}|发[布表]内容"),
        ("post", f"(?:{_POST})(?:{_TEXT}|中文内容)"),
        ("post", "微博|博文|帖子|post|weibo|tweet"),
        ("any", "原生内容|句子|sentence|message|(?:raw|full|clean|cleaned)(?:text|content)"),
    ],
    "label": [
        (
            "any",
            "(?:人工|手工|手动)(?:标注|标签|编码|判断)(?:结果)?|(?:human|manual|gold|true)(?:label|code)",
        ),
        ("any", "labels?|(?:情感|情绪)?(?:标签|标注)"),
        ("any", "sentiment(?:label)?|polarity|emotion|(?:情感|情绪)(?:倾向|极性|类别|分类)?|极性|倾向"),
        ("any", "code|stance|编码|立场"),
        ("any", "class|category|target|y|类别|分类"),
    ],
    "time": [
        ("comment", f"(?:{_COMMENT}|回复)(?:{_TIME})"),
        ("any", "(?:发布|发表|publish(?:ed)?|pub)(?:时间|日期|at|date|time|datetime|timestamp)"),
        ("any", _TIME),
        ("post", f"(?:{_POST})(?:{_TIME})"),
        ("any", "wbfrom"),
    ],
    "id": [
        ("comment", f"(?:{_COMMENT})(?:{_ID}|mid)|cid"),
        ("any", "idstr|id|mid|编号"),
        ("post", f"(?:parent|所属)?(?:{_POST})(?:{_ID}|mid|bid)|f?mid|bid|wid|threadid"),
        ("post", f"(?:{_POST})?(?:url|link|链接|网址|独立网址|详情链接)"),
    ],
    "parent": [
        (
            "any",
            "(?:parent|root)(?:comment)?id|replycommentid|(?:父级?|根|上级|主)评论(?:id|编号|标识[号符])|(?:父级?|上级)评论",
        )
    ],
    "author_id": [
        ("comment", f"(?:{_COMMENTER})u?id|commentuid"),
        ("any", f"(?:{_PERSON})(?:{_ID}|uid|idstr|hash|key)|uid"),
        ("post", f"(?:{_POSTER})u?id"),
    ],
    "author": [
        ("comment", f"(?:{_COMMENTER})(?:{_NAME})?"),
        ("comment", f"(?:{_COMMENT})(?:{_NAME})"),
        ("any", f"(?:{_PERSON}|个人)(?:{_NAME})?|昵称|auth|(?:nick|screen)?name"),
        ("post", f"(?:{_POSTER})(?:{_NAME})?"),
        ("comment", f"(?:{_COMMENTER})(?:{_HOME})"),
        ("any", f"(?:{_PERSON})?(?:{_HOME})"),
    ],
    "ip_region": [
        ("comment", f"(?:{_COMMENTER}|{_COMMENT})(?:{_IP})"),
        ("any", f"(?:{_PERSON}|发布)?(?:{_IP})|region(?:name)?|发布于"),
        ("post", f"(?:{_POSTER}|{_POST})(?:{_IP})"),
    ],
    "profile_region": [
        ("comment", f"(?:{_COMMENTER}|{_COMMENT})(?:{_PLACE})"),
        ("any", f"(?:{_PERSON})(?:{_PLACE})|所在地|地区|地域|省份|province"),
        ("post", f"(?:{_POSTER})(?:{_PLACE})"),
    ],
    "origin": [("any", f"(?:{_COMMENT})?(?:source|来源)|来自")],
    "region_source": [("any", "regionsource")],
    "likes": [
        ("comment", f"(?:{_COMMENTER}|{_COMMENT})(?:{_LIKES})"),
        ("any", _LIKES),
        ("post", f"(?:{_POST})(?:{_LIKES})"),
    ],
    "title": [("post", f"(?:{_POST})?(?:标题|title)")],
    "curated": [("any", "curated")],
    "kind": [("any", "kind")],
    "reposts": [
        ("post", f"(?:{_POST})?(?:转发(?:数|量|数量)?|(?:reposts?|forwards?|shared?)(?:count|num)?)")
    ],
}
"""For each role, patterns for names as `plain` gives them, the best first, and whose value they name."""

_MAY_BE_AN_ALIAS = re.compile(r"\s*[^\d，。！？\[]{1,40}\s*")
_ANY_ALIAS = re.compile("|".join(pattern for tiers in ALIASES.values() for _, pattern in tiers))


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name without letter case, width, traditional characters, spaces and punctuation between its words."""
    return re.sub(r"""[\s_\-.:*"']""", "", fold(name))


def known_names(cells: Iterable[Any], given: Iterable[str | None] = ()) -> int:
    """How much a row looks like a header. A name that the user gave outweighs aliases."""
    wanted = {plain(name) for name in given if name}
    texts = [cell for cell in cells if isinstance(cell, str) and len(cell) < MAX_NAME]
    names = {plain(text) for text in texts if wanted or _MAY_BE_AN_ALIAS.fullmatch(text)}
    return sum(bool(_ANY_ALIAS.fullmatch(name)) for name in names) + 100 * len(names & wanted)


@lru_cache(maxsize=1024)
def aliases_in(names: tuple[str, ...], role: str) -> list[tuple[Whose, list[str]]]:
    """The names that can play the role, in groups of equally good ones, the best first."""
    groups = [
        (whose, [name for name in names if re.fullmatch(pattern, plain(name))])
        for whose, pattern in ALIASES[role]
    ]
    return [(whose, found) for whose, found in groups if found]


def named(names: Iterable[str], role: str, *whose: str) -> list[str]:
    """The names that can play the role for one of these owners, or else for any, the best first."""
    groups = aliases_in(tuple(names), role)
    return [name for owner, found in groups if not whose or owner in whose for name in found]


def has_header(names: Iterable[str]) -> bool:
    return not all(name.startswith(UNNAMED) for name in names)


def column_called(wanted: str, names: Collection[str]) -> str | None:
    """The column that a user means by a name, whatever its letter case and spaces."""
    return wanted if wanted in names else next((name for name in names if plain(name) == plain(wanted)), None)
