"""What Word and Excel files share: XML parts in an archive, and tables."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser
from zipfile import ZipFile

from ctxmode.errors import Unreadable
from ctxmode.readers.documents import no_heading


def member(archive: ZipFile, name: str) -> bytes:
    """Empty when there is none. It never reads past the size that the archive states."""
    if name not in archive.NameToInfo:
        return b""
    with archive.open(name) as file:
        return file.read(archive.getinfo(name).file_size + 1)


class _Builder(TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise Unreadable("The document declares XML entities, which Office never does, so it is refused.")


def part(archive: ZipFile, name: str) -> Element:
    """Without namespaces, which differ between the usual and strict formats."""
    parser = XMLParser(target=_Builder())
    parser.feed(member(archive, name) or b"<none/>")
    root: Element = parser.close()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        if element.attrib:
            element.attrib = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
    return root


def value_of(element: Element | None, path: str) -> str:
    for tag in path.split("/"):  # one tag at a time is found far faster than a path
        element = None if element is None else element.find(tag)
    return "" if element is None else element.get("val", "")


def number_of(text: str, default: int) -> int:
    return int(text) if text.isdecimal() and len(text) < 8 else default


def markdown_table(rows: list[list[str]]) -> Iterator[str]:
    """Any title rows, which have few cells filled, and then the table."""
    rows = [row for row in rows if any(row)]
    filled = [len(row) - row.count("") for row in rows[:10]]
    header = next((at for at, count in enumerate(filled) if count >= 0.6 * max(filled)), 0)
    yield from (no_heading(" ".join(" ".join(title).split())) for title in rows[:header])
    # No cell holds a zero byte, so a row can be tidied at once.
    spaced = (" ".join(" \0 ".join(row).split()) for row in rows[header:])
    lines = ["| " + line.replace("|", "\\|").replace("\0", "|") + " |" for line in spaced]
    if lines:
        yield "\n".join([lines[0], "|" + "-|" * len(rows[header]), *lines[1:]])
