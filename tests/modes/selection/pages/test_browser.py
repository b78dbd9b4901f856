import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctxmode import Workspace
from ctxmode.connectors.access import Access
from ctxmode.modes.selection.pages.browser import find_browser
from tests.modes.selection.drawing import state

PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{0}"/>'


@pytest.fixture
def chromium(workspace, require):
    return require(find_browser(workspace.settings), "Chromium")


def test_boxes_computed_values_and_states(workspace, project, chromium):
    (project / "a.html").write_text(
        """<!doctype html><style>
        :root { --ink: rebeccapurple } body { margin: 0; font-size: 10px }
        #turned { position: absolute; left: 70px; top: 30px; width: 100px; height: 40px;
                  transform: rotate(90deg) }
        button { position: absolute; left: 1em; top: 10px; width: 20px; height: 10px; font-size: 1em;
                 scale: -1 1; color: var(--ink); transition: all 5s }
        button:hover { color: red; width: 50% }
        @media (max-width: 400px) and (prefers-color-scheme: dark) { button { opacity: 0.5 } }
        </style><div id="turned"><button>好 &lt;/script></button></div>""",
        encoding="utf-8",
    )
    cut = workspace.slice("a.html", node="button", viewport="375x600", theme="dark")
    element = cut.data["element"]
    assert element["text"] == "好 </script>" and not cut.data["notes"]
    assert element["box"] == {"x": 10, "y": 10, "width": 20, "height": 10}
    assert element["canvas"] == {"x": 120, "y": 10, "width": 10, "height": 20}
    assert (element["layout"]["flip"], element["layout"]["left"]) == ("horizontal", "10px")
    assert (element["style"]["color"], element["style"]["opacity"]) == ("#663399", "0.5")
    assert state(element, "hover") == {"size": "50x10", "width": "50%", "color": "#ff0000"}


def test_a_minified_page_with_modern_css(workspace, project, chromium):
    (project / "red.css").write_text("#x{color:red}")
    (project / "a.html").write_text(
        "<!doctype html><style>@import 'red.css' layer(a);body{container-type:inline-size;margin:0}"
        "p{color:#000;margin:0}@media (hover:hover){p:hover{color:#00f}}@container (width>1px){p{gap:3px}}"
        "</style><body><noscript>Turn scripts on</noscript><p id=x>Hi<span hidden><b>Later</b></span>"
    )
    element = workspace.slice("a.html", node="p").data["element"]
    assert (element["style"]["color"], element["layout"]["gap"], element["box"]["y"]) == ("#000000", "3px", 0)
    assert state(element, "hover") == {"color": "#0000ff"}
    assert "box" not in element["children"][0]["children"][0]


def test_a_page_gains_no_file_or_network_access(workspace, project, chromium):
    (project / "own.svg").write_text(PICTURE.format(33))
    (outside := project.parent / "outside.svg").write_text(PICTURE.format(77))
    (sheet := project.parent / "outside.css").write_text("body { padding: 55px }")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        (project / "a.html").write_text(
            f"""<!doctype html><meta http-equiv="refresh" content="0;url={url}">
            <link rel="preconnect" href="{url}">
            <style>@import "{sheet.as_uri()}"; @import "{url}a.css"; body {{ background: url({url}b) }}
            @font-face {{ font-family: f; src: url({url}f.woff) }} p {{ font-family: f }}
            span {{ display: inline-block; content: url({outside.as_uri()}) }}</style>
            <body onload="document.body.style.padding = '66px'"><img src="own.svg">
            <img src="../outside.svg">
            <img src="{outside.as_uri()}"><span></span><img src="{url}i.png">
            <iframe src="{url}"></iframe><p>Hi</p>
            <video src="{url}v" poster="{url}p"></video><script src="{url}s.js"></script>
            <script>document.body.style.padding = "66px"; fetch("{url}")</script>"""
        )
        cut = workspace.acting_for(Access.for_model(workspace.settings)).slice(
            "a.html", node="body", budget=3000
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    body = cut.data["element"]
    widths = [child["box"]["width"] for child in body["children"]]
    assert widths[0] == 33 and 77 not in widths and "padding" not in body["layout"]


def test_a_browser_that_fails_leaves_the_written_values(project, home):
    (home / "config.toml").write_text(f"[browser]\npath = '{sys.executable}'\n")
    with Workspace() as workspace:
        cut = workspace.slice(b"<p style='top: 1em'>Hi</p>", node="p")
    assert "top:1em" in cut.text and "without boxes" in cut.text and "measured nothing" in cut.text


def test_one_browser_measures_page_after_page_and_nothing_carries_over(workspace, chromium, monkeypatch):
    css = "p { width: 50vw } @media (prefers-color-scheme: dark) { p { width: 1px; color: red } }"
    dark = workspace.slice(f"<style>{css}</style><p>One".encode(), node="p", theme="dark").data["element"]
    monkeypatch.delattr("ctxmode.modes.selection.pages.chromium._spawn")
    light = workspace.slice(f"<style>{css}</style><p>Two".encode(), node="p", viewport="400x300").data[
        "element"
    ]
    assert (dark["box"]["width"], dark["style"]["color"]) == (1, "#ff0000")
    assert (light["box"]["width"], light["style"]["color"]) == (200, "#000000")


def test_pages_are_measured_side_by_side(workspace, chromium):
    def width_of(width):
        cut = workspace.slice(f"<p style='width: {width}px'>Hi".encode(), node="p")
        return cut.data["element"]["box"]["width"]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(width_of, [10, 20, 30, 40])) == [10, 20, 30, 40]
