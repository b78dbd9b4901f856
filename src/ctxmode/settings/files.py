"""The user's and the project's settings, merged. Each feature reads its own table with `section`."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ctxmode.errors import BadInput, NotFound, warn
from ctxmode.settings import places, trust

T = TypeVar("T")
Table = dict[str, Any]
_UTF16 = (b"\xff\xfe", b"\xfe\xff")
_LIKE_A_MISSPELLING = 0.72
_NAMES = (
    *("access", "agents", "archive", "browser", "budget", "codemode", "databases", "debuggers", "diff"),
    *("embeddings", "figma", "masking", "models", "modes", "retention", "ruoyi", "search", "servers"),
    *("sent", "service", "store", "workflows", "workspace"),
)


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of a settings table, or of a mode's parameters: a misspelt key is an error."""


class Settings:
    """Settings as nested tables, and the project that they are for.

    Args:
        values: As a settings file would give them. Nothing is read from any file.
        project: The project's folder. By default, the one that holds the working folder.
    """

    def __init__(self, values: Table | None = None, project: Path | None = None) -> None:
        self.values = values or {}
        self.project = project or Path(places.project_root())

    @classmethod
    def load(cls, start: Path | None = None) -> "Settings":
        """Read the user's settings, those of the project that holds `start`, and the named context's.

        Raises:
            BadInput: A file cannot be read, is not TOML, or has a misspelt table.
            NotFound: The named context does not exist.
        """
        project = Path(places.project_root(str(start) if start else None))
        context = places.current_context()
        if context and not Path(places.context_file(context)).exists():
            raise NotFound(f"No context named {context}. Create it: ctxmode context create {context}")
        user, *named = (Path(file) for file in places.user_settings_files())
        values = _merge(_parse(user, _read(user)), _project_values(project / places.PROJECT_FILE))
        for file in named:
            values = _merge(values, _parse(file, _read(file)))
        return cls(values, project)

    def section(self, name: str, schema: type[T], default: object = None) -> T:
        """Return the table or value `name` as `schema`. A table that is left out gives its defaults."""
        try:
            return msgspec.convert(self.values.get(name, {} if default is None else default), schema)
        except msgspec.ValidationError as error:
            raise BadInput(f"The setting `{name}` is wrong: {error}.") from None

    @property
    def budget(self) -> int:
        """The tokens that a slice may have, unless its caller says."""
        return self.section("budget", int, places.DEFAULT_BUDGET)


def _project_values(file: Path) -> Table:
    content = _read(file)
    values = _parse(file, content)
    harmless = trust.harmless_part(values)
    if harmless == values or trust.is_approved(file, content):
        return values
    held = ", ".join(key for key in values if harmless.get(key) != values[key])
    warn(f"ignoring {held} in {file} until you approve it with `ctxmode trust`.")
    return harmless


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes() if file.is_file() else b""
    except OSError as error:
        raise BadInput(f"Cannot read the settings in {file}: {error.strerror}.") from None


def _parse(file: Path, content: bytes) -> Table:
    if not content:
        return {}
    import tomllib

    try:
        values = tomllib.loads(content.decode("utf-16" if content.startswith(_UTF16) else "utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{file} is not valid TOML: {error}.") from None
    for name in values.keys() - _NAMES:
        from difflib import get_close_matches

        # Other packages' modes may have tables of their own, but a misspelt [access] must not pass.
        meant = get_close_matches(name.lower(), _NAMES, n=1, cutoff=_LIKE_A_MISSPELLING)
        if meant:
            raise BadInput(f"{file} has `{name}`, which is no setting. Did you mean `{meant[0]}`?")
        if not isinstance(values[name], dict):
            raise BadInput(f"{file} has `{name}` outside any table. Put it under its [table].")
    return values


def _merge(base: Table, over: Table, prefix: str = "") -> Table:
    merged = dict(base)
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            value = _merge(base[key], value, f"{prefix}{key}.")
        elif trust.only_restricts(prefix + key, value) and isinstance(base.get(key), list):
            value = base[key] + value
        merged[key] = value
    return merged
