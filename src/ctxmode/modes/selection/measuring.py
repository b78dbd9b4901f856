"""Puts Chromium's boxes and computed values on a page's elements."""

import mimetypes
import re
from base64 import b64encode

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from ctxmode.connectors.browser import Job, Measured, Scene
from ctxmode.modes.selection.stylesheets import Loader, Styles
from ctxmode.readers.designs import geometry
from ctxmode.readers.designs.cascade import forceable
from ctxmode.readers.designs.css import Screen
from ctxmode.readers.designs.element import Box, Element
from ctxmode.readers.designs.geometry import Matrix
from ctxmode.readers.designs.html import INHERITED, State, set_property
from ctxmode.readers.designs.values import colour
from ctxmode.text.source import Source

_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg")
_FONTS = (".woff2", ".woff", ".ttf", ".otf")
# What a browser's own styles may set, and the values that are not worth saying.
_USUAL = {
    **dict.fromkeys(("color", "font-family", "font-size"), ()),
    **dict.fromkeys(("padding", "margin"), ("0px",)),
    **dict.fromkeys(("line-height", "font-style"), ("normal",)),
    **{"display": ("block", "inline"), "font-weight": ("400",), "text-align": ("start",)},
    **{"background-color": ("#00000000",), "text-decoration-line": ("none",), "border": ()},
}
# Computed, these say less than was written, or were switched off to measure.
_AS_WRITTEN = re.compile(
    r"((min-|max-)?(width|height)|background|background-image|mask.*|transform|grid.*|(transition|animation).*)$"
)
_RGB = re.compile(r"rgba?\((\d+), (\d+), (\d+)(?:, ([\d.]+))?\)")
_FONT_FACE = re.compile(r"@font-face\s*\{[^{}]*\}")
_URL = re.compile(r"""url\(\s*["']?(?!data:)([^"')]+)["']?\s*\)""")


def job_for(
    page: Source,
    styles: list[Styles],
    loader: Loader,
    screen: Screen,
    drawn: list[Element],
    states: dict[str, State],
) -> Job:
    """Only images and fonts move boxes, so only they are loaded, and here rather than by the browser."""

    def inlined(holder: Source, address: str, suffixes: tuple[str, ...]) -> str:
        is_wanted = re.split("[?#]", address)[0].lower().endswith(suffixes) or suffixes is _IMAGES
        if address.startswith("data:") or not (
            is_wanted and (asset := loader.open(holder, address, suffixes))
        ):
            return address if address.startswith("data:") else "data:,"
        kind = mimetypes.guess_type(re.split("[?#]", address)[0])[0] or "image/png"
        return f"data:{kind};base64,{b64encode(asset.content).decode()}"

    def scheme(css: str) -> str:
        return re.sub(
            r"prefers-color-scheme\s*:\s*(\w+)",
            lambda m: f"{'min' if m[1] == screen.scheme else 'max'}-width: 0px",
            css,
        )

    def prepared(own: Styles) -> tuple[str, str]:
        text = _FONT_FACE.sub(
            lambda face: _URL.sub(lambda url: f"url({inlined(own.source, url[1], _FONTS)})", face[0]),
            own.text,
        )
        return scheme(forceable(text)), scheme(own.media[-1] if own.media else "")

    tree = LexborHTMLParser(page.text)
    for node in tree.css("link, base, meta, iframe, frame, object, embed, source, img, style"):
        address = node.attributes.get("src")
        for name in {
            "href",
            "rel",
            "src",
            "srcset",
            "srcdoc",
            "data",
            "http-equiv",
            "loading",
        } & node.attributes.keys():
            del node.attrs[name]
        if node.tag == "img" and address:
            node.attrs["src"] = inlined(page, address, _IMAGES)
        elif node.tag == "style":
            node.attrs["media"] = "not all"
    asked = {element.id: dict.fromkeys(_USUAL) for element in drawn[0].walk() if element.type != "pseudo"}
    for element in (element for root in drawn for element in root.walk() if element.id in asked):
        asked[element.id] |= {
            name: None for name in element.layout | element.style if not _AS_WRITTEN.match(name)
        }
    return Job(
        tree.html or "",
        [prepared(own) for own in styles],
        screen.width,
        screen.height,
        list(asked),
        [list(names) for names in asked.values()],
        {name: (state.own, state.ancestors) for name, state in states.items()},
    )


def measured(root: Element, job: Job, scene: Scene) -> Element:
    by_id = dict(zip(job.selectors, scene.elements, strict=True))

    def apply(written: Element, outer: Matrix, inherited: dict[str, str]) -> Element:
        if not (own := by_id.get(written.id)):
            return written
        element = replace(written, layout=dict(written.layout), style=dict(written.style))
        values = {name: _RGB.sub(_hex, value) for name, value in own.values.items()}
        element.hidden = values["display"] == "none"
        said = written.properties
        for name, value in values.items():
            is_new = (
                name in _USUAL
                and value not in _USUAL[name]
                and not value.startswith("0px none")
                and (name not in INHERITED or value != inherited.get(name))
                # A side or a shorthand that was written already says it.
                and not any(one.startswith(name + "-") or name.startswith(one + "-") for one in said)
            )
            if not (value and (is_new or name in said)):
                continue
            # The browser knows nothing of a variable that is broken, or that only a file of tokens defines.
            used = written.tokens.get(name, ())
            if all(one.value and all("--" in step for step in one.chain) for one in used):
                set_property(element, name, value)
        if not element.hidden:
            outer, element.box, turned = _placed(own, outer)
            element.canvas, element.layout = geometry.rounded(*own.bounds), element.layout | turned
        element.children = [apply(child, outer, values) for child in written.children]
        return element

    around = Matrix()
    for ancestor in scene.ancestors:
        around = _placed(ancestor, around)[0]
    return apply(root, around, {})


def _placed(own: Measured, outer: Matrix) -> tuple[Matrix, Box, dict[str, str]]:
    x, y, across, down = own.bounds
    local, centre = Matrix(*own.transform), (x + across / 2, y + down / 2)
    world = outer.after(local)
    size = (across, down) if world[:4] == (1, 0, 0, 1) else own.size  # the latter is rounded to pixels
    box = geometry.unturned(local.centred(size, outer.undo(*centre)), *size)
    return world.centred(size, centre), box, geometry.orientation(local)


def _hex(found: re.Match[str]) -> str:
    red, green, blue = (int(channel) / 255 for channel in found.groups()[:3])
    return colour(red, green, blue, float(found[4] or 1))
