"""The user's and the project's settings, merged. Each feature reads its own table with `section`."""

import logging
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ctxmode.errors import BadInput, NotFound
from ctxmode.settings import places, trust

T = TypeVar("T")
Table = dict[str, Any]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of a settings table, or of a mode's parameters: a misspelt key is an error."""


class Settings:
    def __init__(self, values: Table | None = None, project: Path | None = None) -> None:
        self.values = values or {}
        self.project = project or Path(places.project_root())

    @classmethod
    def load(cls, start: Path | None = None) -> "Settings":
        project = Path(places.project_root(str(start) if start else None))
        context = places.current_context()
        if context and not Path(places.context_file(context)).exists():
            raise NotFound(f"No context named {context}. Create it: ctxmode context create {context}")
        user, *named = (Path(file) for file in places.user_settings_files())
        values = _merge(_parse(user, _read(user)), _project_values(project / places.PROJECT_FILE))
        for file in named:
            values = _merge(values, _parse(file, _read(file)))
        return cls(values, project)

    def section(self, name: str, shape: type[T], default: object = None) -> T:
        """Return the table or value `name` as `shape`. A table that is left out gives its defaults."""
        try:
            return msgspec.convert(self.values.get(name, {} if default is None else default), shape)
        except msgspec.ValidationError as error:
            raise BadInput(f"The setting `{name}` is wrong: {error}.") from None

    @property
    def budget(self) -> int:
        return self.section("budget", int, places.DEFAULT_BUDGET)


def _project_values(file: Path) -> Table:
    content = _read(file)
    values = _parse(file, content)
    harmless = trust.harmless_part(values)
    if harmless == values or trust.is_approved(file, content):
        return values
    held = ", ".join(key for key in values if harmless.get(key) != values[key])
    logging.getLogger("ctxmode").warning(
        "ctxmode: ignoring %s in %s until you approve it with `ctxmode trust`.", held, file
    )
    return harmless


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes() if file.is_file() else b""
    except OSError as error:
        raise BadInput(f"Cannot read the settings in {file}: {error.strerror}.") from None


def _parse(file: Path, content: bytes) -> Table:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{file} is not valid TOML: {error}.") from None


def _merge(base: Table, over: Table) -> Table:
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both_tables else value
    return merged
