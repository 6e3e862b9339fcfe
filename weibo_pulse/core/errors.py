"""The error that users see."""

from collections.abc import Sequence
from typing import Self


class PulseError(Exception):
    """A failure that the user can act on: what went wrong, and what to do next."""

    def __init__(self, cause: str, next_step: str) -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause} {self.next_step}"

    @classmethod
    def joined(cls, errors: Sequence["PulseError"]) -> Self:
        """Several failures as one, with each cause and next step said once."""
        causes = dict.fromkeys(error.cause for error in errors)
        steps = dict.fromkeys(error.next_step for error in errors)
        return cls(" ".join(causes), " ".join(steps))


def missing_extra(feature: str, extra: str) -> PulseError:
    """The error for a feature whose optional dependencies are not installed."""
    return PulseError(
        f"{feature} needs the `{extra}` extra, which is not installed.",
        f'In the weibo-pulse checkout, run: pip install ".[{extra}]"',
    )
