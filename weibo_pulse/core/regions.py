"""From the place labels that Weibo and other tools write to the 34 short region names."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from weibo_pulse.core import lexicons
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import fold

ABROAD = "海外"

_PREFIX = re.compile(r"\s*(?:来自|发布于|ip属地)?[\s:]*(?:中国)?\s*")
_SUFFIX = re.compile(r"(?:省|市|(?:壮族|回族|维吾尔)?自治区|特别行政区| province)$")


class Region(NamedTuple):
    name: str
    code: str
    english: str


@cache
def regions() -> dict[str, Region]:
    """The 34 province-level regions by short name, in the order of their administrative codes."""
    return {row[0]: Region(*row) for row in lexicons.rows("regions.tsv")}


@lru_cache(maxsize=4096)
def region_of(label: str | None) -> str | None:
    """`来自 广东`, `中国香港` or `江苏 南通` gives the region, a foreign country `海外`, all else None."""
    place = _PREFIX.sub("", fold(label or ""), count=1)
    for region in regions().values():
        if place.startswith((region.name, region.english.lower(), region.code)):
            return region.name
    return ABROAD if place.startswith(_places_abroad()) else None


def chosen_region(name: str | int) -> str:
    """The region that a user asks for. A city, or a list, is not taken for the region that it begins with."""
    place = _SUFFIX.sub("", _PREFIX.sub("", fold(str(name)), count=1).strip())
    if place in (ABROAD, "overseas"):
        return ABROAD
    for region in regions().values():
        if place in (region.name, region.english.lower(), region.code):
            return region.name
    raise PulseError(
        f"{name!r} is not a region.",
        f"Choose one of: {' '.join(regions())} {ABROAD}. For several, write `where` as region in ('湖北', '湖南').",
    )


@cache
def _places_abroad() -> tuple[str, ...]:
    return tuple(place for [place] in lexicons.rows("abroad.txt"))
