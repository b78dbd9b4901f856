"""The one access check: what a caller may have opened on its behalf."""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from glob import escape
from pathlib import Path, PurePath
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from ctxmode.errors import Denied
from ctxmode.masking.secret_files import SECRET_FILES, SECRET_FOLDERS, is_secret
from ctxmode.settings import places
from ctxmode.settings.files import Section, Settings
from ctxmode.types import Metadata

__all__ = ["OWNER", "SECRET_FILES", "SECRET_FOLDERS", "Access", "AccessSettings", "is_secret"]

NEVER_WALKED = frozenset({".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__"})
_USUAL_PORTS = {"http": 80, "https": 443}
_RULE_SETS_KEPT = 32
_CLOCK_SLACK_SECONDS = 2  # some file systems stamp a change no more finely


class AccessSettings(Section, frozen=True):
    """The [access] table."""

    roots: tuple[str, ...] = ()
    """Folders that a model may read beside the project."""
    hosts: tuple[str, ...] = ()
    """Hosts that a model may fetch from: `docs.python.org`, `*.example.com`, `localhost:8000`."""
    deny: tuple[str, ...] = ()
    """Paths that a model may never read, as globs from the project or absolute."""


class Access(Struct, frozen=True):
    """What a caller may open. The default grants nothing but handles, which is what a remote caller gets."""

    is_owner: bool = False
    roots: tuple[Path, ...] = ()
    """The folders that it may read."""
    hosts: tuple[str, ...] = ()
    """The hosts that it may fetch from."""
    deny: tuple[str, ...] = ()
    """Globs of absolute paths, where `*` also crosses folders."""
    live: bool = False
    """Whether the live systems that the user configured may be read."""

    @classmethod
    def for_model(cls, settings: Settings) -> "Access":
        """What the user has granted a model: the project, and what [access] adds and denies."""
        granted = settings.section("access", AccessSettings)
        roots = [settings.project / Path(root).expanduser() for root in granted.roots]
        # Some hosts start their servers in the home or root folder, which is no grant of all under it.
        if not Path.home().resolve().is_relative_to(settings.project):
            roots.insert(0, settings.project)
        our_folders = (places.data_folder(), places.settings_folder())
        deny = [_glob_of(Path(folder).resolve()) for folder in our_folders]
        deny += [_anchored(glob, settings.project) for glob in granted.deny]
        resolved = tuple(root.resolve() for root in roots)
        return cls(roots=resolved, hosts=granted.hosts, deny=tuple(deny), live=True)

    def without(self, folder: Path) -> "Access":
        """The same access, less one folder."""
        return replace(self, deny=(*self.deny, _glob_of(folder.resolve())))

    def check_path(self, path: Path) -> Path:
        """Return the path with links resolved.

        Raises:
            Denied: It may not be read. This does not tell whether the file exists.
        """
        self.check_share(path)
        resolved = os.path.realpath(path)
        real = Path(resolved)
        is_alias = resolved != os.fspath(path)
        if self.denies(real) or (is_alias and self.denies(Path(os.path.abspath(path)))):
            raise Denied(f"The user's rules deny reading {path}.")
        if self.is_owner:
            return real
        if not self._is_in_roots(resolved):
            raise _outside(path)
        if is_secret(real) or (is_alias and is_secret(PurePath(path.name))) or self.is_linked_to_secret(real):
            raise Denied(f"{path} may hold secrets, so it is never read on a model's behalf.")
        return real

    def check_share(self, path: PurePath) -> None:
        """Refuse a Windows network or device path by its spelling: merely resolving one contacts its host."""
        is_share = path.drive.startswith("\\\\") or str(path).startswith("\\??\\")
        if is_share and not self.is_owner and not any(map(path.is_relative_to, self.roots)):
            raise _outside(path)

    def check_url(self, url: str) -> None:
        """Raise `Denied` unless the URL's host and port are granted."""
        if self.is_owner:
            return
        parts = urlsplit(url)
        host = parts.hostname or ""
        port = parts.port or _USUAL_PORTS.get(parts.scheme)
        names = [f"{host}:{port}"]
        if port in _USUAL_PORTS.values():  # a host without a port grants only these
            names.append(host)
        for allowed in self.hosts:
            if any(fnmatchcase(name, allowed.lower()) for name in names):
                return
        raise Denied(f"{names[-1]} may not be fetched. The user can add it to `hosts` under [access].")

    def check_live(self, system: str) -> None:
        """Raise `Denied` unless live systems are granted."""
        if not (self.is_owner or self.live):
            raise Denied(f"This caller may not read {system}.")

    def denies(self, path: PurePath) -> bool:
        """Whether a deny rule covers this absolute path."""
        return bool(self.deny and _any_of(self.deny).match(path.as_posix()))

    def is_linked_to_secret(self, path: Path) -> bool:
        """Whether a file is a hard link to a secret or denied one, in the roots or the home folder."""
        try:
            status = path.stat()
        except OSError:
            return False
        if status.st_nlink == 1 or not stat.S_ISREG(status.st_mode):
            return False
        folders = self.roots or (Path(places.project_root(str(path.parent))),)
        return _secret_links(self, folders).include(status)

    def may_show(self, metadata: Metadata) -> bool:
        """Whether something already stored may be shown: its file may be secret, or denied since."""
        if not metadata.origin.startswith("file:"):
            return True
        path = PurePath(metadata.origin.removeprefix("file:"))
        return (self.is_owner or not is_secret(path)) and not self.denies(path)

    def _is_in_roots(self, resolved: str) -> bool:
        folder = _as_folder(resolved)
        return any(folder.startswith(_as_folder(root)) for root in self.roots)


