"""Keeping dependencies from phoning home."""

import os


def switch_off() -> None:
    """Call this before importing Prefect or ONNX Runtime. Child processes inherit it."""
    os.environ.update(DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false", ORT_DISABLE_TELEMETRY="1")
