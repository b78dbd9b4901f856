"""Which elements of a web page are boilerplate: navigation, banners, footers and what is hidden."""

import re
from functools import lru_cache

from msgspec import Struct

BOILERPLATE = "boilerplate"
_CONTENT = "content"
_MAIN = "main"
_ANCHOR = "anchor"  # a link within the page

_BOILERPLATE_TAGS = ("nav", "footer", "dialog", "menu", "button")
_BOILERPLATE_ARIA_ROLES = ("navigation", "banner", "contentinfo", "complementary", "search", "dialog")
_BOILERPLATE_NAME = re.compile(
    r"""
    (?:^|[\s_-])
    (?: nav | navbar | navigation | menu | sidebar | footer | breadcrumbs? | cookies? | consent | ads?
      | advert\w* | social | toc | headerlink | editsection | skip | popup | sr-only
    )
    (?:$|[\s_-])
    """,
    re.VERBOSE,
)
_CONTENT_NAME = re.compile(r"footnote|(?:^|\s)(?:note|warning|admonition|callout)(?:\s|$)")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_CACHED_NAMES = 1024
_CONTENTS_SHARE = 0.9  # of a list's text in anchors, above which it is a table of contents
_LEAST_MAIN_SHARE = 0.1  # of the page's text
_MOST_BOILERPLATE_SHARE = 0.5


class Element(Struct, gc=False):
    """A block, or another element that has a role."""

    tag: str
    parent: "Element | None"
    role: str = ""
    items: int = 0
    """The number of a list's latest item."""
    size: int = 0
    """Characters of text inside it."""
    anchored: int = 0
    """How many of those are in links within the page."""
    is_main: bool = False
    holds_main: bool = False
    is_dropped: bool = False


def role_of(tag: str, attributes: dict[str, str]) -> str:
    """`boilerplate`, `content`, `main`, `anchor` or nothing."""
    aria_role = attributes.get("role")
    if tag == "main" or aria_role == "main":
        return _MAIN
    is_a_click_away = aria_role == "tabpanel" or attributes.get("hidden") == "until-found"
    if is_a_click_away or aria_role == "note":
        return _CONTENT
    if _is_hidden(attributes):
        return BOILERPLATE
    names = attributes.get("class", "")
    # A heading's or section's id is made from its words, and says nothing of its role.
    if tag in ("div", "ul"):
        names += " " + attributes.get("id", "")
    named_role = _role_by_name(names) if names else ""
    if named_role:
        return named_role
    if tag in _BOILERPLATE_TAGS or aria_role in _BOILERPLATE_ARIA_ROLES:
        return BOILERPLATE
    if tag == "a" and attributes.get("href", "").startswith("#"):
        return _ANCHOR
    return ""


@lru_cache(_CACHED_NAMES)
def _role_by_name(names: str) -> str:
    if _CONTENT_NAME.search(names):
        return _CONTENT
    if _BOILERPLATE_NAME.search(names) and "section" not in names.split():
        return BOILERPLATE
    return ""


def _is_hidden(attributes: dict[str, str]) -> bool:
    if "hidden" in attributes or attributes.get("aria-hidden") == "true":
        return True
    return "style" in attributes and bool(_HIDDEN_STYLE.search(attributes["style"]))


def drop_boilerplate(elements: list[Element]) -> None:
    """Set `is_dropped` on a page's elements, which are given in order from the root."""
    _sum_up(elements)
    total = elements[0].size
    has_main = any(element.is_main and element.size > _LEAST_MAIN_SHARE * total for element in elements)
    for element in elements[1:]:
        assert element.parent
        element.is_main |= element.parent.is_main
        is_outside = has_main and not (element.is_main or element.holds_main or element.tag == "h1")
        is_boilerplate = element.role == BOILERPLATE and not _holds_content(element, total)
        element.is_dropped = element.parent.is_dropped or is_outside or is_boilerplate


def _holds_content(element: Element, total: int) -> bool:
    """A wrapper named `has-sidebar` is no boilerplate."""
    return element.holds_main or (element.size > _MOST_BOILERPLATE_SHARE * total and element.tag != "nav")


def _sum_up(elements: list[Element]) -> None:
    """Add each element's counts to its parent's, and find the roles that only those counts tell."""
    for element in reversed(elements):
        parent = element.parent
        if element.role == _MAIN:
            element.is_main = True
            element.holds_main = True
        elif element.role == _ANCHOR:
            element.anchored = element.size
            if element.size == 1 and parent and parent.tag.startswith("h"):
                element.role = BOILERPLATE  # a heading's `#` or `¶`
        if element.tag in ("ul", "ol") and element.anchored > _CONTENTS_SHARE * element.size:
            element.role = BOILERPLATE
        if parent:
            parent.anchored += element.anchored
            parent.size += element.size
            parent.holds_main |= element.holds_main
