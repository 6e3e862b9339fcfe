"""Every test runs in its own folder, with its own configuration, and never sees the user's."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("WEIBO_", "PREFECT_API_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WEIBO_PULSE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party reference data beside the checkout; skips the test without it."""
    if not SHARED.is_dir():
        pytest.skip("no ../shared folder")
    return SHARED
