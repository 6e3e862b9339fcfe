"""The page's numbers and sentences, in its language."""

import tomllib
from datetime import timedelta
from importlib.resources import files

from weibo_pulse.analysis.causes import Explanation, Period
from weibo_pulse.analysis.naming import Cause
from weibo_pulse.analysis.ranking import Ranked
from weibo_pulse.analysis.window import BINS_AN_HOUR
from weibo_pulse.core import times
from weibo_pulse.core.regions import ABROAD, regions
from weibo_pulse.report.topic import TopicReport
from weibo_pulse.schema.reasons import Reason
from weibo_pulse.selection import Selection

EVEN = 0.1
"""A mood closer to 0 is called even."""
NOTABLE_PART = 0.1
"""A hashtag names a change if its comments made so much of it."""
WORDS_NAMED = 3


def signed(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:+.2f}".replace("-", "−") if round(value, 2) else "0.00"


def percent(share: float) -> str:
    """Never 0% or 100% by rounding."""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def count(value: float | None) -> str:
    return "–" if value is None else f"{value:,.0f}"


def margin(value: float | None) -> str:
    """The ± of a mood, to follow it. It is never rounded to 0."""
    return "" if value is None else f" ± {max(value, 0.01):.2f}"


class Wording:
    def __init__(self, language: str) -> None:
        text = files(__package__).joinpath("assets", "words.toml").read_text(encoding="utf-8")
        self.words: dict[str, str] = {key: texts[language] for key, texts in tomllib.loads(text).items()}
        self.places = {
            name: region.english if language == "en" else name for name, region in regions().items()
        }
        self.places[ABROAD] = self("abroad")

    def __call__(self, key: str, *blanks: object) -> str:
        return self.words[key].format(*blanks)

    def lasting(self, duration: timedelta) -> str:
        minutes = duration.total_seconds() / 60
        if minutes >= 72 * 60:
            return self("days", f"{minutes / 60 / 24:.0f}")
        return self("hours", f"{minutes / 60:g}") if minutes >= 60 else self("minutes", f"{minutes:.0f}")

    def latest(self, topic: TopicReport) -> tuple[str, str]:
        """The mood now in a few words, and the rest of that sentence."""
        now = topic.latest
        if now is None or now.mood is None:
            return self("unscored"), ""
        lean = "even" if abs(now.mood) < EVEN else "positive" if now.mood > 0 else "negative"
        is_clear = lean == "even" or (now.margin is not None and abs(now.mood) > now.margin)
        verdict = self(f"is_{lean}" if is_clear else f"leans_{lean}")
        figure = signed(now.mood) + margin(now.margin)
        rest = self("latest_figure", figure, self.lasting(now.end - now.start), times.show(now.end))
        if now.emotions:
            emotion = max(now.emotions, key=lambda name: now.emotions[name])
            rest += self("latest_emotion", self(emotion).lower(), percent(now.emotions[emotion]))
        return self("now" if topic.reaches_the_end else "at_the_end", verdict), rest + self("stop")

    def cause(self, why: Explanation) -> tuple[str, str]:
        """What made a change, and the post or words that it is known by, which may be empty."""
        if why.cause in ("tone", "unknown"):
            return self._cause_in_words(why)
        # An earlier post may lead the list by losing its crowd, but a new post is one that gained.
        posts = [post for post in why.posts if why.cause == "attention" or self.has_grown(why, post)]
        if not posts:
            return self(f"{why.kind}_{why.cause}"), ""
        key = f"{why.kind}_{why.cause}" if self.has_grown(why, posts[0]) else "mood_attention_left"
        return self(key), self.post(posts[0])

    def _cause_in_words(self, why: Explanation) -> tuple[str, str]:
        """A change that no post made is known by a hashtag and the words that grew, or else by those that faded."""
        risen = [word.name for word in why.words if self.has_grown(why, word)]
        tags = [f"#{tag.name}#" for tag in why.hashtags[:1] if self._is_notable(why, tag)]
        if why.cause == "tone" and why.words and not risen and not tags:
            return self("mood_tone_faded"), " · ".join(word.name for word in why.words[:WORDS_NAMED])
        return self(f"{why.kind}_{why.cause}"), " ".join([*tags, " · ".join(risen[:WORDS_NAMED])]).strip()

    def gaps(self, point: Ranked) -> str:
        """For a surge whose stretches have missing bins, the time that its rates rest on. Else empty."""
        lengths = point.start - point.baseline_start, point.end - point.start
        known = [bins * times.BIN for bins in point.known_bins]
        if point.kind == "mood" or tuple(known) == lengths:
            return ""
        return self("rates_of_known_time", *map(self.lasting, known))

    def group(self, by: str, name: str) -> str:
        """A group's value. A region is named as on the map."""
        return self.places.get(name, name) if by.strip().lower() == "region" else name

    def post(self, post: Cause) -> str:
        parts = [*(f"#{tag}#" for tag in post.hashtags), " · ".join(post.keywords)]
        return " ".join(parts).strip() or self("post_id", post.name)

    def emotion(self, why: Explanation) -> str:
        if why.emotion is None:
            return ""
        shares = (percent(side.emotions[why.emotion]) for side in (why.before, why.after))
        return self("emotion_rose", self(why.emotion), *shares)

    def weight(self, why: Explanation, cause: Cause) -> str:
        """How a cause's comments changed, in a unit that does not depend on the stretches' lengths."""
        sides = (cause.n_before, why.before), (cause.n_after, why.after)
        if why.kind == "mood":
            return self("share_of_comments", *(percent(n / side.n) for n, side in sides))
        return self("an_hour", *(count(_in_a_bin(n, side) * BINS_AN_HOUR) for n, side in sides))

    def has_grown(self, why: Explanation, cause: Cause) -> bool:
        if why.kind == "heat":
            return cause.contribution > 0
        return cause.n_after / why.after.n > cause.n_before / why.before.n

    def _is_notable(self, why: Explanation, cause: Cause) -> bool:
        return self.has_grown(why, cause) and abs(cause.contribution) >= NOTABLE_PART * abs(why.change)

    def selection(self, selection: Selection) -> str:
        clauses = []
        if selection.mentions:
            clauses.append(self("that_mention", self("or").join(selection.mentions)))
        if selection.where:
            clauses.append(self("where", " ".join(selection.where.split())))
        if selection.once_per_campaign:
            clauses.append(self("once_per_campaign"))
        return self("comma").join(clauses)

    def reason(self, reason: Reason | None) -> str:
        """A crawl's reason for a gap."""
        return self.words.get(f"reason_{reason.name.lower()}" if reason else "", self("reason_other"))


def _in_a_bin(n: int, side: Period) -> float:
    """A count of a period's comments as a rate. The period's value is the rate of them all."""
    return n * side.value / max(side.n, 1)
