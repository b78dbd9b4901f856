"""A host's settings file, changed in memory, one entry at a time."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import tomlkit

from ctxmode.agents.hosts.rules import nested, parse
from ctxmode.agents.install import jsonc
from ctxmode.agents.install.plan import Entry
from ctxmode.errors import BadInput

Keys = tuple[str, ...]


class Document:
    def __init__(self, file: Path) -> None:
        self.file = file
        try:
            self.before = file.read_bytes().decode() if file.exists() else None
        except UnicodeDecodeError:
            raise BadInput(f"{file} is not UTF-8, which its program expects. Save it as UTF-8.") from None
        self.mark = "\ufeff" if (self.before or "").startswith("\ufeff") else ""
        self.text = (self.before or "").removeprefix(self.mark)
        self.is_deleted = False

    @property
    def after(self) -> str | None:
        return None if self.is_deleted or (self.before is None and not self.text) else self.mark + self.text

    def get(self, path: Keys) -> Any:
        value: Any = parse(self.file, self.text)
        for at, key in enumerate(path):
            if not isinstance(value, dict):
                raise BadInput(f"`{'.'.join(path[:at])}` in {self.file} is not a table of settings. Mend it.")
            if key not in value:
                return None
            value = value[key]
        return value

    def has(self, entry: Entry) -> bool:
        found = self.get(entry.path)
        if entry.is_item and not isinstance(found, list | None):
            raise BadInput(f"`{'.'.join(entry.path)}` in {self.file} is not a list. Mend it.")
        return entry.value in (found or ()) if entry.is_item else bool(found == entry.value)

    def add(self, entry: Entry) -> list[Keys]:
        """Returns the containers that had to be made; `()` is the file's outermost."""
        if self.file.suffix == ".toml":
            self.text += self._table(entry)
            try:
                parse(self.file, self.text)
            except BadInput:
                raise BadInput(
                    f"`{entry.path[0]}` in {self.file} is an inline table, to which nothing can be added. "
                    f"Write its entries as [{entry.path[0]}.NAME] tables."
                ) from None
            return []
        made: list[Keys] = []
        if jsonc.is_blank(self.text):
            self.text += "\n{}\n" if self.text.strip() else "{}\n"
            made.append(())
        for size in range(1, len(entry.path) + entry.is_item):
            if self.get(path := entry.path[:size]) is None:
                self.text = jsonc.add(self.text, path[:-1], path[-1], [] if path == entry.path else {})
                made.append(path)
        path, key = (entry.path, None) if entry.is_item else (entry.path[:-1], entry.path[-1])
        self.text = jsonc.add(self.text, path, key, entry.value)
        return made

    def remove(self, entry: Entry) -> None:
        """Take an entry out, even if the user has since changed its details."""
        if (found := self.get(entry.path)) is None:
            return
        if entry.is_item:
            for at, item in reversed(list(enumerate(found))):
                if _commands(item) == _commands(entry.value):
                    self.text = jsonc.remove(self.text, entry.path, at)
        elif self.file.suffix != ".toml":
            if found == entry.value or isinstance(found, dict):
                self.text = jsonc.remove(self.text, entry.path[:-1], entry.path[-1])
        elif found == entry.value and self._table(entry) in self.text:
            before, _, after = self.text.partition(self._table(entry))
            self.text = before + ("\n" if after and before[-1:] not in ("", "\n") else "") + after
        else:
            values: Any = tomlkit.parse(self.text)
            del values[entry.path[0]][entry.path[1]]
            self.text = tomlkit.dumps(values)

    def remove_if_empty(self, path: Keys) -> None:
        if not path:
            if self.text.endswith("{}\n"):
                rest = self.text.removesuffix("{}\n")
                self.text = rest.removesuffix("\n") if rest.strip() else rest
        elif self.get(path) in ({}, []):
            self.text = jsonc.remove(self.text, path[:-1], path[-1])

    def _table(self, entry: Entry) -> str:
        lines = ["", f"[{'.'.join(entry.path)}]"]
        for key, value in entry.value.items():
            is_table = isinstance(value, dict)
            pairs = {f"{key}.{name}": value[name] for name in value} if is_table else {key: value}
            lines += [f"{name} = {tomlkit.item(one).as_string()}" for name, one in pairs.items()]
        return ("\r\n" if "\r\n" in self.text else "\n").join([*lines, ""])

    def save(self) -> None:
        """Replace the file at once, through any link to it, keeping its permissions."""
        target = Path(os.path.realpath(self.file))
        if self.after is None:
            return target.unlink(missing_ok=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".ctxmode-", delete=False) as new:
            new.write(self.after.encode())
        if target.exists():
            shutil.copymode(target, new.name)
        elif self.text.startswith("#!"):
            os.chmod(new.name, 0o700)
        os.replace(new.name, target)


def _commands(hook: Any) -> object:
    return [one.get("command") for one in nested(hook, "hooks", [hook]) if isinstance(one, dict)]
