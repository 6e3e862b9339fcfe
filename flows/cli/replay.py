"""`replay`: a stand-in for Weibo on loopback."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from flows.cli.common import note
from weibo_pulse.core.errors import PulseError

if TYPE_CHECKING:
    import pyarrow as pa

app = typer.Typer()


@app.command()
def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Parquet with `created_at` and `text`.")],
    posts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Their posts. Without it, every search finds all.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8765,
    clock: Annotated[
        str | None, typer.Option(metavar="TIME", help="The server's now. Default: after the last comment.")
    ] = None,
    speed: Annotated[float, typer.Option(min=0, max=1e6, help="The clock's seconds per second.")] = 0,
    order: Annotated[
        Literal["newest", "oldest", "ignored"], typer.Option(help="What asking for time order gets.")
    ] = "newest",
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[:AFTER[:TIMES]]", help="Misbehave, as in 418:100 or timeout:5:2."),
    ] = None,
) -> None:
    """Serve a Parquet file of comments in Weibo's protocol, on loopback, until interrupted."""
    from crawler.replay import ReplayServer
    from crawler.replay.faults import NAMES
    from weibo_pulse.core.times import show

    server = ReplayServer(_read(file), _read(posts) if posts else None, clock=clock, speed=speed, port=port)
    server.faults.order = order
    for switch in fault or ():
        name, *numbers = switch.split(":")
        if name not in NAMES or len(numbers) > 2 or not all(number.isdecimal() for number in numbers):
            raise PulseError(
                f"{switch!r} is not a fault.", f"Write NAME:AFTER:TIMES, with: {' '.join(NAMES)}."
            )
        server.faults.inject(name, *map(int, numbers))  # type: ignore[arg-type]
    with server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        note(
            f"Serving {(server.stream.post_of > 0).sum():,} comments under {len(server.stream.posts):,} posts; "
            f"the clock says {show(server.clock)}.\nCrawl it with WEIBO_BASE_URL={server.url}. Ctrl-C stops it."
        )
        while True:
            time.sleep(3600)


def _read(path: Path) -> "pa.Table":
    import pyarrow as pa
    import pyarrow.parquet as pq

    if not path.exists():
        raise PulseError(f"{path} does not exist.", "Give a Parquet file, or a folder of them.")
    try:
        return pq.read_table(path)
    except pa.ArrowException:
        raise PulseError(
            f"{path} is not a Parquet file.",
            "`weibo-pulse import` reads other formats; then replay the folder that it makes in data/comments.",
        ) from None
