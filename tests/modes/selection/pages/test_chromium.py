import sys
import tempfile
import time

import pytest

from ctxmode.errors import Unavailable
from ctxmode.modes.selection.pages import chromium
from ctxmode.modes.selection.pages.chromium import borrow

# Speaks the protocol as Chromium does, and evaluates Python.
FAKE = r"""
import json, os, sys, time
pipes = [3, 4]
for flag in sys.argv:
    if flag.startswith("--remote-debugging-io-pipes="):
        import msvcrt
        pipes = [msvcrt.open_osfhandle(int(handle), os.O_BINARY) for handle in flag.split("=")[1].split(",")]
requests, replies = open(pipes[0], "rb"), open(pipes[1], "wb")
while text := b"".join(iter(lambda: requests.read(1).strip(b"\0"), b"")):
    request = json.loads(text)
    result = {"sessionId": "s", "result": {"value": eval(request["params"].get("expression", "0"))}}
    for message in ({"method": "Some.event"}, {"id": request["id"], "result": result}):
        replies.write(json.dumps(message).encode() + b"\0")
    replies.flush()
"""


@pytest.fixture
def profiles(tmp_path, monkeypatch):
    """The folder of the browsers' profiles, with a fake browser in place."""
    (tmp_path / "fake.py").write_text(FAKE)
    folder = tmp_path / "profiles"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(chromium, "_FLAGS", [str(tmp_path / "fake.py")])
    chromium._SPARE.close()
    yield folder
    chromium._SPARE.close()


def evaluate(script, *, timeout=60, keep=60):
    with borrow(sys.executable, timeout=timeout, keep=keep) as browser:
        return browser.evaluate(script)


def wait_until_empty(folder):
    deadline = time.monotonic() + 30
    while any(folder.glob("ctxmode-*")):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_browser_is_kept_until_its_time_is_up(profiles):
    first = evaluate("os.getpid()")
    assert evaluate("'好' * 500_000") == "好" * 500_000
    assert evaluate("os.getpid()", keep=0.01) == first
    wait_until_empty(profiles)
    assert evaluate("os.getpid()", keep=0) != first
    assert not any(profiles.iterdir())


def test_a_browser_that_hangs_or_dies_is_replaced(profiles):
    with pytest.raises(Unavailable, match=r"did not finish within 0\.2 s"):
        evaluate("time.sleep(60)", timeout=0.2)
    with pytest.raises(Unavailable, match=r"exit 1\)\. Out of memory"):
        evaluate("sys.exit('Out of memory')")
    assert not any(profiles.glob("ctxmode-*"))
    assert evaluate("1 + 1") == 2


@pytest.mark.skipif(sys.platform == "win32", reason="no shell stands around the browser there")
def test_a_browser_ends_and_leaves_nothing_when_its_owner_is_killed(profiles):
    with borrow(sys.executable, timeout=60, keep=0) as browser:
        browser.evaluate("0")
        browser._requests.close()  # as the system does
        wait_until_empty(profiles)


def test_a_missing_program_is_named():
    with pytest.raises(Unavailable, match="Cannot start no-such-browser"):
        chromium.Chromium("no-such-browser")
