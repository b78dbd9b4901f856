"""Fixtures for tests that run scripts."""

import base64
import json
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import tomlkit

from ctxmode import Codemode

ROOT = Path(__file__).resolve().parents[2]
PNG_BASE64 = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
PNG = base64.b64decode(PNG_BASE64)


def configure(home, **settings):
    (home / "config.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")


@pytest.fixture
def make(project, home):
    """Makes a Codemode under the given settings."""
    with ExitStack() as stack:

        def made(tools=None, approve=None, **settings):
            configure(home, **settings)
            return stack.enter_context(Codemode(tools, approve=approve))

        yield made


def value(codemode, expression):
    result = codemode.run(f"return await ({expression})")
    assert result.ok, result.text
    return result.value


def error(codemode, expression):
    result = codemode.run(f"return await ({expression})")
    assert not result.ok, result.text
    return result.error


def commands():
    """The command line of every process, on Linux."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found.append(file.read_bytes().replace(b"\0", b" ").decode(errors="replace"))
        except OSError:
            continue
    return found


@contextmanager
def serving(answer):
    """A loopback server. `answer(request, body)` gives a status, a body and headers. Yields its URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, headers = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            content = body.encode() if isinstance(body, str) else json.dumps(body).encode()
            kind = "text/plain" if isinstance(body, str) else "application/json"
            self.send_response(status)
            for name, own in {"Content-Type": kind, "Content-Length": len(content), **headers}.items():
                self.send_header(name, own)
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
