"""What Word, Excel and PowerPoint files share: XML parts in an archive, and the relationships among them."""

import posixpath
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser
from zipfile import ZipFile

from ctxmode.errors import TooLarge, Unreadable

_LARGEST_PART = 64 << 20  # bytes of XML, whose tree takes some 15 times as much memory
_LONGEST_NUMBER = 7  # digits
_NAMES_CACHED = 1024


class Relationship(NamedTuple):
    """What a part refers to: another part's name in the archive, or an outside address."""

    kind: str
    target: str
    is_external: bool


class _Builder(TreeBuilder):
    """Refuses a DTD, whose entities could expand without bound."""

    def doctype(self, *_: object) -> None:
        raise Unreadable("The document declares XML entities, which Office never does, so it is refused.")


def member(archive: ZipFile, name: str) -> bytes:
    """Empty when there is none. It never reads past the size that the archive states."""
    if name not in archive.NameToInfo:
        return b""
    with archive.open(name) as file:
        return file.read(archive.getinfo(name).file_size + 1)


def part(archive: ZipFile, name: str) -> Element:
    """A member's XML, which is an empty element when there is no such member."""
    if name in archive.NameToInfo and archive.getinfo(name).file_size > _LARGEST_PART:
        raise TooLarge(
            f"The document's {name} unpacks to more than the {_LARGEST_PART >> 20} MB limit. "
            "Split the document, or save it as text."
        )
    return parse(member(archive, name) or b"<none/>")


def parse(xml: bytes) -> Element:
    """Without namespaces, which differ between the usual and strict formats. `r:id` keeps its prefix."""
    parser = XMLParser(target=_Builder())
    parser.feed(xml)
    root: Element = parser.close()
    for element in root.iter():
        element.tag = _local_name(element.tag)
        if element.attrib:
            element.attrib = {_local_name(name): value for name, value in element.attrib.items()}
    return root


@lru_cache(maxsize=_NAMES_CACHED)
def _local_name(name: str) -> str:
    return "r:id" if name.endswith("relationships}id") else name.rpartition("}")[2]


def relationships(archive: ZipFile, name: str) -> dict[str, Relationship]:
    """A part's relationships, by id."""
    folder, file = posixpath.split(name)
    found = {}
    for element in part(archive, f"{folder}/_rels/{file}.rels"):
        target = element.get("Target", "")
        is_external = element.get("TargetMode") == "External"
        if not is_external:
            target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        kind = element.get("Type", "").rpartition("/")[2]
        found[element.get("Id", "")] = Relationship(kind, target, is_external)
    return found


def targets(related: dict[str, Relationship], kind: str) -> list[str]:
    return [relationship.target for relationship in related.values() if relationship.kind == kind]


def address_of(link: Element | None, related: dict[str, Relationship]) -> str:
    """Where a hyperlink leads, or "" when that is inside the document."""
    if link is None:
        return ""
    relationship = related.get(link.get("r:id", ""))
    if not relationship or not relationship.is_external:
        return ""
    fragment = link.get("anchor") or link.get("location")
    return f"{relationship.target}#{fragment}" if fragment else relationship.target


def outermost(element: Element, tags: Collection[str], skipped: Collection[str]) -> Iterator[Element]:
    """The descendants with these tags that are inside no other, nor inside a `skipped` tag."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in skipped:
            yield from outermost(child, tags, skipped)


def value_of(element: Element | None, path: str) -> str:
    """The `val` attribute of the element at a path, or ""."""
    for tag in path.split("/"):  # one tag at a time is found far faster than a path
        if element is None:
            break
        element = element.find(tag)
    return "" if element is None else element.get("val", "")


def is_on(value: str | None) -> bool:
    return value in ("1", "true", "on")


def number_of(text: str, default: int) -> int:
    if text.removeprefix("-").isdecimal() and len(text) <= _LONGEST_NUMBER:
        return int(text)
    return default
