"""What differs on Windows, imitated. Spawned workers are tested with the build."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from flows.build import build
from tests.stores import comment, deliver, fill
from weibo_pulse import PulseError, load_comments, load_series
from weibo_pulse.core import atomic
from weibo_pulse.schema import SERIES


def hold_open(monkeypatch, path, refusals):
    """Refuse to replace the file so many times, as Windows does while a reader has it open."""
    replace, left = Path.replace, iter(range(refusals))

    def refusing(source, target):
        if target == path and next(left, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)


def test_a_build_waits_for_a_reader(monkeypatch):
    store = fill([comment(1)])
    hold_open(monkeypatch, store.path(SERIES, "t"), refusals=3)
    fill([comment(2, 1)])
    assert load_series()["n"].sum() == 2


def test_a_file_that_stays_open_is_named_and_the_next_build_finishes(monkeypatch):
    store = fill([comment(1)])
    deliver([comment(2, 1)])
    with monkeypatch.context() as patch:
        patch.setattr(atomic, "BUSY_SECONDS", 0)
        hold_open(patch, store.path(SERIES, "t"), refusals=100)
        with pytest.raises(PulseError, match="holds it open"):
            build("data")
        assert load_series()["n"].sum() == 1
    build("data")
    assert load_series()["n"].sum() == len(load_comments()) == 2


@pytest.mark.parametrize(
    "arguments",
    [["--help"], ["import", "评论.csv", "--topic", "台风🌀"], ["score", "--explain", "台风🌀太可怕了"]],
)
def test_commands_on_a_gbk_console(arguments):
    Path("评论.csv").write_text("时间,评论\n2024-03-04 12:01,好😂\n", encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "flows", *arguments],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "gbk"},
    )
    assert done.returncode == 0, done.stderr
    assert ("Collect" if arguments == ["--help"] else "台风") in done.stdout.decode("gbk")


@pytest.mark.parametrize(
    ("program", "package", "variable"),
    [
        ("import flows.run", "prefect", "DO_NOT_TRACK"),
        ("import flows.serve", "prefect", "DO_NOT_TRACK"),
        ("import flows.cluster.flow", "prefect", "DO_NOT_TRACK"),
        ("from sentiment import score; score(['好'])", "onnxruntime", "ORT_DISABLE_TELEMETRY"),
    ],
)
def test_telemetry_is_off_before_its_package_is_imported(program, package, variable):
    """A worker imports these modules in a process of its own, without the command's set-up."""
    watch = (
        "import os, sys\n"
        "def on_import(event, details):\n"
        f"    if event == 'import' and details[0].partition('.')[0] == '{package}':\n"
        f"        os._exit(42 if os.environ.get('{variable}') == '1' else 1)\n"
        "sys.addaudithook(on_import)\n"
    )
    environment = {name: value for name, value in os.environ.items() if name != variable}
    assert subprocess.run([sys.executable, "-c", watch + program], env=environment).returncode == 42
