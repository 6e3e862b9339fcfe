"""The two scorers: phrase patterns and a classifier. Importing this package loads neither."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def score(
    texts: str | Iterable[str | None],
    model: str | Path | None = None,
    lexicon: str | Path | None = None,
    exclude: Sequence[str] = (),
    profile: str = "default",
) -> "pd.DataFrame":
    """Both scores of each text: `score`, `label`, `emotion`, `p_*`, `rule_score` and `skipped`.

    A skipped text has no scores. A pandas Series keeps its index, so the result joins to its table.
    `model` is a folder from `weibo-pulse train`, `lexicon` a file of your own words, and texts
    that hold a word of `exclude` are skipped. If `model` is a measure, its class and probabilities are added.
    """
    import pandas as pd
    import pyarrow as pa

    from sentiment.measure import scorer_with_measures

    if isinstance(texts, pd.DataFrame):
        raise TypeError('Pass one column of texts, such as frame["text"], and not the whole table.')
    if isinstance(texts, str):
        texts = [texts]
    column = texts if isinstance(texts, pd.Series) else pd.Series(list(texts), dtype=object)
    scorer = scorer_with_measures(
        [Path(model)] if model else [], Path(lexicon) if lexicon else None, exclude, profile
    )
    table = scorer.score(
        [None if missing else str(text) for text, missing in zip(column.tolist(), column.isna(), strict=True)]
    )
    scores = table.to_pandas(types_mapper={pa.int8(): pd.Int8Dtype()}.get).set_axis(column.index)
    scores.attrs["scorer_version"] = scorer.version
    return scores
