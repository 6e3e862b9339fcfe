"""`sample`: a random, blind sheet of comments to code."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.coding.codebook import Codebook, load_codebook
from weibo_pulse.coding.codes import RECORD
from weibo_pulse.coding.sheet import CODE, ID, MOST_ROWS, TEXT, WEIGHT, read_sheet, write_sheet
from weibo_pulse.core import arrays, times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import Moment
from weibo_pulse.files.names import column_called
from weibo_pulse.selection import GROUP, Mentions, Selected, Selection, StoredComments
from weibo_pulse.store import Store

SIZE = 300
MOST_CODERS = 20
LEAST_PER_STRATUM = 2

_DRAWN_COLUMNS = (ID, TEXT, WEIGHT)
"""Every other column of a sheet is its coders' work."""


def sample(
    topic: str | Sequence[str] | None = None,
    data: str | Path | None = None,
    *,
    size: int = SIZE,
    seed: int = 0,
    output: str | Path | None = None,
    by: str | None = None,
    top: int | None = None,
    coders: int = 1,
    codes: str | Path | None = None,
    codebook: str | Path | None = None,
    measure: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    where: str | None = None,
    mentions: Mentions | None = None,
    once_per_campaign: bool = False,
) -> pd.DataFrame:
    """Draw scored comments at random, as a sheet of `comment_id`, `text`, `weight` and an empty `code`.

    With the same seed, a larger sample holds all the rows of a smaller one.

    Args:
        output: a file to write the sheet to. In `.xlsx` it has a drop-down of the codes, and their guide.
        by, top: draw equally many from each value of a column, or from each of its `top` commonest.
        coders: how many columns of codes the sheet gets.
        codes: an earlier sheet, whose codes are copied to the rows that are drawn again.
        codebook, measure: take the drop-down's classes from this file, or from this measure of the topic.

    The other arguments are those of `load_comments`. The result's `attrs` give the number of `comments`
    that it stands for, its `strata`, how many comments were left out because their text is `erased`, and
    the rows whose codes were `carried_over`.
    """
    if not 1 <= size <= MOST_ROWS or not 1 <= coders <= MOST_CODERS:
        raise PulseError(
            f"A sheet takes 1 to {MOST_ROWS:,} rows and 1 to {MOST_CODERS} coders.", "Try --size 300."
        )
    store, selection = Store(data), Selection.of(where, mentions, None, once_per_campaign)
    chosen = [
        Selected(StoredComments.of(store, name), selection, *times.period(since, until), by, top)
        for name in store.chosen_topics(topic)
    ]
    book = _codebook(chosen[0].comments, codebook, measure)
    path = None if output is None else Path(output).expanduser()
    if path:
        store.refuse_as_output(path)
        _keep_coded_work(path)

    ids, strata, erased = _candidates(chosen)
    drawn, weights = draw(lots(ids, seed), strata, size)
    columns = {
        ID: ids.take(drawn).to_pylist(),
        TEXT: _texts(chosen, ids.take(drawn)),
        WEIGHT: list(map(repr, weights.tolist())),
    }
    code_columns = [CODE, *(f"{CODE}_{number}" for number in range(2, coders + 1))]
    columns |= {name: [""] * len(drawn) for name in code_columns}
    carried = {} if codes is None else _carried_over(codes, columns)
    columns |= carried
    if path:
        coder_columns = [name for name in columns if name.startswith(CODE) and not name.endswith(RECORD)]
        write_sheet(path, columns, coder_columns, book)
    sheet = pd.DataFrame(columns).assign(**{WEIGHT: weights})
    sheet = sheet.astype(dict.fromkeys(code_columns, object)).replace({"": None})
    sheet.attrs = {
        "comments": len(ids),
        "strata": int(strata.max()) + 1,
        "erased": erased,
        "carried_over": sum(any(row) for row in zip(*carried.values(), strict=True)),
    }
    return sheet


