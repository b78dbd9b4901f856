"""Starts a route's proxy when it is needed, and tells ours from another program on its port."""

import hmac
import http.client
import os
import secrets
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

from ctxmode.agents.proxying.routes import LOOPBACK, Route, route_in_use
from ctxmode.errors import Unavailable
from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings import places

PROOF_PATH = "/ctxmode/proof/"
START_SECONDS = 25
_ANSWER_SECONDS = 5
_POLL_SECONDS = 0.05
_WATCH_SECONDS = 3
_RETRY_SECONDS = 60
_LONGEST_PROOF = 100
_LONGEST_REASON = 300
# One proxy serves every session, so it must not inherit the choices of the one that starts it.
_SESSION_VARIABLES = ("CTXMODE_CONTEXT", "CTXMODE_PROJECT")


def state_folder() -> Path:
    """Where the proxies' keys and logs are. It is made if need be."""
    folder = Path(places.data_folder(), "proxies")
    places.make_private_folder(str(folder))
    return folder


def key_file(route: Route) -> Path:
    """The secret of the proxy that is running, which only its owner can read."""
    return state_folder() / f"{route.port}.key"


def proof(key: bytes, challenge: str) -> bytes:
    """The answer that only the holder of a key can give."""
    return hmac.digest(key, challenge.encode(), "sha256")


def is_running(route: Route) -> bool:
    """Whether this user's proxy answers on the port. The host is about to send its API key there."""
    challenge = secrets.token_hex()
    try:
        with closing(http.client.HTTPConnection(LOOPBACK, route.port, timeout=_ANSWER_SECONDS)) as connection:
            connection.request("GET", PROOF_PATH + challenge)
            answer = connection.getresponse().read(_LONGEST_PROOF)
        return hmac.compare_digest(answer, proof(key_file(route).read_bytes(), challenge))
    except (OSError, http.client.HTTPException):
        return False


def ensure_running(folder: Path, route: Route) -> None:
    """Start the proxy of a route in a host's folder, unless it is running.

    Raises:
        Unavailable: It did not start. The message says why.
    """
    if is_running(route):
        return
    try:
        process = _start(folder, route)
    except OSError as error:
        raise Unavailable(str(error)) from None
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        has_ended = process.poll() is not None  # perhaps because another session's start won the port
        if is_running(route):
            return
        if has_ended:
            raise Unavailable(last_complaint(route) or "it ended without a word")
        time.sleep(_POLL_SECONDS)
    raise Unavailable(f"it did not answer in {START_SECONDS} s")


def keep_running(folder: Path) -> None:
    """For as long as this process lives, restart the proxy that the working folder's sessions use.

    Hooks start it for each prompt. This covers a crash within a turn, and hooks that are turned off.
    """
    project = Path(places.project_root())

    def watch() -> None:
        while route := route_in_use(folder, project) or route_in_use(folder, None):
            time.sleep(_WATCH_SECONDS)
            try:
                ensure_running(folder, route)
            except Unavailable:  # the next prompt's hook tells the user
                time.sleep(_RETRY_SECONDS)

    threading.Thread(target=watch, daemon=True).start()


def last_complaint(route: Route, *, start: str = "") -> str:
    """The last line of the proxy's log, of those with this start; "" if there is none."""
    log = _log_file(route)
    lines = log.read_text("utf-8", "replace").strip().splitlines() if log.exists() else []
    last_line = next((line for line in reversed(lines) if line.startswith(start)), "")
    return mask_secrets(last_line)[:_LONGEST_REASON]


def _log_file(route: Route) -> Path:
    return state_folder() / f"{route.port}.log"


def _start(folder: Path, route: Route) -> "subprocess.Popen[bytes]":
    environment = {name: value for name, value in os.environ.items() if name not in _SESSION_VARIABLES}
    environment.setdefault("OPENBLAS_NUM_THREADS", "1")
    _log_file(route).write_bytes(b"")
    with _log_file(route).open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-EP", "-m", f"{__package__}.daemon", folder.absolute(), str(route.port)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=state_folder(),
            env=environment,
            start_new_session=True,  # so that it outlives the session, as others may be using it
            # With no console at all, a venv's python.exe would open a window for the Python that it starts.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
