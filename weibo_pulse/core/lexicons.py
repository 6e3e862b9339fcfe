"""The loader of the plain-text files in `lexicons/`."""

from pathlib import Path

FOLDER = Path(__file__).parents[2] / "lexicons"
"""Found by its path and never imported, so that a user's own `lexicons.py` does no harm."""


def rows(name: str) -> list[list[str]]:
    """The cells of one of the tab-separated files, without its header and `# ` comments."""
    lines = (FOLDER / name).read_text(encoding="utf-8-sig").splitlines()
    return [line.split("\t") for line in lines if line.strip() and not line.startswith("# ")][1:]


def keyword_groups(topic: str = "covid") -> dict[str, list[str]]:
    """A built-in topic's keywords by group. Other topics have none."""
    groups: dict[str, list[str]] = {}
    for group, keyword, _ in _keywords(topic):
        groups.setdefault(group, []).append(keyword)
    return groups


def search_keywords(topic: str = "covid") -> list[str]:
    """The few keywords that the crawler searches for: each costs a request per hour covered."""
    return [keyword for _, keyword, use in _keywords(topic) if use == "search"]


def _keywords(topic: str) -> list[list[str]]:
    return [row[1:4] for row in rows("keywords.tsv") if row[0] == topic]
