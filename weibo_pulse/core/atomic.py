"""Writing files so that neither a crash nor a reader ever meets half of one."""

import glob
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from weibo_pulse.core.errors import PulseError

BUSY_SECONDS = 10.0
"""How long to wait for a reader on Windows, where an open file cannot be replaced."""
_TEMPORARY = ".{prefix}{uuid}.tmp"
_KEPT_OF_A_NAME = 40  # characters, so that the temporary name is never too long


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` when the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = unused_name(path.parent, prefix=path.name[:_KEPT_OF_A_NAME])
    try:
        with synced(temporary, private) as file:
            yield file
        move(temporary, path)
        sync_folder(path.parent)
    finally:
        temporary.unlink(missing_ok=True)


def remove_leftovers(path: Path) -> None:
    """Delete what a killed process left of `replacing` this file. No other may be writing it now."""
    pattern = _TEMPORARY.format(prefix=glob.escape(path.name[:_KEPT_OF_A_NAME]), uuid="?" * 32)
    for leftover in path.parent.glob(pattern):
        leftover.unlink(missing_ok=True)


def write_text(path: Path, content: str, private: bool = False) -> None:
    with replacing(path, private) as file:
        file.write(content.encode("utf-8"))


@contextmanager
def synced(path: Path, private: bool = False) -> Iterator[BinaryIO]:
    """A new file that is on the disk when the block ends. Only its owner can read a `private` one."""
    with open(path, "wb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def unused_name(folder: Path, prefix: str = "") -> Path:
    """A name that pandas, DuckDB and Polars all pass over."""
    return folder / _TEMPORARY.format(prefix=prefix, uuid=uuid.uuid4().hex)


def move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            source.replace(target)
            return
        except PermissionError:
            if time.monotonic() > deadline:
                raise PulseError(
                    f"Cannot replace {target}: another program holds it open, or it is read-only.",
                    "Close that program, and run the command again. Nothing is lost.",
                ) from None
            time.sleep(0.05)


def sync_folder(folder: Path) -> None:
    with suppress(PermissionError):  # Windows cannot open a folder, and journals renames itself
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
