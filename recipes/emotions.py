"""What a label says about a text's emotion."""

import numpy as np
import pandas as pd

EMOTIONS = ["anger", "sadness", "fear", "neutral", "joy", "support"]
POLARITY = [-1, -1, -1, 0, 1, 1]


def allowed_emotions(table: pd.DataFrame) -> np.ndarray:
    """Text × emotion: true for a row's own emotion or, where it has none, for all of its polarity."""
    named = table["emotion"].to_numpy(object, na_value="")[:, None] == np.array(EMOTIONS)
    of_polarity = table["label"].to_numpy()[:, None] == np.array(POLARITY)
    return np.where(named.any(axis=1, keepdims=True), named, of_polarity)
