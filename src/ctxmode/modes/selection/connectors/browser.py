"""Measures a page in Chromium. The page is given whole, runs no script, and can load nothing."""

import os
import re
import secrets
import shutil
import subprocess
import tempfile
from html import unescape
from pathlib import Path
from typing import Annotated

import msgspec

from ctxmode.errors import Unavailable
from ctxmode.settings.files import Section, Settings

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_FLAGS = (
    *("--headless", "--dump-dom", "--virtual-time-budget=10000", "--disable-gpu", "--hide-scrollbars"),
    *("--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-extensions", "--disable-quic", "--use-mock-keychain", "--password-store=basic"),
    *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"),
    # The address bar's pages, which even a headless browser loads, are a third of its start.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,"
    "PreloadTopChromeWebUI,SpareRendererForSitePerProcess,MediaRouter,OptimizationHints,Translate",
)
# A headless browser has no mouse, so `@media (hover: hover)` would hide hover states.
_MOUSE = "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"
# The sandboxed frame inherits this policy. Without `allow-scripts` it runs nothing and cannot navigate.
_HARNESS = """<!doctype html><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline';
img-src data:; font-src data:; base-uri 'none'; form-action 'none'; script-src 'nonce-{nonce}'">
<body><script nonce="{nonce}">const [source, job] = {inputs};
{script}</script>"""


class BrowserSettings(Section, frozen=True):
    path: str = ""
    """Chromium, Chrome or Edge. Left out, the usual places are tried."""
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 30


class Document(msgspec.Struct):
    html: str
    sheets: list[str]
    """In place of the page's own."""
    width: int
    height: int
    scheme: str


class Job(msgspec.Struct):
    nodes: list[tuple[int, int, int]]
    """The elements to measure: each one's parent in this list, its place there, and its `properties`."""
    chosen: int
    """Those before it are its ancestors."""
    properties: list[list[str]]
    states: dict[str, tuple[dict[str, str], dict[str, str]]]
    """The attributes that force each state: the chosen element's, and its ancestors'."""


class Measured(msgspec.Struct, array_like=True, gc=False):
    values: int
    """Which of the scene's."""
    bounds: tuple[float, float, float, float] | None
    turn: tuple[float, float, float, float, float, float] | None = None
    """If it or an ancestor has a transform: its own matrix, then its size before any."""


class Scene(msgspec.Struct):
    values: list[dict[str, str]]
    nodes: list[Measured | None]


def find_browser(settings: Settings) -> str:
    own = settings.section("browser", BrowserSettings).path
    return own or next(filter(None, map(shutil.which, _PROGRAMS)), "")


def measure(document: Document, job: Job, settings: Settings) -> dict[str, Scene]:
    """The page in each state, and under "" as it is."""
    program, timeout = find_browser(settings), settings.section("browser", BrowserSettings).timeout
    harness = _HARNESS.format(
        nonce=secrets.token_hex(16),
        inputs=msgspec.json.encode((document, job)).decode().replace("<", "\\u003c"),
        script=Path(__file__).with_suffix(".js").read_text(encoding="utf-8"),
    )
    with tempfile.TemporaryDirectory(prefix="ctxmode-", ignore_cleanup_errors=True) as folder:
        (page := Path(folder, "page.html")).write_text(harness, encoding="utf-8")
        # Chromium refuses to start as root with its sandbox on.
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        blink = f"--blink-settings={_MOUSE},preferredColorScheme={int(document.scheme != 'dark')}"
        profile = f"--user-data-dir={Path(folder, 'profile')}"
        command = [program, *_FLAGS, *as_root, blink, profile, page.as_uri()]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise Unavailable(f"{program} did not finish within {timeout:g} s.") from None
        except OSError as error:
            raise Unavailable(f"Cannot start {program}: {error.strerror}.") from None
    if not (found := re.search(r"<output>(.*)</output>", done.stdout.decode("utf-8", "replace"), re.DOTALL)):
        said = done.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2][-200:]
        raise Unavailable(f"{program} measured nothing (exit {done.returncode}). {said}")
    try:
        return msgspec.json.decode(unescape(found[1]), type=dict[str, Scene])
    except msgspec.MsgspecError:
        raise Unavailable(f"{program} could not measure the page: {found[1][:200]}") from None
