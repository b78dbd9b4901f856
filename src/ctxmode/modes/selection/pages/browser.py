"""Measures a page in Chromium. The page is given whole, runs no script, and can load nothing."""

import os
import re
import secrets
import subprocess
import tempfile
from html import unescape
from pathlib import Path
from typing import Annotated

import msgspec

from ctxmode.errors import Unavailable
from ctxmode.settings.files import Section, Settings
from ctxmode.settings.programs import find_program

_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_FLAGS = (
    "--headless",
    "--dump-dom",
    "--virtual-time-budget=10000",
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
    # The address bar's pages, which even a headless browser loads, are a third of its start.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,"
    "PreloadTopChromeWebUI,SpareRendererForSitePerProcess,MediaRouter,OptimizationHints,Translate",
)
# A headless browser has no mouse, so `@media (hover: hover)` would hide hover states.
_MOUSE = "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"
_COLOUR_SCHEMES = {"dark": 0, "light": 1}
# The sandboxed frame inherits this policy. Without `allow-scripts` it runs nothing and cannot navigate.
_HARNESS = """<!doctype html><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline';
img-src data:; font-src data:; base-uri 'none'; form-action 'none'; script-src 'nonce-{nonce}'">
<body><script nonce="{nonce}">const [source, job] = {inputs};
{script}</script>"""
_OUTPUT = re.compile(r"<output>(.*)</output>", re.DOTALL)


class BrowserSettings(Section, frozen=True):
    """The [browser] table."""

    path: str = ""
    """Chromium, Chrome or Edge. Left out, the usual places are tried."""
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 30


class Document(msgspec.Struct):
    """A page that needs nothing else, and the screen to show it on."""

    html: str
    sheets: list[str]
    """In place of the page's own."""
    width: int
    height: int
    scheme: str


class Job(msgspec.Struct):
    """What to measure."""

    chosen: int
    """The chosen element's index in `nodes`. Those before it are its ancestors."""
    nodes: list[tuple[int, int, int]] = []
    """Each element's parent in this list, its place under that, and the index of its `properties`."""
    properties: list[list[str]] = []
    states: dict[str, tuple[dict[str, str], dict[str, str]]] = {}
    """The attributes that force each state: the chosen element's, and its ancestors'."""


class Transform(msgspec.Struct, array_like=True, gc=False):
    """An element's own matrix, and its size before any transform."""

    matrix: tuple[float, float, float, float]
    size: tuple[float, float]


class Measurement(msgspec.Struct, array_like=True, gc=False):
    """What the browser found of one element."""

    values: int
    """An index into the scene's."""
    bounds: tuple[float, float, float, float] | None
    transform: Transform | None = None
    """Given if it or an ancestor has one."""


class Scene(msgspec.Struct):
    """The page in one state. Elements with equal computed values share an entry of `values`."""

    values: list[dict[str, str]]
    nodes: list[Measurement | None]


def find_browser(settings: Settings) -> str:
    """The program to run, or "" if there is none."""
    configured = settings.section("browser", BrowserSettings).path
    return configured or next(filter(None, map(find_program, _PROGRAMS)), "")


def measure(document: Document, job: Job, settings: Settings) -> dict[str, Scene]:
    """The page in each state, and under "" as it is."""
    program = find_browser(settings)
    harness = _HARNESS.format(
        nonce=secrets.token_hex(),
        inputs=msgspec.json.encode((document, job)).decode().replace("<", "\\u003c"),
        script=Path(__file__).with_suffix(".js").read_text(encoding="utf-8"),
    )
    timeout = settings.section("browser", BrowserSettings).timeout
    finished = _run(program, harness, scheme=document.scheme, timeout=timeout)
    output = _OUTPUT.search(finished.stdout.decode("utf-8", "replace"))
    if not output:
        last_line = finished.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2]
        raise Unavailable(f"{program} measured nothing (exit {finished.returncode}). {last_line:.200}")
    try:
        return msgspec.json.decode(unescape(output[1]), type=dict[str, Scene])
    except msgspec.MsgspecError:
        raise Unavailable(f"{program} could not measure the page: {output[1]:.200}") from None


def _run(program: str, harness: str, *, scheme: str, timeout: float) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryDirectory(prefix="ctxmode-", ignore_cleanup_errors=True) as folder:
        page = Path(folder, "page.html")
        page.write_text(harness, encoding="utf-8")
        command = [
            program,
            *_FLAGS,
            f"--blink-settings={_MOUSE},preferredColorScheme={_COLOUR_SCHEMES[scheme]}",
            f"--user-data-dir={Path(folder, 'profile')}",
        ]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            command.append("--no-sandbox")  # Chromium refuses to start as root with its sandbox on
        command.append(page.as_uri())
        try:
            return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise Unavailable(f"{program} did not finish within {timeout:g} s.") from None
        except OSError as error:
            raise Unavailable(f"Cannot start {program}: {error.strerror}.") from None
