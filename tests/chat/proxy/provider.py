"""A strict provider of all three APIs, and the real proxy command in front of one."""

import json
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.chat.validators import CHECKS, tokens_of

FORMATS = {"/v1/chat/completions": "openai", "/v1/responses": "responses", "/v1/messages": "anthropic"}


def answer(format, tokens, calls):
    """The text "Noted.", or a call of the tool `lookup`."""
    common, id = {"id": f"r{tokens}", "model": "m"}, f"call_{tokens}"
    if format == "anthropic":
        usage = {"input_tokens": tokens - 2, "cache_read_input_tokens": 2, "output_tokens": 3}
        said = [{"type": "text", "text": "Noted."}]
        return common | {"type": "message", "role": "assistant", "content": said, "usage": usage}
    if format == "openai":
        message = {"role": "assistant", "content": "Noted."}
        if calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": "lookup", "arguments": "{}"}}
            ]
        usage = {
            "prompt_tokens": tokens,
            "completion_tokens": 3,
            "prompt_tokens_details": {"cached_tokens": 2},
        }
        return common | {
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": usage,
        }
    said = [{"type": "output_text", "text": "Noted.", "annotations": []}]
    item = {"type": "message", "role": "assistant", "status": "completed", "content": said}
    if calls:
        item = {"type": "function_call", "call_id": id, "name": "lookup", "arguments": "{}"}
    usage = {"input_tokens": tokens, "output_tokens": 3, "total_tokens": tokens + 3}
    usage |= {"input_tokens_details": {"cached_tokens": 2}, "output_tokens_details": {"reasoning_tokens": 0}}
    return common | {"output": [item | {"id": f"item{id}"}], "usage": usage, "status": "completed"}


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        body, provider = self.rfile.read(int(self.headers.get("content-length", 0))), self.server
        provider.seen.append(
            SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
        )
        if provider.reply:
            return provider.reply(self)
        if not (format := FORMATS.get(self.path.partition("?")[0])):
            return self.send(404, b"no such route")
        request = json.loads(body)
        CHECKS[format](request)
        history = request.get("messages", request.get("input"))
        if (tokens := tokens_of(request)) > provider.limit:
            error = {"message": f"prompt is too long: {tokens} tokens > {provider.limit} maximum"}
            return self.send(400, json.dumps({"error": error}).encode())
        calls = bool(request.get("tools")) and history[-1].get("role") == "user"
        reply = answer(format, tokens, calls)
        if not request.get("stream"):
            return self.send(200, json.dumps(reply).encode())
        event = {
            "responses": {"type": "response.completed", "response": reply},
            "anthropic": {"message": reply},
        }
        self.send(200, f"data: {json.dumps(event.get(format, reply))}\n\n".encode(), "text/event-stream")

    do_GET = do_PUT = do_DELETE = do_POST

    def send(self, status, body, kind="application/json", headers=(), length=None):
        self.send_response(status)
        for name, value in [("content-type", kind), ("content-length", length or len(body)), *headers]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.clear()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def clear(self):
        self.seen, self.reply, self.limit = [], None, 1 << 30

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def last(self):
        return json.loads(self.seen[-1].body)


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@contextmanager
def proxy(upstream, *options, env=None):
    """Yields its URL. It must write nothing but its address."""
    command = [
        sys.executable,
        "-m",
        "ctxmode",
        "proxy",
        "--port",
        "0",
        "--upstream",
        upstream,
        *map(str, options),
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield re.search(r"http://\S+", process.stderr.readline())[0]
        finally:
            process.terminate()
        assert "Traceback" not in (written := process.stderr.read()), written
