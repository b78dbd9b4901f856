"""The one access check: what a caller may have opened on its behalf."""

import os
import re
from fnmatch import fnmatchcase, translate
from functools import cache, lru_cache
from glob import escape
from pathlib import Path, PurePath
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from ctxmode.errors import Denied
from ctxmode.settings import places
from ctxmode.settings.files import Section, Settings
from ctxmode.types import Metadata

SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".dev.vars", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass"),
    *(".git-credentials", ".htpasswd", ".my.cnf", "credentials", "credentials.json", ".credentials.json"),
    *("secrets.json", "secrets.y*ml", "secrets.toml", "*.tfstate", "*.tfstate.*", "*.tfvars", "kubeconfig"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "client_secret*.json", "service-account*.json"),
)
# A repository's own config can hold a token in a remote's URL.
SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".azure", ".docker", ".git"})
_TEMPLATES = (".example", ".sample", ".template", ".dist", ".pub")


@lru_cache(maxsize=32)
def _any_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    """Matches what any of the globs does, and everything under it."""
    marked = (re.sub(r"(?:/\*\*)+/", "/\0", glob) + under for glob in globs for under in ("", "/*"))
    any_folders = "(?:.*?/)??"  # `**/` also stands for none
    # Many file systems ignore case, so a rule must too.
    return re.compile("|".join(map(translate, marked)).replace("\0", any_folders), re.IGNORECASE)


@cache
def _secret_names() -> re.Pattern[str]:
    return re.compile("|".join(map(translate, SECRET_FILES)))


def is_secret(path: PurePath) -> bool:
    # Windows ignores trailing dots and spaces, and reads `name:stream` from the file `name`.
    name = path.name.lower().partition(":")[0].rstrip(". ")
    if not SECRET_FOLDERS.isdisjoint(part.lower() for part in path.parts):
        return True
    return not name.endswith(_TEMPLATES) and bool(_secret_names().match(name))


def _exactly(path: PurePath) -> str:
    """The glob of one path, whose name may have brackets."""
    return escape(path.as_posix())


def _anchored(glob: str, project: Path) -> str:
    first, _, rest = glob.replace(os.sep, "/").partition("/")
    start, rest = (project / os.path.expanduser(first), rest) if first.startswith("~") else (project, glob)
    return Path(os.path.normpath(Path(_exactly(start), rest))).as_posix()


class AccessSettings(Section, frozen=True):
    roots: tuple[str, ...] = ()
    """Folders that a model may read beside the project."""
    hosts: tuple[str, ...] = ()
    """Hosts that a model may fetch from: `docs.python.org`, `*.example.com`, `localhost:8000`."""
    deny: tuple[str, ...] = ()
    """Paths that a model may never read, as globs from the project or absolute."""


class Access(Struct, frozen=True):
    """The default grants nothing but handles, which is what a remote caller gets."""

    is_owner: bool = False
    roots: tuple[Path, ...] = ()
    hosts: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    """Globs of absolute paths, where `*` also crosses folders."""
    live: bool = False
    """Whether the live systems that the user configured may be read."""

    @classmethod
    def for_model(cls, settings: Settings) -> "Access":
        granted = settings.section("access", AccessSettings)
        # Some hosts start their servers in the home or root folder, which is no grant of all under it.
        own = () if Path.home().resolve().is_relative_to(settings.project) else (settings.project,)
        roots = (*own, *(settings.project / Path(root).expanduser() for root in granted.roots))
        ours = (_exactly(Path(one).resolve()) for one in (places.data_folder(), places.settings_folder()))
        deny = (_anchored(glob, settings.project) for glob in granted.deny)
        return cls(False, tuple(root.resolve() for root in roots), granted.hosts, (*ours, *deny), live=True)

    def without(self, folder: Path) -> "Access":
        return replace(self, deny=(*self.deny, _exactly(folder.resolve())))

    def check_path(self, path: Path) -> Path:
        """Return the path with links resolved. A refusal does not tell whether the file exists."""
        spelt = os.path.realpath(path)
        real, is_respelt = Path(spelt), spelt != os.fspath(path)
        if self.denies(real) or (is_respelt and self.denies(Path(os.path.abspath(path)))):
            raise Denied(f"The user's rules deny reading {path}.")
        if self.is_owner:
            return real
        inside = os.path.normcase(os.path.join(spelt, ""))
        if not any(inside.startswith(os.path.normcase(os.path.join(root, ""))) for root in self.roots):
            grant = "The user can add its folder to `roots` under [access] in config.toml."
            raise Denied(f"{path} is outside the folders that may be read. {grant}")
        if is_secret(real) or (is_respelt and is_secret(PurePath(path.name))):
            raise Denied(f"{path} may hold secrets, so it is never read on a model's behalf.")
        return real

    def denies(self, path: PurePath) -> bool:
        return bool(self.deny and _any_of(self.deny).match(path.as_posix()))

    def check_url(self, url: str) -> None:
        if self.is_owner:
            return
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or {"http": 80, "https": 443}.get(parts.scheme)
        # A host without a port grants only the usual ones.
        names = [f"{host}:{port}", *([host] if port in (80, 443) else [])]
        if not any(fnmatchcase(name, allowed.lower()) for name in names for allowed in self.hosts):
            raise Denied(f"{names[-1]} may not be fetched. The user can add it to `hosts` under [access].")

    def check_live(self, system: str) -> None:
        if not (self.is_owner or self.live):
            raise Denied(f"This caller may not read {system}.")

    def may_show(self, metadata: Metadata) -> bool:
        """Whether something already stored may be shown: its file may be secret, or denied since."""
        if not metadata.origin.startswith("file:"):
            return True
        path = PurePath(metadata.origin.removeprefix("file:"))
        return (self.is_owner or not is_secret(path)) and not self.denies(path)


OWNER = Access(is_owner=True)
