"""Run a module, and strike just before one of its writes: `saboteur.py FAULT NUMBER MODULE ARGUMENT...`.

Most of a command's time is start-up, so a fault timed by the clock alone would seldom fall between two renames.
"""

import atexit
import errno
import os
import runpy
import signal
import sys
from pathlib import Path


def main() -> None:
    _, fault, number, *sys.argv = sys.argv
    store, writes = str(Path("data").absolute()), 0

    def watch(event: str, arguments: tuple) -> None:
        nonlocal writes
        creates = event == "open" and str(arguments[1]).startswith(("w", "a"))
        if (creates or event in ("os.rename", "os.remove")) and str(arguments[0]).startswith(store):
            writes += 1
            if fault == "full disk" and creates and writes > int(number):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), arguments[0])
            if fault == "kill" and writes > int(number):
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            if fault == "ctrl-c" and writes == int(number) + 1:
                signal.raise_signal(signal.SIGINT)

    if fault == "count":
        atexit.register(lambda: Path("writes.txt").write_text(str(writes), encoding="utf-8"))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    sys.addaudithook(watch)
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
