"""Telling the operator how a scheduled run ended: a line in the log, and their command on a failure."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from flows.cli.common import note
from flows.summary import RunFailed, Summary, cause_of
from weibo_pulse.core import times

COMMAND_SECONDS = 60


@dataclass(frozen=True)
class Alarm:
    command: tuple[str, ...]
    memory: Path
    """Holds the cause that the command was last told of. Each run has a process of its own."""

    def ended(self, result: Summary | BaseException) -> None:
        summary = result.summary if isinstance(result, RunFailed) else result
        if isinstance(summary, Summary):
            for line in [*(topic.headline() for topic in summary.topics), *summary.warnings]:
                log(line)
        if isinstance(result, Summary):
            self.memory.unlink(missing_ok=True)
            return
        cause = cause_of(result)
        log(f"The run failed: {cause}")
        if self.command and not (self.memory.exists() and self.memory.read_text(encoding="utf-8") == cause):
            self._tell(cause)

    def _tell(self, cause: str) -> None:
        """A command that fails is tried again after the next failed run."""
        environment = {
            name: value
            for name, value in os.environ.items()
            if name != "WEIBO_COOKIE" and not name.startswith("PREFECT_")
        }
        try:
            status = subprocess.run(
                self.command,
                input=f"{cause}\n".encode(),
                env=environment | {"WEIBO_PULSE_ERROR": cause},
                timeout=COMMAND_SECONDS,
            ).returncode
        except OSError as error:
            log(f"The on_stop command cannot start: {error.strerror}.")
        except subprocess.TimeoutExpired:  # its own message would show the arguments, which may hold a token
            log(f"The on_stop command was ended after {COMMAND_SECONDS} seconds.")
        else:
            if status:
                log(f"The on_stop command failed with status {status}.")
            else:
                self.memory.write_text(cause, encoding="utf-8")


def log(message: str) -> None:
    note(f"{times.show(times.now())} {message}")
