"""A headless Chromium with one tab, driven over a pipe. Starting takes half a second, so one is kept."""

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import msgspec

from ctxmode.errors import Unavailable
from ctxmode.settings.programs import find_program

# A headless browser has no mouse, so `@media (hover: hover)` would hide hover states.
_MOUSE = "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"
_FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--disable-gpu",
    "--hide-scrollbars",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--disable-quic",
    "--use-mock-keychain",
    "--password-store=basic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    f"--blink-settings={_MOUSE}",
    # The address bar's pages, which even a headless browser loads, are a third of its start.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,"
    "PreloadTopChromeWebUI,SpareRendererForSitePerProcess,MediaRouter,OptimizationHints,Translate",
)
# Chromium reads descriptor 3, writes 4, and ends when 3 closes. So it ends, and the shell deletes its
# profile, even if this process is killed.
_SHELL_SCRIPT = 'profile=$1; shift; "$@" 3<&0 4>&1 </dev/null >&2; code=$?; rm -rf "$profile"; exit $code'
_END_OF_MESSAGE = b"\0"
_READ_BYTES = 1 << 20
_EXIT_SECONDS = 5


class _Message(msgspec.Struct):
    """A reply in the DevTools protocol, or an event, which has no id."""

    id: int | None = None
    result: dict[str, Any] = {}
    error: dict[str, Any] = {}


