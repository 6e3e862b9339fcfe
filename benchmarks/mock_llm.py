"""A stand-in for a language model's server on loopback, for the tests and the fault benchmark of `code`."""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Reply = tuple[int, object]
"""A status, and a body: a text, or what is to be sent as JSON."""


def completion(content: str | None, **choice: object) -> Reply:
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return 200, {"choices": [{"message": {"content": content}, **choice}], "usage": usage}


class MockLLM(ThreadingHTTPServer):
    """Serves within a `with` block. `reply` is given each request's texts by their numbers."""

    def __init__(self, reply: Callable[[dict[str, str]], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.address = reply, f"http://127.0.0.1:{self.server_port}/v1"
        self.paths: set[str] = set()
        self.requests: list[tuple[dict[str, str], Any]] = []
        """The headers and the body of each."""
        self.answered: list[list[str]] = []
        """The texts of each request that would have been paid for."""

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """A client that has timed out or was killed is gone."""


class _Handler(BaseHTTPRequestHandler):
    server: MockLLM

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        texts = json.loads(body["messages"][1]["content"])
        self.server.paths.add(self.path)
        self.server.requests.append((dict(self.headers), body))
        status, answer = self.server.reply(texts)
        if status == 200:
            self.server.answered.append(list(texts.values()))
        content = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.send_header("location", f"{self.server.address}/elsewhere")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: object) -> None:
        pass
