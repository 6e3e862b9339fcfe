"""The lexicon: words, grammar, patterns and weights, all read from rows of `entry, value, kind`."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import lexicons
from weibo_pulse.errors import PulseError
from weibo_pulse.text import fold

OPINIONS = ("adjective", "noun", "verb", "phrase")
"""Kinds of word that negators, degree words and the type of sentence act on."""
CUES = ("cue", "emoticon", "tears")
"""Kinds of word that count as they are, once in a comment."""
DEGREES = ("extreme", "high", "moderate", "slight")
MODIFIERS = ("negator", "negator after", *DEGREES, "degree after")
FRAMES = ("rhetorical", "challenge", "wish", "condition")
LINKS = ("concession", "adversative", "progressive")
ENDS = ("pause", "statement", "exclamation", "question")
ROLES = (
    *MODIFIERS,
    *("adverb", "copula", "target", "particle", "question particle", "parallel", "plain"),
    *FRAMES,
    *LINKS,
    *ENDS,
)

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
_BY_CASE = ("negation", *SENTENCES, *FRAMES)
WEIGHTS = (
    *_BY_CASE,
    *(f"{name} {case}" for name in _BY_CASE for case in (*POLARITIES, "negated")),
    *(f"{name} cue" for name in SENTENCES),
    *DEGREES,
    *LINKS,
    *(
        "degree after",
        "softened",
        "double negation",
        "before adversative",
        "moved",
        "weaker side",
        "pattern",
        "word in pattern",
    ),
    *("length", "threshold", "saturation"),
)

COLUMNS = ("entry", "value", "kind", "origin")
MAX_VALUE = 100
MAX_ENTRY_LENGTH = 40


@dataclass
class Lexicon:
    words: dict[str, tuple[float, str]] = field(default_factory=dict)
    """The value and kind of each word."""
    roles: dict[str, str] = field(default_factory=dict)
    patterns: dict[str, float] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)

    def digest(self) -> str:
        """A hash of the content, whatever the files' paths, order or line endings."""
        content = [sorted(part.items()) for part in (self.words, self.roles, self.patterns, self.weights)]
        return hashlib.sha256(ascii(content).encode()).hexdigest()

    def update(self, path: Path, rows: Iterable[tuple[int, Sequence[str]]]) -> None:
        """Add or override entries from numbered rows of a file."""
        for number, cells in rows:
            try:
                self.add(*cells[:3])
            except ValueError as error:
                raise PulseError(
                    f"{path}, line {number}: {error}.",
                    "Mend the line. It holds an entry, its value and optionally its kind, as in: 给力,1.5,adjective",
                ) from None

    def add(self, entry: str, value: str = "", kind: str = "") -> None:
        """Add one row. Without a kind, a word keeps the one it has, or else is a phrase."""
        if not 0 < len(entry) <= MAX_ENTRY_LENGTH + 20 * (kind == "pattern"):
            raise ValueError(f"an entry must have 1 to {MAX_ENTRY_LENGTH} characters")
        if kind in OPINIONS or kind in CUES:
            self.words[entry] = _number(value), kind
        elif not kind:
            self.words[entry] = _number(value), "emoticon" if entry[0] == "[" else "phrase"
        elif kind in ROLES:
            self.roles[entry] = kind
        elif kind == "pattern":
            self.patterns[_one_of(PATTERNS, entry, kind)] = _number(value)
        elif kind == "weight":
            self.weights[_one_of(WEIGHTS, entry, kind)] = _number(value)
        else:
            _one_of((*OPINIONS, *CUES, *ROLES, "pattern", "weight"), kind, "kind")


def load_lexicon(own: Path | None = None, profile: str = "default") -> Lexicon:
    """The shipped lexicon with one profile's patterns and weights, under a user's own file."""
    profiles = {path.stem: path for path in (lexicons.FOLDER / "profiles").glob("*.tsv")}
    if profile not in profiles:
        raise PulseError(f"There is no profile {profile!r}.", f"Choose from: {', '.join(sorted(profiles))}.")
    lexicon = Lexicon()
    for path in (lexicons.FOLDER / "words.tsv", lexicons.FOLDER / "grammar.tsv", profiles[profile], own):
        if path:
            lines = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1)
            rows = (
                (n, line.split("\t")) for n, line in lines if line and not line.startswith(("# ", "entry\t"))
            )
            lexicon.update(path, rows)
    return lexicon


def write_rows(path: Path, rows: Iterable[Sequence[object]], more_columns: Sequence[str] = ()) -> None:
    """Write rows of entry, value, kind and origin as a sorted lexicon file."""
    lines = sorted(
        "\t".join(f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in row) for row in rows
    )
    path.write_text("\n".join(["\t".join((*COLUMNS, *more_columns)), *lines, ""]), "utf-8", newline="\n")


def _number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not abs(number) <= MAX_VALUE:
        raise ValueError(f"the value {text[:20]!r} is not a number from -{MAX_VALUE} to {MAX_VALUE}")
    return number


def _one_of(names: Sequence[str], name: str, what: str) -> str:
    if name not in names:
        raise ValueError(f"{name[:60]!r} is not a known {what} ({'; '.join(names)})")
    return name
