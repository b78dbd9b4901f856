"""A program: starts a host, and prints the first request that it sends to this recorder on loopback.

It is a program so that it can share a network namespace with the host. Standard input gives the host's
`command` and `environment` as JSON. It forwards nothing, and answers every request with an error.
"""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue

ADDRESS = "http://RECORDER"
"""In the command and the environment, stands for the recorder's address."""
SECONDS = 60

_MODEL_PATHS = ("/v1/messages", "/v1/responses")
_SECONDS_TO_END = 3
_outcomes: SimpleQueue[str] = SimpleQueue()


class _Handler(BaseHTTPRequestHandler):
    """As the host's proxy it also gets requests for other addresses, which are refused like the rest."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode(errors="replace")
        if self.path.partition("?")[0] in _MODEL_PATHS:
            _outcomes.put(json.dumps({"user_agent": self.headers.get("user-agent", ""), "body": body}))
        self.send_error(HTTPStatus.BAD_REQUEST)

    def log_message(self, *_: object, **__: object) -> None:
        pass


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    job = json.loads(sys.stdin.read().replace(ADDRESS, f"http://127.0.0.1:{server.server_port}"))
    host = subprocess.Popen(
        job["command"], env=job["environment"], stdin=subprocess.DEVNULL, stdout=sys.stderr
    )
    threading.Thread(target=_report_end, args=(host,), daemon=True).start()
    with suppress(Empty):
        print(_outcomes.get(timeout=SECONDS))
    host.terminate()
    with suppress(subprocess.TimeoutExpired):
        host.wait(_SECONDS_TO_END)
    host.kill()


def _report_end(host: "subprocess.Popen[bytes]") -> None:
    host.wait()
    _outcomes.put("")


if __name__ == "__main__":
    main()
