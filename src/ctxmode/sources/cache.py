"""The sources that this process used last, with what was parsed from them, under one bound."""

import threading

from cachetools import LRUCache

from ctxmode.text.source import Source

_CAPACITY = 48 << 20  # bytes
_MOST_SMALL = 32
_MOST_LARGE = 3
_PARSED_GROWTH = 12  # what is parsed from a source takes about this many times its size


def _cost(source: Source) -> int:
    """A source's share of the cache. Even the largest fits alone, as it is about to be cut."""
    size = len(source.content)
    parsed = min(size * _PARSED_GROWTH, _CAPACITY // _MOST_LARGE)
    return min(max(size, parsed, _CAPACITY // _MOST_SMALL), _CAPACITY)


_sources: LRUCache[tuple[object, str], Source] = LRUCache(_CAPACITY, getsizeof=_cost)
_lock = threading.Lock()


class SourceCache:
    """One workspace's share. Another's source with the same handle is masked with another key."""

    def get(self, handle: str) -> Source | None:
        with _lock:
            return _sources.get((self, handle))

    def keep(self, source: Source) -> Source:
        with _lock:
            _sources[self, source.handle] = source
        return source

    def clear(self) -> None:
        with _lock:
            for owner, handle in list(_sources):
                if owner is self:
                    del _sources[owner, handle]
