"""The polarities and emotions that a comment can be given, and what each covers."""

from typing import NamedTuple

POLARITIES = {"negative": -1, "neutral": 0, "positive": 1}
"""Each polarity's `label`."""


class Emotion(NamedTuple):
    name: str
    label: int
    """The polarity that it lies in."""
    covers: str


EMOTIONS = (
    Emotion("anger", -1, "anger, blame, complaint, contempt, mockery, sarcasm, or a demand for punishment"),
    Emotion("sadness", -1, "grief, mourning, pity, disappointment, regret or helplessness"),
    Emotion("fear", -1, "fear, worry, alarm, or a plea for help"),
    Emotion("neutral", 0, "a fact, a plain question or advice, a greeting, filler, or too little to tell"),
    Emotion("joy", 1, "happiness, amusement, relief, excitement or delight"),
    Emotion("support", 1, "encouragement, praise, thanks, tribute, love, hope or a blessing"),
)
"""In the order of the classifier's outputs."""

POLAR_EMOTIONS = ("joy", "support", "anger", "sadness", "fear")
"""Those with a probability and a share of their own, in the order of their columns."""