def draw(lots: np.ndarray, strata: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have the least `lots` in their stratum, in a random order, and their weights."""
    sizes = np.bincount(strata)
    if size < np.minimum(sizes, LEAST_PER_STRATUM).sum() and len(sizes) > 1:
        raise PulseError(
            f"{size:,} rows are too few for {len(sizes):,} strata.",
            "Raise --size, or keep the largest strata with --top.",
        )
    by_lot = np.argsort(lots, kind="stable")
    # The strata give a row each in turn, so that they give equally many until a small one is used up.
    in_turn = np.argsort(arrays.rank_in(strata[by_lot]), kind="stable")
    drawn = by_lot[in_turn[:size]]
    weights = (sizes / np.bincount(strata[drawn]))[strata[drawn]]
    shuffled = np.argsort(lots[drawn] * weights, kind="stable")  # evenly spread in every stratum
    return drawn[shuffled], weights[shuffled]


def lots(ids: pa.Array, seed: int) -> np.ndarray:
    """A random number from 0 to 1 for each comment, which depends on its id and the seed alone."""
    key = hashlib.sha256(f"sample {seed}".encode()).hexdigest()[:16]
    return pd.util.hash_array(ids.to_numpy(zero_copy_only=False), hash_key=key, categorize=False) / 2.0**64


def _candidates(chosen: list[Selected]) -> tuple[pa.Array, np.ndarray, int]:
    """The comments that can be drawn, the stratum of each, and how many more have a score but no text."""
    ids, strata, erased = [], [], 0
    numbers: dict[object, int] = {}
    for selected in chosen:
        values = selected.groups.to_pylist() if selected.by else [None]
        number_of = np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)
        for rows in selected.chosen([ID, TEXT, "score"]):
            rows = rows.filter(rows["score"].is_valid())
            erased += rows[TEXT].null_count
            rows = rows.filter(rows[TEXT].is_valid())
            ids += rows[ID].chunks
            strata.append(number_of[rows[GROUP].to_numpy()])
    every_id, stratum = pa.chunked_array(ids, pa.string()).combine_chunks(), np.concatenate(strata)
    if not len(every_id):
        raise PulseError(
            "No comment with a score and a text is selected.",
            "Widen the period or the selection. Texts that retention has erased cannot be coded.",
        )
    # A comment can be in several topics, or have several hashtags. It stands once, in its smallest stratum.
    smallest_first = np.lexsort([stratum, np.bincount(stratum)[stratum]])
    once = smallest_first[arrays.first_of(arrays.codes(every_id.take(smallest_first)))]
    return every_id.take(once), arrays.codes(stratum[once]), erased


def _texts(chosen: list[Selected], ids: pa.Array) -> list[str]:
    texts: dict[str, str] = {}
    for selected in chosen:
        for rows in selected.comments.parts([ID, TEXT], selected.since, selected.until):
            rows = rows.filter(pc.and_(pc.is_in(rows[ID], ids), rows[TEXT].is_valid()))
            texts.update(zip(rows[ID].to_pylist(), rows[TEXT].to_pylist(), strict=True))
    return [texts.get(id, "") for id in ids.to_pylist()]


def _codebook(comments: StoredComments, path: str | Path | None, measure: str | None) -> Codebook:
    if measure is None:
        return load_codebook(path)
    measures = comments.built.measures
    if path is not None or measure not in measures:
        raise PulseError(
            "--measure and --codebook both give the classes."
            if path is not None
            else f"The topic has no measure {measure[:40]!r}. It has: {', '.join(measures) or 'none'}.",
            "Give the name of a measure in the topic's settings, or a --codebook.",
        )
    return Codebook(f"What is the comment's {measure}?", dict.fromkeys(measures[measure].classes, ""))


def _keep_coded_work(path: Path) -> None:
    """Refuse to write over anything but a sheet that is still blank."""
    if not path.is_file() or not path.stat().st_size:
        return
    columns = read_sheet(path).columns
    has_entries = any(any(cells) for name, cells in columns.items() if name not in _DRAWN_COLUMNS)
    if ID not in columns or has_entries:
        raise PulseError(
            f"{path} already exists, and holds codes or other work.", "Choose another --output, or delete it."
        )


def _carried_over(path: str | Path, columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """What coders have added to an earlier sheet, for the rows in these columns."""
    earlier = read_sheet(path)
    row_of_id = {id: row for row, id in enumerate(earlier.ids())}
    # A spreadsheet may have rounded the ids. Coders see only the text, so its code holds for any comment.
    texts = earlier.cells(TEXT) if earlier.find(TEXT) else []
    row_of_text = {text.strip(): row for row, text in enumerate(texts)}
    rows = [
        row_of_id.get(id, row_of_text.get(text.strip()))
        for id, text in zip(columns[ID], columns[TEXT], strict=True)
    ]
    added = {column_called(name, columns) or name: cells for name, cells in earlier.columns.items()}
    return {
        name: ["" if row is None else cells[row] for row in rows]
        for name, cells in added.items()
        if name not in _DRAWN_COLUMNS
    }
