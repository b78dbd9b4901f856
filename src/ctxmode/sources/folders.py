"""A folder's files, read from the disk for one request and never stored."""

from contextlib import suppress
from pathlib import Path

from ctxmode.connectors import files
from ctxmode.connectors.context import Context
from ctxmode.errors import CtxmodeError
from ctxmode.sources.ingest import Ingest
from ctxmode.text.source import Source
from ctxmode.types import Capture


class Folder:
    """What a caller may read of the folder that a source lists, as it is now."""

    def __init__(self, source: Source, context: Context, ingest: Ingest) -> None:
        self._context = context
        self._ingest = ingest
        # A handle of a folder grants its list, and not its files.
        root = context.access.check_path(Path(source.metadata.origin.removeprefix("folder:")))
        self._paths = {
            files.name_of(path, context): path for path in sorted(files.walk(root, context.access))
        }
        self.names = list(self._paths)
        """Each file's path, as `slice` takes it."""

    def size(self, name: str) -> int:
        with suppress(OSError):
            return self._paths[name].stat().st_size
        return 0

    def raw(self, name: str) -> bytes:
        """A file's bytes, to look for a word in. They are not masked, so they must never be shown."""
        with suppress(OSError):
            return self._paths[name].read_bytes()
        return b""

    def text(self, name: str) -> str:
        """A file's text as it may be shown; nothing if it cannot be read."""
        with suppress(CtxmodeError):
            capture = files.fetch(str(self._paths[name]), self._context)
            if isinstance(capture, Capture):
                return self._ingest.shown(capture).text
        return ""
