"""A host's settings file, changed in memory, one entry at a time."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from ctxmode.agents.install import jsonc, toml
from ctxmode.agents.install.files import PRIVATE, replace_file
from ctxmode.agents.install.plan import Entry, Keys
from ctxmode.agents.install.values import BYTE_ORDER_MARK, list_at, parse_settings, value_at
from ctxmode.errors import BadInput

EXECUTABLE = 0o700
_EMPTY_JSON = "{}\n"
# From any quote to the next on its line. A lookahead finds them all, whatever quotes a comment holds.
_QUOTED = re.compile(r"""(?=("[^"\n]*"|'[^'\n]*'))""")
_PROBE = "ctxmode-probe"


class Document:
    """A file as it is on disk, and its `text` as it will be saved.

    Raises:
        BadInput: It is not UTF-8.
    """

    def __init__(self, file: Path) -> None:
        self.file = file
        try:
            self.before = file.read_bytes().decode() if file.exists() else None
        except UnicodeDecodeError:
            raise BadInput(f"{file} is not UTF-8, which its program expects. Save it as UTF-8.") from None
        content = self.before or ""
        self._mark = BYTE_ORDER_MARK if content.startswith(BYTE_ORDER_MARK) else ""
        self._is_toml = file.suffix == ".toml"
        self.text = content.removeprefix(self._mark)
        self.is_deleted = False

    @property
    def after(self) -> str | None:
        """Its content once saved. None if there will be no file."""
        if self.is_deleted or (self.before is None and not self.text):
            return None
        return self._mark + self.text

    def get(self, path: Keys) -> Any:
        """The value at a path, or None."""
        value: Any = parse_settings(self.file, self.text)
        for depth, key in enumerate(path):
            if not isinstance(value, dict):
                name = ".".join(path[:depth])
                raise BadInput(f"`{name}` in {self.file} is not a table of settings. Mend it.")
            if key not in value:
                return None
            value = value[key]
        return value

    def has(self, entry: Entry) -> bool:
        current = self.get(entry.path)
        if current is None:
            return False
        if not entry.is_item:
            return bool(current == entry.value)
        if not isinstance(current, list):
            raise BadInput(f"`{'.'.join(entry.path)}` in {self.file} is not a list. Mend it.")
        return entry.value in current

    def spelling(self, path: Keys) -> str:
        """The string at a path as it is written, with its quotes; "" if nothing is there.

        Raises:
            BadInput: Something else is there.
        """
        return "" if self.get(path) is None else self.text[self._find_string(path)]

    def add(self, entry: Entry) -> list[Keys]:
        """Returns the paths of the containers that had to be made; `()` is the file's outermost."""
        if entry.replaces:
            self._respell(entry.path, f'"{entry.value}"')
            return []
        if self._is_toml:
            return self._add_to_toml(entry)
        made: list[Keys] = []
        if jsonc.is_blank(self.text):
            if self.text.strip():
                self.text += "\n"  # to end a line comment
            self.text += _EMPTY_JSON
            made.append(())
        container = entry.path if entry.is_item else entry.path[:-1]
        for depth in range(1, len(container) + 1):
            path = container[:depth]
            if self.get(path) is None:
                empty: object = [] if path == entry.path else {}
                self.text = jsonc.add(self.text, path[:-1], path[-1], empty)
                made.append(path)
        key = None if entry.is_item else entry.path[-1]
        self.text = jsonc.add(self.text, container, key, entry.value)
        return made

    def remove(self, entry: Entry) -> None:
        """Take an entry out, even if the user has since changed its details."""
        current = self.get(entry.path)
        if current is None:
            return
        if entry.replaces:
            if current == entry.value:
                self._respell(entry.path, entry.replaces)
        elif self._is_toml:
            self._remove_from_toml(entry, current)
        elif entry.is_item:
            for index in reversed(range(len(current))):
                if _identity(current[index]) == _identity(entry.value):
                    self.text = jsonc.remove(self.text, entry.path, index)
        elif current == entry.value or isinstance(current, dict):
            self.text = jsonc.remove(self.text, entry.path[:-1], entry.path[-1])

    def remove_if_empty(self, container: Keys) -> None:
        """Take out a container that `add` made, unless it holds something."""
        if self._is_toml:
            self.text = toml.remove_bare_header(self.text, container)
        elif container:
            if self.get(container) in ({}, []):
                self.text = jsonc.remove(self.text, container[:-1], container[-1])
        elif self.text.endswith(_EMPTY_JSON):
            self.text = self.text.removesuffix(_EMPTY_JSON)
            if self.text.strip():
                self.text = self.text.removesuffix("\n")

    def save(self) -> None:
        """Replace the file at once, through any link to it, keeping its permissions."""
        target = Path(os.path.realpath(self.file))
        if self.after is None:
            target.unlink(missing_ok=True)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():
            mode = stat.S_IMODE(target.stat().st_mode)
        else:
            mode = EXECUTABLE if self.text.startswith("#!") else PRIVATE
        replace_file(target, self.after, mode=mode)

    def _respell(self, path: Keys, spelling: str) -> None:
        place = self._find_string(path)
        self.text = self.text[: place.start] + spelling + self.text[place.stop :]

    def _find_string(self, path: Keys) -> slice:
        """Where a path's string is written: the place where another string would change it."""
        current = self.get(path)
        for quoted in _QUOTED.finditer(self.text):
            if quoted[1][1:-1].replace("\\/", "/") != current:
                continue
            start, end = quoted.span(1)
            probed = f'{self.text[:start]}"{_PROBE}"{self.text[end:]}'
            with suppress(BadInput):
                if value_at(parse_settings(self.file, probed), path) == _PROBE:
                    return slice(start, end)
        raise BadInput(f"`{'.'.join(path)}` in {self.file} is not a plain string on one line. Write it so.")

    def _add_to_toml(self, entry: Entry) -> list[Keys]:
        made = []
        text = self.text
        table = entry.path[:-1]
        if isinstance(entry.value, dict):
            text = toml.add_table(text, entry.path, entry.value, is_item=entry.is_item)
        else:
            if table and not toml.has_header(text, table):
                text = toml.add_table(text, table, {})
                made.append(table)
            text = toml.add_key(text, entry.path, entry.value)
        try:
            parse_settings(self.file, text)
        except BadInput:
            raise BadInput(
                f"`{entry.path[0]}` in {self.file} is an inline table, to which nothing can be added. "
                f"Write its entries as [{entry.path[0]}.NAME] tables."
            ) from None
        self.text = text
        return made

    def _remove_from_toml(self, entry: Entry, current: Any) -> None:
        if entry.is_item:
            if entry.value in current:
                self.text = toml.remove_table(self.text, entry.path, entry.value, is_item=True)
        elif isinstance(current, dict) and current == entry.value:
            self.text = toml.remove_table(self.text, entry.path, entry.value)
        elif current == entry.value:
            self.text = toml.remove_key(self.text, entry.path, entry.value)
        elif isinstance(current, dict):
            self.text = toml.remove_rewritten(self.text, entry.path)


def _identity(item: object) -> object:
    """What tells a list's items apart: for a hook or a group of hooks, what it runs."""
    hooks = list_at(item, "hooks") or [item]
    commands = [hook.get("command") for hook in hooks if isinstance(hook, dict)]
    return commands if any(commands) else item
