"""One real Prefect server for each module that asks for it, and the command in this process."""

import os

import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from flows.server import environment, prefect_server


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    home = tmp_path_factory.mktemp("server")
    with environment({"WEIBO_PULSE_HOME": str(home), "PREFECT_API_URL": None}), prefect_server():
        yield {
            name: os.environ[name] for name in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "PREFECT_HOME")
        }


@pytest.fixture
def prefect_api(shared_server, monkeypatch):
    for name, value in shared_server.items():
        monkeypatch.setenv(name, value)
    from prefect import get_client

    with get_client(sync_client=True) as client:
        yield client


@pytest.fixture
def pulse():
    """Run `weibo-pulse` with these arguments, and return what it printed. A PulseError comes through."""

    def command(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return command
