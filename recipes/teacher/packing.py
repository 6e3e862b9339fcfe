"""Texts packed into rows of one length, so that no time goes into padding."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

ROW = 96
"""Tokens in a row."""
LOOK_AHEAD = 500
"""A row's last gap takes the longest text that fits, from among so many of the next."""


@dataclass
class Batch:
    indices: list[int]  # of the texts, row by row
    rows: list[list[list[int]]]  # row × text × token


def batches(encoded: list[list[int]], rows_per_batch: int) -> Iterator[Batch]:
    """Pack the texts in about their order."""
    waiting: dict[int, list[int]] = defaultdict(list)  # by length, the next text last
    for index in reversed(range(len(encoded))):
        waiting[len(encoded[index])].append(index)
    batch = Batch([], [])
    while row := _next_row(waiting):
        batch.indices += row
        batch.rows.append([encoded[index] for index in row])
        if len(batch.rows) == rows_per_batch:
            yield batch
            batch = Batch([], [])
    if batch.rows:
        yield batch


def _next_row(waiting: dict[int, list[int]]) -> list[int]:
    row, room = [], ROW
    while next_of := {length: queue[-1] for length, queue in waiting.items() if queue}:
        length = min(next_of, key=next_of.__getitem__)
        if length > room:
            horizon = next_of[length] + LOOK_AHEAD
            fitting = [other for other in next_of if other <= room and next_of[other] < horizon]
            if not fitting:
                break
            length = max(fitting)
        row.append(waiting[length].pop())
        room -= length
    return row