class Chromium:
    """One running browser, for one thread at a time. Any thread may `kill` it."""

    def __init__(self, program: str) -> None:
        self.program = program
        path = find_program(program)
        if not path:
            raise Unavailable(f"Cannot start {program}: there is no such program.")
        self._profile = tempfile.mkdtemp(prefix="ctxmode-")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        command = [path, *_FLAGS, f"--user-data-dir={self._profile}"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.append("--no-sandbox")  # Chromium refuses to start as root with its sandbox on
        try:
            self._process, self._requests, self._replies = _spawn(command, self._profile, self._log)
        except OSError as error:
            self._delete_files()
            raise Unavailable(f"Cannot start {program}: {error.strerror}.") from None
        self._received = bytearray()
        self._last_id = 0
        self._tab: dict[str, str] = {}
        self._why_killed = ""

    @property
    def is_running(self) -> bool:
        return not self._why_killed and self._process.poll() is None

    def call(self, method: str, **params: object) -> dict[str, Any]:
        """Call a method of the DevTools protocol on the tab, which the first call opens."""
        if not self._tab:
            target = self._request("Target.createTarget", {"url": "about:blank"})
            session = self._request("Target.attachToTarget", {**target, "flatten": True})
            self._tab = {"sessionId": session["sessionId"]}
        return self._request(method, params)

    def evaluate(self, script: str) -> Any:
        """The value of the script's last statement, awaited."""
        reply = self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        if "exceptionDetails" in reply:
            cause = reply["result"].get("description", "").partition("\n")[0]
            raise Unavailable(f"{self.program} could not measure the page: {cause:.200}")
        return reply["result"].get("value")

    def kill(self, why: str = "was stopped") -> None:
        """End it at once. A call that is waiting then fails, and says why."""
        if not self.is_running:
            return
        self._why_killed = why
        if sys.platform == "win32":
            self._process.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        if sys.platform != "win32":  # there only an orderly end, which is slower, lets go of the profile
            self.kill()
        with suppress(OSError):  # it has ended already
            self._requests.close()
        self._wait()
        self._replies.close()
        self._delete_files()

    def _request(self, method: str, params: dict[str, object]) -> dict[str, Any]:
        self._last_id += 1
        request = {"id": self._last_id, "method": method, "params": params, **self._tab}
        try:
            self._requests.write(msgspec.json.encode(request) + _END_OF_MESSAGE)
            self._requests.flush()
            reply = self._receive()
            while reply.id != self._last_id:
                reply = self._receive()
        except (OSError, EOFError, msgspec.DecodeError):
            raise Unavailable(f"{self.program} {self._why_ended()}") from None
        if reply.error:
            raise Unavailable(f"{self.program} could not measure the page: {reply.error.get('message')}")
        return reply.result

    def _receive(self) -> _Message:
        while _END_OF_MESSAGE not in self._received:
            piece = os.read(self._replies.fileno(), _READ_BYTES)
            if not piece:
                raise EOFError
            self._received += piece
        message, _, self._received = self._received.partition(_END_OF_MESSAGE)
        return msgspec.json.decode(message, type=_Message)

    def _why_ended(self) -> str:
        if self._why_killed:
            return f"{self._why_killed}."
        code = self._wait()
        self._log.seek(0)
        last_line = self._log.read().decode("utf-8", "replace").strip().rpartition("\n")[2]
        return f"measured nothing (exit {code}). {last_line:.200}"

    def _wait(self) -> int:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self.kill()
        return self._process.wait()

    def _delete_files(self) -> None:
        self._log.close()
        with suppress(OSError):  # a killed browser leaves the folder of its socket
            socket = Path(self._profile, "SingletonSocket").readlink()
            socket.with_name("SingletonCookie").unlink(missing_ok=True)
            socket.unlink()
            socket.parent.rmdir()
        shutil.rmtree(self._profile, ignore_errors=True)


def _spawn(
    command: list[str], profile: str, log: IO[bytes]
) -> tuple[subprocess.Popen[bytes], IO[bytes], IO[bytes]]:
    """The process, the pipe to it, and the pipe from it."""
    folder = os.path.dirname(profile)  # so that it does not hold the user's working folder
    if sys.platform == "win32":
        import msvcrt

        requests_read, requests_write = os.pipe()
        replies_read, replies_write = os.pipe()
        requests = os.fdopen(requests_write, "wb")
        replies = os.fdopen(replies_read, "rb")
        handles = [msvcrt.get_osfhandle(requests_read), msvcrt.get_osfhandle(replies_write)]
        try:
            for handle in handles:
                os.set_handle_inheritable(handle, True)
            process = subprocess.Popen(
                [*command, f"--remote-debugging-io-pipes={handles[0]},{handles[1]}"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=folder,
                startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
            )
        finally:
            os.close(requests_read)
            os.close(replies_write)
        return process, requests, replies

    process = subprocess.Popen(
        ["/bin/sh", "-c", _SHELL_SCRIPT, "ctxmode", profile, *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        cwd=folder,
        start_new_session=True,  # so that `kill` reaches all of its processes
    )
    assert process.stdin and process.stdout
    return process, process.stdin, process.stdout


class _Spare:
    """Holds the browser that was last used, until it is taken or its time is up."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held: tuple[Chromium, threading.Timer] | None = None

    def take(self) -> Chromium | None:
        with self._lock:
            if not self._held:
                return None
            browser, expiry = self._held
            self._held = None
        expiry.cancel()
        return browser

    def keep(self, browser: Chromium, seconds: float) -> None:
        with self._lock:
            if not self._held and seconds and browser.is_running:
                self._held = browser, _timer(seconds, self.close)
                return
        browser.close()

    def close(self) -> None:
        browser = self.take()
        if browser:
            browser.close()


def _timer(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), action)
    timer.daemon = True
    timer.start()
    return timer


_SPARE = _Spare()
atexit.register(_SPARE.close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_SPARE.close)  # two processes cannot share its pipe


@contextmanager
def borrow(program: str, *, timeout: float, keep: float) -> Iterator[Chromium]:
    """A browser for `timeout` seconds. If nothing fails, it waits `keep` seconds for the next caller."""
    browser = _SPARE.take()
    if browser and not (browser.program == program and browser.is_running):
        browser.close()
        browser = None
    browser = browser or Chromium(program)
    deadline = _timer(timeout, partial(browser.kill, f"did not finish within {timeout:g} s"))
    try:
        yield browser
    except BaseException:
        browser.kill()
        raise
    finally:
        deadline.cancel()
        _SPARE.keep(browser, keep)
