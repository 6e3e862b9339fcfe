"""Progress bars for long work, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 1.0
LOG_EVERY_SECONDS = 10.0


@contextmanager
def progress(
    description: str, total: float | None = None, detail: Callable[[], str] | None = None
) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. Quick work shows nothing; a pipe or log gets a line now and then.

    What `detail` returns is shown beside the description.
    """
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True)
    task = bar.add_task(escape(description), total=total)
    due = time.monotonic() + QUIET_SECONDS

    def advance(amount: float) -> None:
        nonlocal due
        shown = f"{description} ({detail()})" if detail else description
        bar.update(task, advance=amount, description=escape(shown) if detail else None)
        if time.monotonic() < due:
            return
        due = time.monotonic() + LOG_EVERY_SECONDS
        if console.is_terminal:
            bar.start()
        else:
            of_total = "" if total is None else f" of {total:,.0f}"
            print(f"{shown}: {bar.tasks[0].completed:,.0f}{of_total}", file=sys.stderr, flush=True)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