OWNER = Access(is_owner=True)


class _SecretLinks:
    """The secret files that have more than one name. A file system cannot list a file's names, so we look."""

    def __init__(self, access: Access, folders: tuple[Path, ...]) -> None:
        self._access = access
        self._folders = folders
        self._inodes: set[tuple[int, int]] = set()
        self._good_until = 0.0

    def include(self, status: os.stat_result) -> bool:
        # Making or renaming a link sets the file's ctime. On Windows that is when the file was made.
        if status.st_ctime >= self._good_until or os.name == "nt":
            started = time.time()
            self._inodes = set(self._find_inodes())
            self._good_until = started - _CLOCK_SLACK_SECONDS
        return (status.st_dev, status.st_ino) in self._inodes

    def _find_inodes(self) -> Iterator[tuple[int, int]]:
        for path in self._files():
            with suppress(OSError):
                status = path.stat()
                if status.st_nlink > 1 and (is_secret(path) or self._access.denies(path)):
                    yield status.st_dev, status.st_ino

    def _files(self) -> Iterator[Path]:
        home = Path.home()
        yield from home.glob("*")
        yield from (folder / ".git" / "config" for folder in self._folders)
        for top in (*self._folders, *(home / name for name in SECRET_FOLDERS - NEVER_WALKED)):
            for folder, subfolders, names in os.walk(top):
                subfolders[:] = set(subfolders) - NEVER_WALKED
                yield from (Path(folder, name) for name in names)


_secret_links = lru_cache(maxsize=_RULE_SETS_KEPT)(_SecretLinks)


def _outside(path: PurePath) -> Denied:
    return Denied(
        f"{path} is outside the folders that may be read. "
        "The user can add its folder to `roots` under [access] in config.toml."
    )


def _as_folder(path: str | Path) -> str:
    return os.path.normcase(os.path.join(path, ""))


@lru_cache(maxsize=_RULE_SETS_KEPT)
def _any_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    """Matches what any of the globs does, and everything under it."""
    patterns = []
    for glob in globs:
        # fnmatch has no `**/`, which also stands for no folder at all, so a NUL holds its place.
        marked = re.sub(r"(?:/\*\*)+/", "/\0", glob)
        patterns += [translate(marked), translate(f"{marked}/*")]
    pattern = "|".join(patterns).replace("\0", "(?:.*?/)??")
    return re.compile(pattern, re.IGNORECASE)  # many file systems ignore case, so a rule must too


def _glob_of(path: PurePath) -> str:
    """The glob of one path, whose name may have brackets."""
    return escape(path.as_posix())


def _anchored(glob: str, project: Path) -> str:
    """A glob that starts at the project or a home folder, as an absolute one."""
    start = project
    if glob.startswith("~"):
        home, _, glob = glob.replace(os.sep, "/").partition("/")
        start = project / os.path.expanduser(home)
    return Path(os.path.normpath(Path(_glob_of(start), glob))).as_posix()
