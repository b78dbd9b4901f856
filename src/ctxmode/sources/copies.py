"""Knows a copy of a removed source by its content, for capabilities whose users can pass text anywhere."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

import msgspec
from ahocorasick_rs import AhoCorasick

from ctxmode.store.opening import Store
from ctxmode.text.source import Source

SHORTEST_COPY = 16
"""In bytes. Shorter text, such as "completed", is shared by chance."""

REMOVED = "[removed]"

_COMPARED_CHARACTERS = 64  # of a longer line
_SOURCES_A_READ = 32
_BATCH_BYTES = 4 << 20
_JSON_STRING = re.compile(r'"(?P<body>(?>(?:[^"\\\n]|\\.)*))"?')  # a log may have cut its end
_WORD = re.compile(r"\w")


class CopyFinder:
    """Tells whether a text holds a line of some sources, or they hold one of its lines or strings."""

    def __init__(self, sources: list[Source], shortest: int = SHORTEST_COPY) -> None:
        self._shortest = shortest
        self._text = "\n".join(source.text for source in sources if not source.is_binary)
        handles = [source.handle for source in sources if source.handle]
        self._lines = AhoCorasick([*handles, *self._fragments(self._text)])

    def is_copy(self, text: str) -> bool:
        text = "\n".join([text, *_json_strings(text)])
        return bool(self._lines.find_matches_as_indexes(text) or self._held(self._fragments(text)))

    def copied_lines(self, lines: Collection[str]) -> set[str]:
        """Those of many lines that are copies. One that is a whole line of a source is, however short."""
        held = self._held(self._fragments("\n".join(lines)))
        copied = {line for line in lines if _start_of(line) in held or line.strip() in self._whole_lines}
        return copied.union(filter(self._lines.find_matches_as_indexes, lines))

    def blank_lines(self, text: str) -> str:
        """The text with a mark in place of each copied line."""
        return blanked(self.copied_lines(set(text.split("\n"))), text)

    def blank_strings(self, text: str) -> str:
        """The text with a mark in place of each copied line of its JSON strings."""
        copied = self.copied_lines(set("\n".join(_json_strings(text)).split("\n")))

        def blank(found: re.Match[str]) -> str:
            string = _value_of(found)
            if copied.isdisjoint(string.split("\n")):
                return found[0]
            return msgspec.json.encode(blanked(copied, string)).decode()

        return _JSON_STRING.sub(blank, text)

    @cached_property
    def _whole_lines(self) -> set[str]:
        return {line.strip() for line in self._text.split("\n") if _WORD.search(line)}

    def _held(self, fragments: set[str]) -> set[str]:
        """Those that stand in the sources."""
        if not fragments:
            return set()
        return set(AhoCorasick(fragments).find_matches_as_strings(self._text, overlapping=True))

    def _fragments(self, text: str) -> set[str]:
        starts = set(map(_start_of, text.split("\n")))
        return {start for start in starts if len(start.encode()) >= self._shortest and _WORD.search(start)}


def read(store: Store, handles: Sequence[str]) -> Iterator[Source]:
    """The sources, of which only a few are in memory at once."""
    for start in range(0, len(handles), _SOURCES_A_READ):
        yield from store.sources.get(handles[start : start + _SOURCES_A_READ]).values()


def batches(sources: Iterable[Source]) -> Iterator[list[Source]]:
    """Sources in groups of a size that suits one `CopyFinder`."""
    batch: list[Source] = []
    size = 0
    for source in sources:
        batch.append(source)
        size += len(source.content)
        if size > _BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def blanked(copied: set[str], text: str) -> str:
    """The text with a mark in place of these lines."""
    return "\n".join(REMOVED if line in copied else line for line in text.split("\n"))


def _start_of(line: str) -> str:
    return line.strip()[:_COMPARED_CHARACTERS]


def _json_strings(text: str) -> Iterator[str]:
    return map(_value_of, _JSON_STRING.finditer(text))


def _value_of(found: re.Match[str]) -> str:
    """A JSON string's text. A key's is empty, as keys are their writer's own words."""
    if found.string.startswith(":", found.end()):
        return ""
    try:
        return msgspec.json.decode(f'"{found["body"].removesuffix("…")}"', type=str)
    except msgspec.DecodeError:
        return ""
