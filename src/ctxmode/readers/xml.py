"""XML: small elements whole, each under the path and names of those around it.

Tags are only matched with each other. No entity is expanded, and nothing is fetched.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec import Struct

from ctxmode.readers.chunks import Chunker, listed, shortened
from ctxmode.readers.reading import Reading
from ctxmode.readers.records import WHOLE_RECORD
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source

_TAG = lazy_regex(
    r"""
    < (?: (?P<slash> /? ) (?P<name> [^\W\d][\w:.-]*+ ) (?>(?: [^<>"']++ | "[^"<]*+" | '[^'<]*+' )*) >
        | !-- .*? (?: --> | \Z )             # these two only look as if they held tags
        | !\[CDATA\[ .*? (?: \]\]> | \Z ) )
    """,
    re.VERBOSE | re.DOTALL,
)
_START = lazy_regex(r"\s*<(?:\?xml|!--|!DOCTYPE|[^\W\d])")
_START_LENGTH = 10_000  # characters
_NAME_ATTRIBUTE = lazy_regex(r"""\s(?:\w+:)?(?:name|id|key|title|Include)=(["'])(?P<value>[^"'<]+)\1""")
_NAME_ELEMENT = lazy_regex(r"(?:\w+:)?(?:artifactId|name|id|title|key)")
_LINE_END = lazy_regex(r"[ \t]*\n")
_MOST_AFTER_ROOT = 0.1  # of the text
_LONGEST_RUN = 300  # characters of small elements in one unit
_DEEPEST = 24
_NAMING_CHILDREN = 4  # a name stands among the first
_LEVEL_WEIGHT = 0.8
_REPEAT_POWER = 0.7
_NAME_SIZE = 50
_PATH_STEPS = 4
_SUMMARY_SIZE = 200


class _Element(Struct, gc=False):
    """Offsets in the text."""

    tag: str
    start: int
    content_start: int
    content_end: int
    end: int


def read_xml(source: Source) -> Reading | None:
    """None unless nearly all the text is one element."""
    if not starts_as_xml(source):
        return None
    text = source.text
    root = next(_children(text, 0, len(text)), None)
    if not root or len(text[root.end :].strip()) > _MOST_AFTER_ROOT * len(text):
        return None
    children = list(_children(text, root.content_start, root.content_end))
    if not children:
        return None
    chunker = Chunker(source)
    _Walker(text, chunker).open(root, children, path=[], weight=1.0)
    chunker.take(len(text), _LEVEL_WEIGHT**_DEEPEST)
    counts = Counter(child.tag for child in children)
    tags = [f"{tag} ×{count:,}" if count > 1 else tag for tag, count in counts.items()]
    return Reading("xml", chunker.units, f"XML, {root.tag} of {listed(tags, _SUMMARY_SIZE)}")


def starts_as_xml(source: Source) -> bool:
    return bool(_START.match(source.head(_START_LENGTH)))


class _Walker:
    """Goes down into the elements that are too large to be a unit."""

    def __init__(self, text: str, chunker: Chunker) -> None:
        self._text = text
        self._chunker = chunker

    def open(self, element: _Element, children: list[_Element], *, path: list[str], weight: float) -> None:
        """Cut an element's children, and what stands before each."""
        seen: dict[str, int] = defaultdict(int)
        run_end = 0  # of the small children that wait to be cut together
        for child in children:
            seen[child.tag] += 1
            repeats = seen[child.tag] ** _REPEAT_POWER
            is_leaf = self._text.find("<", child.content_start, child.content_end) < 0
            is_small_leaf = is_leaf and child.end - child.start <= _LONGEST_RUN
            if run_end and not (is_small_leaf and child.end - self._chunker.position <= _LONGEST_RUN):
                self._take(run_end, path, weight / repeats)
                run_end = 0
            if is_small_leaf:
                run_end = child.end
            else:
                self._visit(child, path, weight * _LEVEL_WEIGHT / repeats)
        if run_end:
            self._take(element.end, path, weight / len(children) ** _REPEAT_POWER)

    def _visit(self, element: _Element, path: list[str], weight: float) -> None:
        children = []
        if element.end - element.start > WHOLE_RECORD and len(path) < _DEEPEST:
            children = list(_children(self._text, element.content_start, element.content_end))
        if children:
            name = self._name_of(element, children)
            step = f"{element.tag}[{name}]" if name else element.tag
            self.open(element, children, path=[*path, step], weight=weight)
        else:
            self._take(element.end, path, weight)

    def _name_of(self, element: _Element, children: list[_Element]) -> str:
        attribute = _NAME_ATTRIBUTE.search(self._text, element.start, element.content_start)
        if attribute:
            return shortened(attribute["value"], _NAME_SIZE)
        for child in children[:_NAMING_CHILDREN]:
            if _NAME_ELEMENT.fullmatch(child.tag):
                return shortened(self._text[child.content_start : child.content_end], _NAME_SIZE)
        return ""

    def _take(self, end: int, path: list[str], weight: float) -> None:
        line_end = _LINE_END.match(self._text, end)
        title = "/".join(path)
        label = title
        # A long path keeps its named steps and its last.
        if len(path) > _PATH_STEPS:
            named = [step for step in path[:-1] if step.endswith("]")]
            label = "/…/".join([*named[-_PATH_STEPS:], path[-1]])
        end = line_end.end() if line_end else end
        self._chunker.take(end, weight, title=title, label=label, longest=WHOLE_RECORD)


def _children(text: str, start: int, end: int) -> Iterator[_Element]:
    """The elements directly inside a range, up to the first that is never closed."""
    while True:
        opening = _TAG.search(text, start, end)
        if not opening:
            return
        start = opening.end()
        slash, name = opening.groups()
        if not name or slash:
            continue
        is_empty = text[start - len("/>")] == "/"
        closing = (start, start) if is_empty else _closing(text, name, start, end)
        if not closing:
            return
        content_end, element_end = closing
        yield _Element(name, opening.start(), start, content_end, element_end)
        start = element_end


def _closing(text: str, name: str, start: int, end: int) -> tuple[int, int] | None:
    """Where the closing tag stands. Only comments and tags of the same name are read on the way."""
    depth = 1
    found = text.find(name, start, end)
    while found >= 0:
        mark = text.find("<!", start, found)
        if mark >= 0:
            comment = _TAG.match(text, mark, end)
            start = comment.end() if comment else mark + 1
        else:
            start = found + 1
            bracket = found - len("</") if text[found - 1] == "/" else found - 1
            tag = _TAG.match(text, bracket, end)
            if tag and tag["name"] == name and not tag[0].endswith("/>"):
                depth += -1 if tag["slash"] else 1
                if not depth:
                    return tag.span()
        if start > found:
            found = text.find(name, start, end)
    return None
