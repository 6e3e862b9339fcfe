"""From the place labels that Weibo and other tools write to the 34 short region names."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from weibo_pulse.core import lexicons
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import fold

ABROAD = "海外"

_PREFIX = re.compile(r"\s*(?:来自|发布于|ip属地)?[\s:]*(?:中国)?\s*")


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


def chosen_region(name: str) -> str:
    """The region that a user asks for."""
    region = region_of(name)
    if region is None or (region == ABROAD and name.strip().lower() not in (ABROAD, "overseas")):
        raise PulseError(f"{name!r} is not a region.", f"Choose from: {' '.join(regions())} {ABROAD}.")
    return region


@cache
def _places_abroad() -> tuple[str, ...]:
    return tuple(place for [place] in lexicons.rows("abroad.txt"))
