"""The sources that this process used last, and what was parsed from them, under one bound."""

import threading
from collections import OrderedDict

from ctxmode.text.source import Source

_MOST_BYTES = 48 << 20
_MOST_SOURCES = 12  # what is parsed from one can take twenty times its size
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
            while len(_sources) > 1 and (
                len(_sources) > _MOST_SOURCES or sum(len(s.content) for s in _sources.values()) > _MOST_BYTES
            ):
                _sources.popitem(last=False)
        return source

    def clear(self) -> None:
        with _lock:
            for key in [key for key in _sources if key[0] is self]:
                del _sources[key]
