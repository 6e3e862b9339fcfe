"""The lexicon: words, grammar, patterns and weights, all made of rows of entry, value and kind."""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sentiment.rules.rows import Row, read_entries
from weibo_pulse.core import lexicons
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import fold
from weibo_pulse.core.values import read_number

OPINIONS = ("adjective", "noun", "verb", "phrase")
"""Kinds of word that negators, degree words and the type of sentence act on."""
CUES = ("cue", "emoticon", "tears")
"""Kinds of word that count as they are, once in a comment."""

END_IN_PAIR = "<end>"
"""A row of the kind `pair` names two entries. This second one stands for a space or the end of the text."""

THRESHOLD_FACTOR = "threshold factor"
"""The kind of a row that makes a word raise or lower the threshold of the text in which it stands."""
MAX_THRESHOLD_FACTOR = 4
"""A text's threshold is at most this many times as high, or as low, as the weight `threshold`."""

DEGREES = ("extreme", "high", "moderate", "slight")
MODIFIERS = ("negator", "negator after", *DEGREES, "degree after")
FRAMES = ("rhetorical", "challenge", "wish", "condition")
"""Words that govern the rest of their clause: 难道, 凭什么, 希望, 如果."""
LINKS = ("concession", "adversative", "progressive")
"""Conjunctions that open a clause: 虽然, 但是, 而且."""
ENDS = ("pause", "statement", "exclamation", "question")
"""Marks that close a clause."""
_OTHER_ROLES = ("adverb", "copula", "target", "particle", "question particle", "parallel", "plain")
ROLES = (*MODIFIERS, *FRAMES, *LINKS, *ENDS, *_OTHER_ROLES)

POLARITIES = ("commending", "derogatory")
SHAPES = (
    "target + negation + adverb + {} adjective",
    "target + negation + adverb + {} verb",
    "target + adverb + {} verb",
    "adverb + {} verb + target",
    "target + 是 + {} adjective",
    "target + {} adjective",
    "target + {} noun",
    "{} verb + target",
)
"""The patterns in the order in which they are tried. Each exists once for either polarity."""
PATTERNS = tuple(shape.format(polarity) for shape in SHAPES for polarity in POLARITIES)

SENTENCES = ("statement", "exclamation", "question", "yes-no question")
_BY_POLARITY = ("negation", *SENTENCES, *FRAMES)
"""Weights that may differ for a commending, a derogatory and a negated word."""
_SCALES = {"length": 1, "threshold": 100, "saturation": 100}
"""The weights that are not factors. Each lies between 0 and this greatest value."""
WEIGHTS = (
    *_BY_POLARITY,
    *(f"{name} {polarity}" for name in _BY_POLARITY for polarity in (*POLARITIES, "negated")),
    *(f"{name} cue" for name in SENTENCES),
    *(*DEGREES, "degree after", "softened", "double negation"),
    *(*LINKS, "before adversative", "moved", "weaker side"),
    *("pattern", "word in pattern", *_SCALES),
)

MAX_VALUE = 100
MAX_ENTRY_LENGTH = 60


