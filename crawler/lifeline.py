"""How a child process learns that its parent wants it to end, or has died: the parent's file lock comes free.

A thread that waits on standard input would do the same, but on Windows it can deadlock the loading of
native modules, which look at that handle (numpy issue 24290).
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from weibo_pulse.core.privacy import home

STOP_SECONDS = 30


@contextmanager
def child(
    module: str, *arguments: str, env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `python -m module LIFELINE arguments` with pipes. After the block it is told to end, and then killed."""
    # Not in the system's temporary folder, which may be cleaned during a run of weeks.
    with tempfile.TemporaryDirectory(prefix="child-", dir=home(), ignore_cleanup_errors=True) as folder:
        lock = FileLock(Path(folder, "lifeline"))
        # With -P, a user's own folders cannot shadow our packages.
        command = [sys.executable, "-P", "-m", module, lock.lock_file, *arguments]
        with (
            lock,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as process,
        ):
            try:
                yield process
            finally:
                lock.release()
                try:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(STOP_SECONDS)
                finally:
                    process.kill()


def wait_for_parent(lifeline: str) -> None:
    """In the child: return once the parent has let go. A parent that was killed has left its folder to delete."""
    with FileLock(lifeline, poll_interval=0.1):
        pass
    with suppress(OSError):
        Path(lifeline).unlink(missing_ok=True)
        Path(lifeline).parent.rmdir()
