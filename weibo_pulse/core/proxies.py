"""The proxies that the user's environment names."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.request import getproxies

from weibo_pulse.core.errors import PulseError


def bypassing_loopback() -> dict[str, str]:
    """Environment variables that keep the user's proxies, except for this machine.

    They name the proxies too: once any is set, Python no longer reads those of Windows' or macOS's settings.
    """
    proxies = getproxies()
    proxies["no"] = ",".join(filter(None, [proxies.get("no"), "127.0.0.1", "localhost"]))
    return {f"{scheme}_proxy": address for scheme, address in proxies.items()}


@contextmanager
def explaining_proxy_errors() -> Iterator[None]:
    """Wrap the making of an httpx client, which refuses a proxy's address that it does not understand."""
    import httpx

    try:
        yield
    except (ValueError, httpx.InvalidURL):  # not their messages, since the address may hold a password
        raise PulseError(
            "The proxy in all_proxy, https_proxy or http_proxy has an address that cannot be used.",
            "Write it as http://HOST:PORT or socks5://HOST:PORT, or unset it.",
        ) from None
