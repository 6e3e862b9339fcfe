"""`check` and the crawl share one transport: certificates, proxies, compression and the causes of errors."""

import gzip
import socket
import ssl
import threading
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from crawler.check import check
from crawler.protocol import MAX_RESPONSE_BYTES, Response
from crawler.replay import ReplayServer
from tests.crawler.world import World, crawl, progress, spread, texts
from weibo_pulse.core.crawl_settings import CrawlSettings
from weibo_pulse.schema import POSTS


@pytest.fixture
def server(monkeypatch):
    world = World()
    world.post(1, spread(30, 2, 50))
    server = ReplayServer(*world.tables())
    monkeypatch.setenv("WEIBO_BASE_URL", server.url)
    return server


def self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1)
        )
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + certificate.public_bytes(pem))
    return path


@pytest.mark.parametrize("trusted_by", [None, "the system", "certifi"])
def test_check_and_the_crawl_trust_the_same_certificates(server, tmp_path, monkeypatch, trusted_by):
    """Where only certifi knows the authority, OpenSSL's own paths are empty, as they are on Windows."""
    certificate = self_signed(tmp_path / "test.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server._http.socket = context.wrap_socket(server._http.socket, server_side=True)
    server.url = server.url.replace("http:", "https:")
    monkeypatch.setenv("WEIBO_BASE_URL", server.url)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "none"))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate if trusted_by == "the system" else tmp_path / "none"))
    if trusted_by == "certifi":
        monkeypatch.setattr("certifi.where", lambda: str(certificate))
    with server:
        errors = [check(CrawlSettings(), "下雨").error, crawl(server).error]
    if trusted_by:
        assert (errors, len(texts())) == ([None, None], 30)
    else:
        assert all("certificate verify failed" in error.cause for error in errors)


def test_check_and_the_crawl_send_the_same_headers(server):
    with server:
        check(CrawlSettings(), "下雨")
        checked = {request.kind: request.headers for request in server.log}
        crawl(server)
    assert {request.kind: request.headers for request in server.log} == checked
    assert {headers["accept-language"] for headers in checked.values()} == {"zh-CN"}


def test_a_refused_connection_is_named(server):
    with server:
        pass
    assert "ConnectionRefusedError" in crawl(server).error.cause


def test_a_socks_proxy_is_used_for_another_host(monkeypatch):
    """The proxy answers for the host itself, whose name is never looked up."""
    asked = []

    def answer(listener):
        with listener.accept()[0] as client:
            for reply in (
                b"\x05\x00",
                b"\x05\x00\x00\x01" + bytes(6),
                b"HTTP/1.0 200 OK\r\n\r\nUser-agent: *\nDisallow: /",
            ):
                asked.append(client.recv(4096))
                client.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, args=(listener,), daemon=True).start()
        for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        monkeypatch.setenv("WEIBO_BASE_URL", "http://replay.invalid")
        assert "robots.txt does not allow" in check(CrawlSettings(), "下雨").error.cause
    assert b"replay.invalid" in asked[1]


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (gzip.compress(b'{"ok": 0}'), "Weibo declined the request"),
        (gzip.compress(b" " * 2 * MAX_RESPONSE_BYTES), "a response exceeded 4 MB"),
        (b"not gzip", "a response could not be decompressed"),
    ],
    ids=["whole", "too large", "broken"],
)
def test_a_compressed_response(server, body, problem):
    server.faults.inject(Response(200, body, {"content-encoding": "gzip"}), on="comments")
    with server:
        assert crawl(server).error is None
    assert progress(POSTS)[0]["problem"] == problem
