"""The sums that an analysis of variance needs, over a window that moves from period to period.

A cell counts from the period in which it `enters` the window until the one in which it `leaves`. So each
cell is two events, and every figure is a running sum of what the events change.
"""

from typing import NamedTuple, Self

import numpy as np

_UNIT = 2**20
"""Running sums are kept as whole numbers of this fraction, so that no result depends on where they began."""


class Cells(NamedTuple):
    """The scores of one thread in one period and group. Several cells may share all three."""

    group: np.ndarray
    thread: np.ndarray
    enters: np.ndarray
    leaves: np.ndarray
    n: np.ndarray
    sums: np.ndarray
    """A row for each scorer, like `squares`."""
    squares: np.ndarray


class Places(NamedTuple):
    """Pairs of a group and a period."""

    group: np.ndarray
    period: np.ndarray


class Moments(NamedTuple):
    """What an analysis of variance needs of a set of comments."""

    n: np.ndarray
    threads: np.ndarray
    concentration: np.ndarray
    """The sum of the threads' squared shares."""
    total: np.ndarray
    """The sum of squared deviations from the mean."""
    within: np.ndarray
    """The sum of squared deviations from each thread's mean."""

    @classmethod
    def of(
        cls,
        n: np.ndarray,
        threads: np.ndarray,
        squared_sizes: np.ndarray,
        sums: np.ndarray,
        squares: np.ndarray,
        explained: np.ndarray,
    ) -> Self:
        """`squared_sizes` adds up each thread's n², and `explained` each thread's sum² ÷ n."""
        divisor = np.maximum(n, 1)
        total, within = np.maximum(squares - sums**2 / divisor, 0), np.maximum(squares - explained, 0)
        return cls(n, threads, squared_sizes / divisor**2, total, within)


class Pooled(NamedTuple):
    """An analysis of variance. That of several periods is the sum of theirs."""

    within: np.ndarray
    between: np.ndarray
    """The sums of squares within threads, and between them."""
    within_freedom: np.ndarray
    between_freedom: np.ndarray
    between_weight: np.ndarray
    """How many times the between-thread variance is expected in `between`."""
    further_threads: np.ndarray
    """How many threads of equal size would tell as much, less one."""

    @classmethod
    def of(cls, comments: Moments) -> Self:
        concentration = np.where(comments.n > 0, comments.concentration, 1)
        return cls(
            within=comments.within,
            between=comments.total - comments.within,
            within_freedom=comments.n - comments.threads,
            between_freedom=np.maximum(comments.threads - 1, 0),
            between_weight=comments.n * (1 - concentration),
            further_threads=1 / concentration - 1,
        )


def moments(cells: Cells, at: Places) -> Moments:
    """The moments of the window at each of these places."""
    group, period = np.tile(cells.group, 2), np.concatenate([cells.enters, cells.leaves])
    order = np.lexsort((period, np.tile(cells.thread, 2), group))
    sign = np.repeat([1, -1], len(cells.n))[order]
    cell = order % max(len(cells.n), 1)
    running = _Running(Places(group[order], period[order]), at)

    # The state of the event's own thread. It is back at zero where the next thread's events begin.
    added_n, added_sums = sign * cells.n[cell], sign * _whole(cells.sums)[:, cell]
    thread_n, thread_sums = added_n.cumsum(), added_sums.cumsum(axis=1) / _UNIT
    return Moments.of(
        n=running.of_changes(added_n),
        threads=running.of_states(thread_n > 0),
        squared_sizes=running.of_states(thread_n**2),
        sums=running.of_changes(added_sums) / _UNIT,
        squares=running.of_changes(sign * _whole(cells.squares)[:, cell]) / _UNIT,
        explained=running.of_states(_whole(thread_sums**2 / np.maximum(thread_n, 1))) / _UNIT,
    )


def pooled_by_period(cells: Cells, period: np.ndarray, at: Places) -> Pooled:
    """The sum of the analyses of the window's periods, each taken alone. `period` is each cell's own."""
    stride = cells.leaves.max(initial=0) + 1
    alone = cells._replace(group=cells.group * stride + period)
    changes = np.unique([alone.group * stride + alone.enters, alone.group * stride + alone.leaves])
    changed = Places(*np.divmod(changes, stride))
    running = _Running(Places(changed.group // stride, changed.period), at)
    return Pooled(*(running.of_states(_whole(sums)) / _UNIT for sums in Pooled.of(moments(alone, changed))))


class _Running:
    """Sums over all events up to each place of `at`. A group's events add up to nothing."""

    def __init__(self, events: Places, at: Places) -> None:
        stride = max(events.period.max(initial=0), at.period.max(initial=0)) + 1
        position = events.group * stride + events.period
        self._in_time = np.argsort(position, kind="stable")
        self._reached = np.searchsorted(position[self._in_time], at.group * stride + at.period, "right") - 1

    def of_changes(self, changes: np.ndarray) -> np.ndarray:
        return changes[..., self._in_time].cumsum(axis=-1)[..., self._reached]

    def of_states(self, states: np.ndarray) -> np.ndarray:
        """Where each event gives the new state of one thing, the sum of all things' latest states.

        A thing's events follow one another, and its last state is zero.
        """
        return self.of_changes(np.diff(states.astype(np.int64), prepend=0))


def _whole(values: np.ndarray) -> np.ndarray:
    return np.round(values * _UNIT).astype(np.int64)
