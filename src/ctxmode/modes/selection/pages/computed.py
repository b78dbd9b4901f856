"""What the browser is given and asked, and its boxes and computed values put on a page's elements."""

import mimetypes
import re
from base64 import b64encode
from functools import cache

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from ctxmode.modes.selection.elements import geometry
from ctxmode.modes.selection.elements.element import Element
from ctxmode.modes.selection.elements.geometry import Matrix
from ctxmode.modes.selection.elements.values import FULL_CHANNEL, colour
from ctxmode.modes.selection.pages.browser import Document, Job, Measurement, Scene
from ctxmode.modes.selection.pages.cascade import INHERITED, Style, with_forcible_states
from ctxmode.modes.selection.pages.conditions import Screen
from ctxmode.modes.selection.pages.page import STATES, Page, set_property
from ctxmode.modes.selection.pages.stylesheets import Loader, Stylesheet, base_of, with_base
from ctxmode.text.source import Source

_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg")
_FONTS = (".woff2", ".woff", ".ttf", ".otf")
_NOTHING = "data:,"
_LOADING_TAGS = "link, base, meta, iframe, frame, object, embed, source, img, style"
_LOADING_ATTRIBUTES = frozenset({"href", "rel", "src", "srcset", "srcdoc", "data", "http-equiv", "loading"})
# What a browser's own styles may set, and the values that are not worth saying.
_USUAL_VALUES = {
    "color": (),
    "font-family": (),
    "font-size": (),
    "padding": ("0px",),
    "margin": ("0px",),
    "line-height": ("normal",),
    "font-style": ("normal",),
    "display": ("block", "inline"),
    "font-weight": ("400",),
    "text-align": ("start",),
    "background-color": ("#00000000",),
    "text-decoration-line": ("none",),
    "border": (),
}
_NO_BORDER = "0px none"
_KEPT_AS_WRITTEN = re.compile(
    r"""
    (min-|max-)?(width|height) | background(-image)? | mask.* | transform | grid.*  # computed, they say less
    | (transition|animation).*                                                      # switched off to measure
    """,
    re.VERBOSE,
)
_RGB = re.compile(r"rgba?\((\d+), (\d+), (\d+)(?:, (?P<alpha>[\d.]+))?\)")
_FONT_FACE = re.compile(r"@font-face\s*\{[^{}]*\}")
_URL = re.compile(r"""url\(\s*["']?(?!data:)(?P<address>[^"')]+)["']?\s*\)""")


def document_for(page: Source, sheets: list[Stylesheet], loader: Loader, screen: Screen) -> Document:
    """Only images and fonts move boxes, so only they are loaded, and here rather than by the browser."""
    tree = LexborHTMLParser(page.text)
    base = base_of(tree)
    unseen = {node.mem_id for node in tree.css("noscript img, img:not([src])")}
    for node in tree.css(_LOADING_TAGS):
        address = with_base(base, node.attributes.get("src") or _NOTHING)
        for name in _LOADING_ATTRIBUTES & node.attributes.keys():
            del node.attrs[name]
        if node.tag == "style":
            node.attrs["media"] = "not all"
        elif node.tag == "img" and node.mem_id not in unseen:
            if not address.startswith("data:"):
                address = _data_url(loader.open(page, address, _IMAGES), address)
            node.attrs["src"] = address
    css = [_with_fonts(sheet, loader) for sheet in sheets]
    return Document(
        html=tree.html or "", sheets=css, width=screen.width, height=screen.height, scheme=screen.scheme
    )


def _with_fonts(sheet: Stylesheet, loader: Loader) -> str:
    def inline(url: re.Match[str]) -> str:
        address = url["address"]
        font = loader.open(sheet.source, address, _FONTS) if _path_of(address).endswith(_FONTS) else None
        return f"url({_data_url(font, address)})"

    return _FONT_FACE.sub(lambda face: _URL.sub(inline, face[0]), with_forcible_states(sheet.text))


def _path_of(address: str) -> str:
    return re.split("[?#]", address)[0].lower()


def _data_url(asset: Source | None, address: str) -> str:
    if not asset:
        return _NOTHING
    media_type, _ = mimetypes.guess_type(_path_of(address))
    return f"data:{media_type or 'image/png'};base64,{b64encode(asset.content).decode()}"


