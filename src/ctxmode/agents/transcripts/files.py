"""Finds transcripts, and gives each to its host's reader."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from types import ModuleType

from msgspec import Struct

from ctxmode.agents.transcripts import claude_code, codex, pi
from ctxmode.agents.transcripts.model import Transcript
from ctxmode.agents.transcripts.rows import COMPRESSED_SUFFIX, Rows
from ctxmode.errors import NotFound, Unreadable

_READERS: dict[str, ModuleType] = {reader.HOST: reader for reader in (claude_code, codex, pi)}
HOSTS: tuple[str, ...] = tuple(_READERS)
_SNIFFED_ROWS = 100


class _Kind(Struct):
    """Enough of a row to tell which host wrote it."""

    type: str = ""


def find(paths: Iterable[str | Path] = (), *, hosts: Iterable[str] = HOSTS, since: float = 0) -> list[Path]:
    """The transcript files under some paths or, with none, wherever the hosts keep theirs.

    Args:
        paths: Files, and folders to search for `*.jsonl` and `*.jsonl.zst`.
        hosts: Whose folders to search when there are no paths.
        since: Leave out files last written before this time, in seconds since the epoch.

    Raises:
        NotFound: A path does not exist.
    """
    roots = [Path(path).expanduser() for path in paths]
    for root in roots:
        if not root.exists():
            raise NotFound(f"No file or folder {root}. Name a transcript (.jsonl), or a folder of them.")
    if not roots:
        for host in hosts:
            roots += _READERS[host].folders()
    files = set()
    for root in roots:
        for file in [root] if root.is_file() else _search(root):
            with suppress(OSError):  # the host may delete an old one at any time
                if file.is_file() and file.stat().st_mtime >= since:
                    files.add(file.resolve())
    # Codex and Pi begin a name with its time, so an original comes before its forks.
    return sorted(files, key=lambda file: (file.name, file))


def read(files: Iterable[Path]) -> Iterator[Transcript]:
    """Each file's conversations, read one file at a time. A request that came before is marked `is_repeat`.

    Raises:
        Unreadable: A file cannot be opened.
    """
    seen: set[str] = set()
    for file in files:
        for transcript in _read_file(file):
            for request in transcript.requests:
                request.is_repeat = transcript.may_repeat and request.id in seen
                if request.id:
                    seen.add(request.id)
            yield transcript


def _search(folder: Path) -> set[Path]:
    """While a rollout is being compressed or resumed it exists in both forms, and the plain one is whole."""
    plain = set(folder.rglob("*.jsonl"))
    compressed = folder.rglob(f"*.jsonl{COMPRESSED_SUFFIX}")
    return plain | {file for file in compressed if file.with_suffix("") not in plain}


def _read_file(file: Path) -> list[Transcript]:
    try:
        transcripts: list[Transcript] = _READERS[_host_of(file)].read(file)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise Unreadable(f"Cannot read {file}: {error.strerror}. Name the paths that you can read.") from None
    return transcripts


def _host_of(file: Path) -> str:
    for row in islice(Rows(file, _Kind), _SNIFFED_ROWS):
        for host, reader in _READERS.items():
            if row.type in reader.MARKS:
                return host
    return claude_code.HOST