@dataclass
class Lexicon:
    words: dict[str, tuple[float, str]] = field(default_factory=dict)
    """The value and kind of each word."""
    roles: dict[str, str] = field(default_factory=dict)
    pairs: dict[str, float] = field(default_factory=dict)
    threshold_factors: dict[str, float] = field(default_factory=dict)
    patterns: dict[str, float] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    added: frozenset[str] = frozenset()
    """The words that a user's file adds to the shipped ones."""

    def rows(self) -> Iterator[Row]:
        yield from ((entry, "", role) for entry, role in self.roles.items())
        yield from ((entry, value, kind) for entry, (value, kind) in self.words.items())
        yield from ((entry, value, "pair") for entry, value in self.pairs.items())
        yield from ((entry, value, THRESHOLD_FACTOR) for entry, value in self.threshold_factors.items())
        yield from ((entry, value, "pattern") for entry, value in self.patterns.items())
        yield from ((entry, value, "weight") for entry, value in self.weights.items())

    def digest(self) -> str:
        """A hash of the content, whatever the files' paths, order or line endings."""
        return hashlib.sha256("\n".join(sorted(map(repr, self.rows()))).encode()).hexdigest()

    def read(self, path: Path) -> None:
        """Add a file's entries, over those that are there."""
        first: dict[tuple[str, bool, bool], tuple[int, str, str]] = {}
        rows = sorted(read_entries(path), key=lambda row: row[3] not in ROLES)  # a role clears a word's value
        for number, written, value, kind in rows:
            entry = " ".join(fold(written).split())
            try:
                # A word may have one role, one threshold factor and one value.
                key = (entry, kind in ROLES, kind == THRESHOLD_FACTOR)
                earlier, *same = first.setdefault(key, (number, value, kind))
                if same != [value, kind]:
                    raise ValueError(f"{entry} already has another value or kind in line {earlier}")
                self.add(entry, value, kind)
            except ValueError as error:
                raise PulseError(
                    f"{path}, line {number}: {error}.",
                    "Mend the line. It holds an entry, its value and perhaps its kind: 给力,1.5,adjective",
                ) from None

    def add(self, entry: str, value: str, kind: str = "") -> None:
        """Add one row. Without a kind, an opinion word or emoticon keeps its own, and others are phrases."""
        if not 0 < len(entry) <= MAX_ENTRY_LENGTH:
            raise ValueError(f"an entry must have 1 to {MAX_ENTRY_LENGTH} characters")
        kind = kind or self._usual_kind(entry)
        if kind in OPINIONS or kind in CUES:
            self.words[entry] = _number(value), sys.intern(kind)
        elif kind in ROLES:
            if value:
                raise ValueError(f"a word of the kind {kind} takes no value; its factor is a weight")
            self.roles[entry] = sys.intern(kind)
            self.words.pop(entry, None)
        elif kind == "pair":
            if len(entry.split()) != 2:
                raise ValueError("a pair must be two entries with a space between them")
            self.pairs[entry] = _number(value)
        elif kind == THRESHOLD_FACTOR:
            self.threshold_factors[entry] = _number(value, 1 / MAX_THRESHOLD_FACTOR, MAX_THRESHOLD_FACTOR)
        elif kind == "pattern":
            self.patterns[_one_of(PATTERNS, entry, kind)] = _number(value)
        elif kind == "weight":
            limits = (0, _SCALES[entry]) if entry in _SCALES else ()
            self.weights[_one_of(WEIGHTS, entry, kind)] = _number(value, *limits)
        else:
            _one_of((*OPINIONS, *CUES, *ROLES, "pair", THRESHOLD_FACTOR, "pattern", "weight"), kind, "kind")

    def _usual_kind(self, entry: str) -> str:
        if entry in self.words and self.words[entry][1] != "cue":
            return self.words[entry][1]
        return "emoticon" if entry[0] == "[" else "phrase"


def load_lexicon(own: Path | None = None, profile: str = "default") -> Lexicon:
    """The shipped lexicon with one profile's patterns and weights, under a user's own file."""
    profiles = {path.stem for path in (lexicons.FOLDER / "profiles").glob("*.tsv")}
    if profile not in profiles:
        raise PulseError(f"There is no profile {profile!r}.", f"Choose from: {', '.join(sorted(profiles))}.")
    lexicon = Lexicon()
    for name in ("grammar.tsv", "words.tsv", "pairs.tsv", "thresholds.tsv", f"profiles/{profile}.tsv"):
        for entry, value, kind, *_ in lexicons.rows(name):
            lexicon.add(entry, value, kind)
    if own:
        shipped = set(lexicon.words)
        lexicon.read(own)
        lexicon.added = frozenset(lexicon.words.keys() - shipped)
    return lexicon


def _number(text: str, least: float = -MAX_VALUE, most: float = MAX_VALUE) -> float:
    number = read_number(text.replace(",", "."))
    if number is None or not least <= number <= most:
        raise ValueError(
            f"{text[:20]!r} is not a number from {least} to {most}" if text else "it has no value"
        )
    return number


def _one_of(names: Sequence[str], name: str, what: str) -> str:
    if name not in names:
        raise ValueError(f"{name[:MAX_ENTRY_LENGTH]!r} is no {what} (there are: {', '.join(names)})")
    return name
