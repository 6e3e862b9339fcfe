"""`demo`."""

from pathlib import Path
from typing import Annotated

import typer

from flows.cli.common import Json, note, print_json, print_table
from weibo_pulse.core import times

app = typer.Typer()

LAST_BINS = 5


@app.command()
def demo(
    data: Annotated[Path, typer.Option(metavar="DIR", help="The store's folder.")] = Path("demo-data"),
    as_json: Json = False,
) -> None:
    """Collect a synthetic story from a local replay server, then forecast and report. Needs no cookie."""
    from dataclasses import asdict

    from flows.cli.run import print_summary
    from flows.demo.show import TOPIC, run_demo, write_export
    from weibo_pulse.schema import COMMENTS, FORECASTS, SERIES
    from weibo_pulse.store import Store

    note("SYNTHETIC DATA: a fictional zoo and model-written comments. Nothing is sent to Weibo.")
    store = Store(data)
    story, summary = run_demo(store)
    export = write_export(story, store.root)
    if as_json:
        print_json(asdict(summary) | {"export": export})
        return
    print("The story:")
    for start, name in story.chapters.items():
        print(f"  {times.show(start)} {name}")
    print()
    print_summary(summary)

    columns = ["bin_start", "status", "n", "score_mean", "score_stderr", "rule_mean"]
    bins = store.read_file(SERIES, TOPIC, columns=columns).to_pylist()[-LAST_BINS:]
    rows = [(row | {"bin_start": times.show(row["bin_start"])}).values() for row in bins]
    print_table(columns, map(list, rows), title="\nThe last bins (Beijing time):")
    print("\nThe files:")
    for table in (SERIES, COMMENTS, FORECASTS):
        print(f"  {table.name:10} {store.root / table.name}")
    print(f"  {'export':10} {export}  (a file to try `weibo-pulse import` on)")
    if report := summary.topics[0].report:
        print(f"  {'report':10} {report}  (open it in a browser)")
