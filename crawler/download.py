"""The download handler for HTTP and HTTPS.

Scrapy's default, Twisted, trusts no certificate on Windows and knows no SOCKS proxy, so this one uses httpx.
"""

import asyncio
import logging
import ssl

import certifi
import httpx
import scrapy
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import Response

from crawler.failures import NetworkError, TooLarge
from crawler.middlewares import connection_of
from crawler.protocol import MAX_RESPONSE_BYTES
from weibo_pulse.core.proxies import explaining_proxy_errors


class HttpxHandler(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: scrapy.crawler.Crawler) -> None:
        super().__init__(crawler)
        self._client: httpx.AsyncClient | None = None
        for name in ("httpx", "httpcore"):  # at the level DEBUG they would log the cookies that Weibo sets
            logging.getLogger(name).setLevel(logging.WARNING)

    async def download_request(self, request: scrapy.Request) -> Response:
        connection = connection_of(self.crawler)
        if not self._client:
            with explaining_proxy_errors():
                use_proxies = not connection.account.loopback
                self._client = httpx.AsyncClient(verify=_trust_store(), trust_env=use_proxies, timeout=None)
        try:
            async with asyncio.timeout(connection.settings.timeout):
                return await _download(self._client, request)
        except TimeoutError:
            raise NetworkError(f"no response within {connection.settings.timeout:g} seconds") from None
        except TooLarge:
            raise
        except Exception as error:  # the errors of DNS, TCP, TLS, HTTP and SOCKS have no common base
            raise NetworkError(_cause(error)) from None

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()


async def _download(client: httpx.AsyncClient, request: scrapy.Request) -> Response:
    """The body stays compressed, for Scrapy's middleware. A bare `httpx.Request` gets no cookie of the client's."""
    headers = [(name, value) for name, values in request.headers.items() for value in values]
    response = await client.send(httpx.Request(request.method, request.url, headers=headers), stream=True)
    body = bytearray()
    try:
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > MAX_RESPONSE_BYTES:
                raise TooLarge
    finally:
        await response.aclose()
    return Response(request.url, status=response.status_code, headers=response.headers.raw, body=bytes(body))


def _trust_store() -> ssl.SSLContext:
    """The system's certificates, or those of `SSL_CERT_FILE`, and Mozilla's, since Python may find none."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _cause(error: BaseException) -> str:
    """What lies at the root of a network error, such as a refused connection or an untrusted certificate."""
    while inner := error.__cause__ or error.__context__:
        error = inner.exceptions[0] if isinstance(inner, BaseExceptionGroup) else inner
        if isinstance(error, ssl.SSLCertVerificationError):
            break
    return f"{type(error).__name__}: {error}".rstrip(": ")
