"""Waiting for a lock that another process holds."""

import sys

from filelock import AcquireReturnProxy, BaseFileLock, Timeout

QUIET_SECONDS = 1.0
FOREVER = -1.0


def wait_for(lock: BaseFileLock, holder: str, timeout: float = FOREVER) -> AcquireReturnProxy:
    """Acquire the lock, and tell the user if that takes a while. Use the result in a `with` to release it."""
    try:
        return lock.acquire(timeout=QUIET_SECONDS)
    except Timeout:
        print(f"Waiting for {holder} to finish.", file=sys.stderr)
    return lock.acquire(timeout=timeout)
