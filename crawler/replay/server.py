"""The replay as a real HTTP server on loopback."""

import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import urlsplit

import pyarrow as pa

from crawler.protocol import HOUR, Response
from crawler.replay.faults import NO_RESPONSE, Faults
from crawler.replay.site import Logged, Site
from crawler.replay.stream import Stream
from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError

CLOCK_PATH = "/replay/clock"


class ReplayServer:
    """Serves within its `with` block, on a free port unless given one.

    Nothing later than `clock` exists yet. By default it stands at the first full hour after the
    last comment. With `speed` it runs, at that many seconds a second. `GET /replay/clock` reads
    it, and `PUT` with a time as the body sets it.
    """

    def __init__(
        self,
        comments: pa.Table,
        posts: pa.Table | None = None,
        *,
        clock: times.Moment | None = None,
        speed: float = 0,
        port: int = 0,
    ) -> None:
        self.stream = Stream(comments, posts)
        self._site, self._speed, self._lock = Site(self.stream, 0), speed, threading.Lock()
        self.faults: Faults = self._site.faults
        self.log: deque[Logged] = self._site.log
        self.clock = clock or _hour_after(self.stream)
        try:
            self._http = _Http(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise PulseError(f"Cannot listen on port {port}: {error.strerror}.", "Choose another.") from None
        self._http.replay = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    @property
    def clock(self) -> datetime:
        start, set_at = self._clock
        seconds = min(
            start + (time.monotonic() - set_at) * self._speed, times.plausible_span()[1].timestamp()
        )
        return datetime.fromtimestamp(int(seconds), UTC)

    @clock.setter
    def clock(self, value: times.Moment) -> None:
        moment, (earliest, latest) = times.moment(value), times.plausible_span()
        if not earliest <= moment <= latest:
            raise PulseError(f"The clock cannot stand at {value}.", "Give a time between 2009-08-01 and now.")
        self._clock = moment.timestamp(), time.monotonic()

    def __enter__(self) -> Self:
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._http.shutdown()
        self._http.server_close()

    def respond(self, path: str, headers: dict[str, str]) -> Response:
        with self._lock:
            self._site.now = int(self.clock.timestamp())
            return self._site.respond(path, headers, time.monotonic())


def _hour_after(stream: Stream) -> datetime:
    """The first full hour after the last post or comment; now, if there is none."""
    last = max([stream.times.max(initial=0), *(post.time for post in stream.posts.values())])
    return datetime.fromtimestamp((last // HOUR + 1) * HOUR, UTC) if last else times.now()


class _Http(ThreadingHTTPServer):
    replay: ReplayServer


class _Handler(BaseHTTPRequestHandler):
    server: _Http
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def finish(self) -> None:
        with suppress(ConnectionError):
            super().finish()

    def do_GET(self) -> None:
        replay = self.server.replay
        if self._foreign():
            self._send(Response(403))
        elif self.path == CLOCK_PATH:
            self._send(Response(200, f"{replay.clock.astimezone(times.BEIJING).isoformat()}\n".encode()))
        elif (response := replay.respond(self.path, dict(self.headers))).status == NO_RESPONSE:
            self.rfile.read(1)  # until the client gives up
            self.close_connection = True
        else:
            self._send(response)

    def do_PUT(self) -> None:
        self.close_connection = True
        length = self.headers.get("Content-Length", "")
        short_body = length.isdecimal() and len(length) <= 2  # under 100 bytes
        if self._foreign() or self.path != CLOCK_PATH or not short_body:
            return self._send(Response(400))
        try:
            self.server.replay.clock = self.rfile.read(int(length)).decode("utf-8", "replace")
        except PulseError as error:
            return self._send(Response(400, f"{error}\n".encode()))
        self.do_GET()

    def _foreign(self) -> bool:
        """Whether a web page has pointed its own host name at this server, to read the comments."""
        try:
            host = urlsplit(f"//{self.headers.get('Host', 'localhost')}").hostname
        except ValueError:
            return True
        return host not in ("127.0.0.1", "localhost")

    def _send(self, response: Response) -> None:
        self.send_response_only(response.status)
        for name, value in {"content-length": str(len(response.body)), **response.headers}.items():
            self.send_header(name, value)
        if self.close_connection:
            self.send_header("connection", "close")
        self.end_headers()
        self.wfile.write(response.body)
