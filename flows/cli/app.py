"""The command's entry point, where every failure becomes a message and an exit status."""

import errno
import io
import sys
import warnings
from typing import Annotated

import typer

from flows.cli import (
    account,
    build,
    coding,
    compare,
    demo,
    evaluate,
    explain,
    export,
    forecast,
    imports,
    lexicon,
    replay,
    report,
    run,
    score,
    status,
    train,
)
from flows.cli.common import note
from flows.cli.help import Command, Group
from weibo_pulse.core import telemetry
from weibo_pulse.core.errors import PulseError

app = typer.Typer(cls=Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for panel, modules in {
    "Collect": (demo, imports, run, account, status, build, replay),
    "Score": (score, coding, evaluate, train, lexicon),
    "Use the series": (export, compare, forecast, report, explain),
}.items():
    for module in modules:
        for entry in [*module.app.registered_commands, *module.app.registered_groups]:
            entry.rich_help_panel = panel
        for command in module.app.registered_commands:
            command.cls = Command
        app.add_typer(module.app)


@app.callback(invoke_without_command=True)
def options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Public mood on Weibo as 12-minute sentiment series. Start with `weibo-pulse demo`."""
    if version:
        from importlib.metadata import version as version_of

        print(version_of("weibo-pulse"))
        raise typer.Exit


def main() -> None:
    telemetry.switch_off()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a GBK console has no emoji
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="weibo-pulse")
    except PulseError as error:
        note(f"Error: {error.cause}\n{error.next_step}")
        sys.exit(1)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        remedy = "Free some space" if error.errno == errno.ENOSPC else "Check the path and its permissions"
        note(f"Error: {error.strerror or error}{where}.\n{remedy}, then run the command again.")
        sys.exit(1)
