"""Which elements of a web page are boilerplate: navigation, banners, footers and what is hidden."""

import re
from functools import lru_cache

from msgspec import Struct

_ATTRIBUTE = re.compile(r"""([^\s/=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_TAGS = ("nav", "footer", "dialog", "menu", "button")
_ROLES = ("navigation", "banner", "contentinfo", "complementary", "search", "dialog")
_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|footer|breadcrumbs?|cookies?|consent|ads?|advert\w*|"
    r"social|toc|headerlink|editsection|skip|popup|sr-only)(?:$|[\s_-])"
)
_CONTENT_NAME = re.compile(r"footnote|(?:^|\s)(?:note|warning|admonition|callout)(?:\s|$)")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")


class Element(Struct, gc=False):
    tag: str
    parent: "Element | None"
    role: str = ""
    """`boilerplate`, `content`, `main`, `anchor` for a link within the page, or nothing."""
    items: int = 0
    """The number of a list's latest item."""
    size: int = 0
    """Characters of text inside it."""
    linked: int = 0
    is_main: bool = False
    holds_main: bool = False
    is_dropped: bool = False


@lru_cache(maxsize=1024)
def described(tag: str, attributes: str) -> tuple[str, int, int, int]:
    """What a start tag tells: its role, a list's first number, and the columns and rows that a cell spans."""
    given = {name: a or b or c for name, a, b, c in _ATTRIBUTE.findall(attributes.lower())}
    if tag not in ("ol", "td", "th"):
        return _role(tag, given), 1, 1, 1
    numbers = (given.get(name, "")[:6] for name in ("start", "colspan", "rowspan"))
    start, columns, rows = (int(number) if number.isdecimal() else 1 for number in numbers)
    return _role(tag, given), start, columns or 1, rows or 1


def _role(tag: str, given: dict[str, str]) -> str:
    role = given.get("role")
    if tag == "main" or role == "main":
        return "main"
    # A heading's or section's id is made from its words, and says nothing of its role.
    names = given.get("class", "") + " " + (given.get("id", "") if tag in ("div", "ul") else "")
    is_hidden = (
        "hidden" in given or given.get("aria-hidden") == "true" or _HIDDEN.search(given.get("style", ""))
    )
    if role in ("note", "tabpanel") or given.get("hidden") == "until-found":  # a click away
        return "content"
    if not is_hidden and _CONTENT_NAME.search(names):
        return "content"
    if (
        is_hidden
        or tag in _TAGS
        or role in _ROLES
        or (_NAME.search(names) and "section" not in names.split())
    ):
        return "boilerplate"
    return "anchor" if tag == "a" and given.get("href", "").startswith("#") else ""


def drop_boilerplate(elements: list[Element]) -> None:
    """A wrapper named `has-sidebar` is no boilerplate: it holds the content, or most of the text."""
    for element in reversed(elements):
        element.linked = element.size if element.role == "anchor" else element.linked
        element.is_main = element.role == "main"
        element.holds_main |= element.is_main
        if element.tag in ("ul", "ol") and element.linked > 0.9 * element.size:
            element.role = "boilerplate"  # a table of contents
        if parent := element.parent:
            if element.role == "anchor" and element.size == 1 and parent.tag[:1] == "h":
                element.role = "boilerplate"  # a heading's `#` or `¶`
            parent.linked += element.linked
            parent.size += element.size
            parent.holds_main |= element.holds_main
    total = elements[0].size
    has_main = any(element.is_main and element.size * 10 > total for element in elements)
    for element in elements[1:]:
        assert element.parent
        element.is_main |= element.parent.is_main
        is_content = element.holds_main or (element.size * 2 > total and element.tag != "nav")
        is_outside = has_main and not (element.is_main or element.holds_main or element.tag == "h1")
        is_boilerplate = element.role == "boilerplate" and not is_content
        element.is_dropped = element.parent.is_dropped or is_outside or is_boilerplate
