"""The command's entry point, where every failure becomes a message and an exit status."""

import errno
import importlib
import importlib.util
import io
import sys
import warnings
from typing import Annotated

import typer

from flows.cli.common import note
from weibo_pulse.errors import PulseError

COMMAND_MODULES = (
    "demo imports run account status store score evaluate train lexicon export forecast report replay"
).split()

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for name in COMMAND_MODULES:
    if importlib.util.find_spec(f"flows.cli.{name}"):
        app.add_typer(importlib.import_module(f"flows.cli.{name}").app)


@app.callback(invoke_without_command=True)
def options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Public mood on Weibo as 12-minute sentiment series. Start with `weibo-pulse demo`."""
    if version:
        from importlib.metadata import version as version_of

        print(version_of("weibo-pulse"))
        raise typer.Exit


def main() -> None:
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
