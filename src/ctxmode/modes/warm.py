"""The sources that this process used last, and what was parsed from them, under one bound."""

import threading
from collections import OrderedDict

from ctxmode.text.source import Source

# What is parsed from a source can take twenty times its size, so only the newest few may be large.
_NEWEST, _NEWEST_BYTES = 3, 48 << 20
_MOST, _OLDER_BYTES = 32, 4 << 20
_sources: OrderedDict[tuple[object, str], Source] = OrderedDict()
_lock = threading.Lock()


class Warm:
    """One workspace's share. Another's source with the same handle is masked with another key."""

    def get(self, handle: str) -> Source | None:
        return _sources.get((self, handle))

    def keep(self, source: Source) -> Source:
        with _lock:
            _sources[self, source.handle] = source
            _sources.move_to_end((self, source.handle))
            while len(_sources) > 1 and _is_too_much([len(kept.content) for kept in _sources.values()]):
                _sources.popitem(last=False)
        return source

    def clear(self) -> None:
        with _lock:
            for key in [key for key in _sources if key[0] is self]:
                del _sources[key]


def _is_too_much(sizes: list[int]) -> bool:
    return len(sizes) > _MOST or sum(sizes) > _NEWEST_BYTES or sum(sizes[:-_NEWEST]) > _OLDER_BYTES
