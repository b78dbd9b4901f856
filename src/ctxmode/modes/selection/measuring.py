"""Puts Chromium's boxes and computed values on a page's elements."""

import mimetypes
import re
from base64 import b64encode
from functools import cache

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from ctxmode.modes.selection.connectors.browser import Document, Job, Measured, Scene
from ctxmode.modes.selection.readers import geometry
from ctxmode.modes.selection.readers.cascade import INHERITED, Style, forceable
from ctxmode.modes.selection.readers.css_conditions import Screen
from ctxmode.modes.selection.readers.element import Element
from ctxmode.modes.selection.readers.geometry import Matrix
from ctxmode.modes.selection.readers.html import STATES, Page, set_property
from ctxmode.modes.selection.readers.values import colour
from ctxmode.modes.selection.stylesheets import Loader, Styles, base_of, based
from ctxmode.text.source import Source

_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg")
_FONTS = (".woff2", ".woff", ".ttf", ".otf")
_LOADING = frozenset({"href", "rel", "src", "srcset", "srcdoc", "data", "http-equiv", "loading"})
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


def document_for(page: Source, styles: list[Styles], loader: Loader, screen: Screen) -> Document:
    """Only images and fonts move boxes, so only they are loaded, and here rather than by the browser."""

    def inlined(holder: Source, address: str, suffixes: tuple[str, ...]) -> str:
        path = re.split("[?#]", address)[0].lower()
        is_wanted = suffixes is _IMAGES or path.endswith(suffixes)
        asset = loader.open(holder, address, suffixes) if is_wanted else None
        kind = mimetypes.guess_type(path)[0] or "image/png"
        return f"data:{kind};base64,{b64encode(asset.content).decode()}" if asset else "data:,"

    def with_fonts(own: Styles) -> str:
        return _FONT_FACE.sub(
            lambda face: _URL.sub(lambda url: f"url({inlined(own.source, url[1], _FONTS)})", face[0]),
            forceable(own.text),
        )

    tree = LexborHTMLParser(page.text)
    base, unseen = base_of(tree), {node.mem_id for node in tree.css("noscript img, img:not([src])")}
    for node in tree.css("link, base, meta, iframe, frame, object, embed, source, img, style"):
        address = based(base, node.attributes.get("src") or "data:,")
        for name in _LOADING & node.attributes.keys():
            del node.attrs[name]
        if node.tag == "style":
            node.attrs["media"] = "not all"
        elif node.tag == "img" and node.mem_id not in unseen:
            node.attrs["src"] = address if address.startswith("data:") else inlined(page, address, _IMAGES)
    return Document(tree.html or "", [with_fonts(own) for own in styles], *screen)


def job_for(page: Page, styles: dict[str, list[Style]]) -> Job:
    """`styles` has the page's in each state, and under "" as it is."""
    kinds: dict[tuple[Style, ...], int] = {}
    nodes = [
        (node.parent, node.place, kinds.setdefault(own, len(kinds)))
        for node, own in zip(page.nodes, zip(*styles.values(), strict=True), strict=True)
    ]
    said = ([name for one in own for name in (*one.values, *one.inherited)] for own in kinds)
    asked = [list(dict.fromkeys([*_USUAL, *names])) for names in said]
    return Job(nodes, page.chosen, asked, {name: STATES[name][:2] for name in styles if name})


def measured(page: Page, styles: list[Style], scene: Scene) -> list[Element]:
    tables = [{name: _RGB.sub(_hex, value) for name, value in own.items()} for own in scene.values]

    @cache
    def computed(style: Style, own: int, outer: int | None) -> Element:
        written = page.look(style, outer is None)
        look = replace(written, layout=dict(written.layout), style=dict(written.style))
        said, inherited = written.properties, {} if outer is None else tables[outer]
        for name, value in tables[own].items():
            is_unusual = value not in _USUAL.get(name, (value,)) and not value.startswith("0px none")
            is_own = name not in INHERITED or value != inherited.get(name)
            # A side or a shorthand that was written already says it.
            is_implied = any(one.startswith(name + "-") or name.startswith(one + "-") for one in said)
            # The browser knows nothing of a variable that is broken, or that only a file of tokens defines.
            used = written.tokens.get(name, ())
            is_known = all(one.value and all("--" in step for step in one.chain) for one in used)
            if name in said:
                is_shown = is_known and not _AS_WRITTEN.match(name)
            else:  # a container query may have set it, or the browser's own styles
                is_shown = name in style.values or (is_unusual and is_own and not is_implied)
            if value and is_shown:
                set_property(look, name, value)
        return look

    elements, frames = page.elements(styles), [Matrix()] * len(styles)
    for at, (element, node, own) in enumerate(zip(elements, page.nodes, scene.nodes, strict=True)):
        frames[at] = frames[node.parent]
        if own:
            outer = scene.nodes[node.parent] if at != page.chosen else None
            look = computed(styles[at], own.values, outer.values if outer else None)
            element.layout, element.style = look.layout, look.style
            element.hidden = tables[own.values]["display"] == "none"
            frames[at] = _place(element, own, frames[at])
    return elements


def _place(element: Element, own: Measured, outer: Matrix) -> Matrix:
    """Give the element its boxes, and return the transform from its coordinates to the page's."""
    if not own.bounds:
        return outer
    x, y, across, down = own.bounds
    element.canvas = geometry.rounded(x, y, across, down)
    if not own.turn:
        element.box = geometry.rounded(x - outer.e, y - outer.f, across, down)
        return Matrix(1, 0, 0, 1, x, y)
    local, centre = Matrix(*own.turn[:4]), (x + across / 2, y + down / 2)
    world = outer.after(local)
    size = (across, down) if world[:4] == (1, 0, 0, 1) else own.turn[4:]  # the latter is rounded to pixels
    element.box = geometry.unturned(local.centred(size, outer.undo(*centre)), *size)
    element.layout = element.layout | geometry.orientation(local)
    return world.centred(size, centre)


def _hex(found: re.Match[str]) -> str:
    red, green, blue = (int(channel) / 255 for channel in found.groups()[:3])
    return colour(red, green, blue, float(found[4] or 1))
