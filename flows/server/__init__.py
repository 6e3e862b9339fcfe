"""The Prefect server that flows report to: the user's own, or a private one on loopback."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import timedelta

from filelock import FileLock

from crawler.lifeline import child
from weibo_pulse.core import telemetry
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.privacy import home, write_private
from weibo_pulse.core.proxies import bypassing_loopback, explaining_proxy_errors

telemetry.switch_off()

PASSWORD_FILE = "prefect.password"
HISTORY = timedelta(days=14)
START_SECONDS = 300
STOP_SECONDS = 15

_CLIENT = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",  # the commands say in their own words what happened
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_RESULTS_PERSIST_BY_DEFAULT": "false",
}
_SERVER = {
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "ERROR",
    "PREFECT_SERVER_EVENTS_RETENTION_PERIOD": f"P{HISTORY.days}D",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": f"P{HISTORY.days}D",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


@contextmanager
def environment(values: Mapping[str, str | None]) -> Iterator[None]:
    """Set environment variables for a while, for this process and its children. None removes one."""

    def apply(values: Mapping[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in values}
    apply(values)
    try:
        yield
    finally:
        apply(before)


@contextmanager
def prefect_server(ui_port: int | None = None) -> Iterator[str | None]:
    """Connect Prefect to the server that `PREFECT_API_URL` names, or else to one that lasts for the block.

    Enter it before importing a flow. It yields the private server's address. With `ui_port`, that server
    shows its UI there, under a lasting password. All private servers share one history.
    """
    with ExitStack() as stack:
        stack.enter_context(environment({name: os.environ.get(name, _CLIENT[name]) for name in _CLIENT}))
        stack.enter_context(environment(bypassing_loopback()))
        if os.environ.get("PREFECT_API_URL"):
            stack.enter_context(_connected())
            yield None
            return
        folder = home() / "prefect"
        folder.mkdir(exist_ok=True)
        password = _new_password() if ui_port is None else _lasting_password()
        private = {
            **{name: None for name in os.environ if name.startswith("PREFECT_") and "DATABASE" in name},
            "PREFECT_HOME": str(folder),
            "PREFECT_PROFILE": None,
            "PREFECT_API_KEY": None,
            "PREFECT_API_AUTH_STRING": password,
        }
        stack.enter_context(environment(private))
        with FileLock(folder / "starting.lock"):  # two servers must not set up the database at once
            address = stack.enter_context(_started(ui_port, password))
            stack.enter_context(environment({"PREFECT_API_URL": f"{address}/api"}))
            stack.enter_context(_connected())
        yield address


def _new_password() -> str:
    return f"admin:{secrets.token_urlsafe(24)}"


def _lasting_password() -> str:
    path = home() / PASSWORD_FILE
    saved = path.read_text(encoding="utf-8").strip() if path.exists() else ""
    return saved or write_private(PASSWORD_FILE, _new_password()).read_text(encoding="utf-8")


@contextmanager
def _started(ui_port: int | None, password: str) -> Iterator[str]:
    """A server process and its address. It cannot outlive this process."""
    settings = {
        **_SERVER,
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_UI_ENABLED": str(ui_port is not None),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home() / "prefect" / "ui"),
    }
    with child(__name__, str(ui_port or 0), env=os.environ | settings) as process:
        assert process.stdout
        if not (address := process.stdout.readline().decode().strip()):
            raise PulseError(
                f"The Prefect server cannot listen on port {ui_port or 0} of 127.0.0.1.",
                "Choose another with --port, or name a running server with PREFECT_API_URL.",
            )
        yield address


@contextmanager
def _connected() -> Iterator[None]:
    """Have Prefect take its settings from the environment as it is now, and wait for the server."""
    import httpx
    from prefect import get_client
    from prefect.context import SettingsContext, get_settings_context
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import Settings

    with SettingsContext(profile=get_settings_context().profile, settings=Settings()):
        try:
            with explaining_proxy_errors():
                httpx.Client(verify=False).close()  # sends nothing, but reads the proxies as Prefect's will
            with get_client({"timeout": START_SECONDS}, sync_client=True) as client:
                client.hello()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise unreachable(error) from None
        try:
            yield
        finally:
            for sender in (APILogWorker, EventsWorker):  # they work in the background
                sender.drain_all(timeout=STOP_SECONDS)


def unreachable(error: Exception) -> PulseError:
    response = getattr(error, "response", None)
    why = type(error).__name__ if response is None else f"HTTP {response.status_code}"
    return PulseError(
        f"The Prefect server does not answer as it should ({why}).",
        "If you set PREFECT_API_URL, check it and PREFECT_API_AUTH_STRING. Otherwise try again, and if "
        f"that fails, delete {home() / 'prefect'}, which holds only the history of runs.",
    )