def job_for(page: Page, styles: dict[str, list[Style]]) -> Job:
    """`styles` has the page's in each state, and under "" as it is."""
    job = Job(chosen=page.chosen)

    @cache
    def index_of_properties(node_styles: tuple[Style, ...], is_chosen: bool) -> int:
        names = list(_USUAL_VALUES)
        for style in node_styles:
            names += style.values
            if is_chosen:  # only it shows what it inherits
                names += style.inherited
        job.properties.append(list(dict.fromkeys(names)))
        return len(job.properties) - 1

    for index, node_styles in enumerate(zip(*styles.values(), strict=True)):
        node = page.nodes[index]
        job.nodes.append((node.parent, node.place, index_of_properties(node_styles, index == page.chosen)))
    for name in filter(None, styles):
        job.states[name] = STATES[name].attributes, STATES[name].ancestor_attributes
    return job


def apply_scene(page: Page, elements: list[Element], styles: list[Style], scene: Scene) -> None:
    """Give the elements, which have these styles, the scene's boxes and values."""
    tables = [_with_hex_colours(values) for values in scene.values]

    @cache
    def appearance(style: Style, table: int, parent_table: int | None) -> Element:
        written = page.appearance(style, parent_table is None)
        inherited = {} if parent_table is None else tables[parent_table]
        computed = replace(written, layout=dict(written.layout), style=dict(written.style))
        written_names = written.properties.keys()
        for name, value in tables[table].items():
            if name in written_names:
                is_shown = _improves_on_written(name, written)
            else:  # a container query may have set it, or the browser's own styles
                is_shown = name in style.values or _is_notable(name, value, written, inherited)
            if value and is_shown:
                set_property(computed, name, value)
        return computed

    worlds = [Matrix()] * len(elements)
    for index, (element, node, measurement) in enumerate(zip(elements, page.nodes, scene.nodes, strict=True)):
        worlds[index] = worlds[node.parent]
        if not measurement:
            continue
        parent = scene.nodes[node.parent] if index != page.chosen else None
        computed = appearance(styles[index], measurement.values, parent.values if parent else None)
        element.layout = computed.layout
        element.style = computed.style
        element.hidden = tables[measurement.values]["display"] == "none"
        worlds[index] = _place(element, measurement, worlds[node.parent])


def _improves_on_written(name: str, written: Element) -> bool:
    # The browser knows nothing of a variable that is broken, or that only a file of tokens defines.
    for binding in written.tokens.get(name, ()):
        if not binding.value or not all("--" in step for step in binding.chain):
            return False
    return not _KEPT_AS_WRITTEN.fullmatch(name)


def _is_notable(name: str, value: str, written: Element, inherited: dict[str, str]) -> bool:
    """Whether a value that the page's CSS does not set on the element is worth showing."""
    if name not in _USUAL_VALUES or value in _USUAL_VALUES[name] or value.startswith(_NO_BORDER):
        return False
    if name in INHERITED and value == inherited.get(name):
        return False
    # A side or a shorthand that was written already says it.
    return not any(
        other.startswith(f"{name}-") or name.startswith(f"{other}-") for other in written.properties
    )


def _place(element: Element, measurement: Measurement, parent: Matrix) -> Matrix:
    """Give the element its boxes, and return the transform from its coordinates to the page's."""
    if not measurement.bounds:
        return parent
    x, y, width, height = measurement.bounds
    element.canvas = geometry.rounded(x, y, width, height)
    if not measurement.transform:
        element.box = geometry.rounded(x - parent.e, y - parent.f, width, height)
        return Matrix(e=x, f=y)
    local = Matrix(*measurement.transform.matrix)
    world = parent.after(local)
    centre = (x + width / 2, y + height / 2)
    # The size before any transform is rounded to pixels, so the bounds are better where they are the same.
    is_upright = world._replace(e=0, f=0) == Matrix()
    size = (width, height) if is_upright else measurement.transform.size
    element.box = geometry.unturned(local.centred(size, parent.undo(*centre)), *size)
    element.layout = element.layout | geometry.orientation(local)
    return world.centred(size, centre)


def _with_hex_colours(values: dict[str, str]) -> dict[str, str]:
    def as_hex(rgb: re.Match[str]) -> str:
        red, green, blue = (int(channel) / FULL_CHANNEL for channel in rgb.group(1, 2, 3))
        return colour(red, green, blue, float(rgb["alpha"] or 1))

    return {name: _RGB.sub(as_hex, value) for name, value in values.items()}
