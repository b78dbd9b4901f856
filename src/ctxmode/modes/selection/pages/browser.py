"""Measures a page in Chromium. The page is given whole, runs no script, and can load nothing."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec

from ctxmode.modes.selection.pages.chromium import Chromium, borrow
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


class BrowserSettings(Section, frozen=True):
    """The [browser] table."""

    path: str = ""
    """Chromium, Chrome or Edge. Left out, the usual places are tried."""
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 30
    keep: Annotated[float, msgspec.Meta(ge=0)] = 120
    """How many seconds an idle browser waits for the next page."""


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


@contextmanager
def opened(document: Document, settings: Settings) -> Iterator[Callable[[Job], Future[dict[str, Scene]]]]:
    """Lay the page out in the background, and give a function that then measures it, there too.

    That function's result is the page in each state, and under "" as it is. Wait for it inside the block.
    """
    limits = settings.section("browser", BrowserSettings)
    with (
        borrow(find_browser(settings), timeout=limits.timeout, keep=limits.keep) as browser,
        ThreadPoolExecutor(max_workers=1) as pool,
    ):
        loading = pool.submit(_load, browser, document)

        def measure(job: Job) -> dict[str, Scene]:
            loading.result()
            scenes = browser.evaluate(f"measurePage({_as_script(job)})")
            return msgspec.json.decode(scenes, type=dict[str, Scene])

        try:
            yield lambda job: pool.submit(measure, job)
        except BaseException:
            browser.kill()  # or the pool would wait for a layout that nobody wants
            raise


def _load(browser: Chromium, document: Document) -> None:
    scheme = {"name": "prefers-color-scheme", "value": document.scheme}
    browser.call("Emulation.setEmulatedMedia", features=[scheme])
    browser.evaluate(Path(__file__).with_suffix(".js").read_text(encoding="utf-8"))
    browser.evaluate(f"loadPage({_as_script(document)})")


def _as_script(value: Document | Job) -> str:
    """An expression for the value. JSON is parsed faster than a script is."""
    text = msgspec.json.encode(value).decode()
    return f"JSON.parse({msgspec.json.encode(text).decode()})"
