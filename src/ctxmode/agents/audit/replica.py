"""A scratch copy of what shapes a host's prompt. The host runs there, never in the user's folders."""

import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from ctxmode.agents.audit.parts import Catalogue, Json

_STAND_IN = Path(__file__).with_name("stand_in.py")
_LARGEST_FILE = 4 << 20


class Replica:
    """Each file has its real path, under `root`. So the host finds it as it would, and names it alike."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._catalogues = 0

    def path(self, real: Path) -> Path:
        """Where the copy of an absolute path belongs."""
        return self.root.joinpath(*Path(os.path.normpath(real)).parts[1:])

    def folder(self, real: Path) -> Path:
        """The copy of a folder, made if need be."""
        self.path(real).mkdir(parents=True, exist_ok=True)
        return self.path(real)

    def write(self, real: Path, text: str) -> None:
        (self.folder(real.parent) / real.name).write_text(text, encoding="utf-8")

    def copy(self, folder: Path, *patterns: str) -> list[Path]:
        """Copy the files that match. Returns their real paths."""
        files = [file for pattern in patterns for file in folder.glob(pattern)]
        return [file for file in files if self.copy_file(file)]

    def copy_file(self, file: Path, *, to: Path | None = None) -> bool:
        """Copy a file's content, so that no link leads back. Returns whether it could be read."""
        target = to or file
        with suppress(OSError):
            if file.is_file() and file.stat().st_size <= _LARGEST_FILE:
                shutil.copyfile(file, self.folder(target.parent) / target.name)
                return True
        return False

    def mark_repository(self, project: Path) -> None:
        """An empty repository, at which the host stops looking upward for a project's settings."""
        for name in ("objects", "refs"):
            self.folder(project / ".git" / name)
        self.write(project / ".git" / "HEAD", "ref: refs/heads/main\n")

    def stand_in(self, catalogue: Catalogue) -> Json:
        """The entry of a server that offers these tools, and runs none."""
        self._catalogues += 1
        file = self.root / f"catalogue-{self._catalogues}.json"
        file.write_bytes(msgspec.json.encode(catalogue))
        return {"command": sys.executable, "args": ["-IS", str(_STAND_IN), str(file)]}

    def with_real_paths(self, json_text: str) -> str:
        """A request's JSON, as it would be from the real folders."""
        return json_text.replace(json.dumps(str(self.root), ensure_ascii=False).strip('"'), "")
