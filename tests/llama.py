"""A real llama.cpp server with a small chat model, which .ci/setup/chat.sh installs.

In a test module: `from tests.llama import llama  # noqa: F401`. The fixture is the server's URL, without /v1.
"""

import os
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest

from tests.servers import free_port

TOOLS = Path(__file__).resolve().parent.parent / ".tools"
SERVER, MODEL = TOOLS / "llama" / "bin" / "llama-server", TOOLS / "smol.gguf"
CONTEXT = 2048


def wait_for(url, process):
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if httpx2.get(url, trust_env=False).status_code == 200:
                return
        time.sleep(0.1)
    raise RuntimeError(f"{process.args[0]} did not start")


@contextmanager
def llama_server():
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} -c {CONTEXT} --parallel 1 --threads 1 --jinja".split()
    process = subprocess.Popen(
        [SERVER, "-m", MODEL, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        wait_for(f"http://127.0.0.1:{port}/health", process)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def llama(require):
    require(os.name != "nt", "a Windows build of llama.cpp")
    require(SERVER.exists() and MODEL.exists(), "llama.cpp with a model (.ci/setup/chat.sh)")
    with llama_server() as url:
        yield url
