"""Prefect flows, the steps they run, and the command line."""

import os

# Prefect reads these when it is imported, and the processes that it starts inherit them.
os.environ.update(DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false")
