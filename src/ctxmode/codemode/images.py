"""The images that a script shows, saved as files."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ctxmode.errors import BadInput, TooLarge
from ctxmode.models.images import decode_image, mime_type_of
from ctxmode.settings import places
from ctxmode.sources.library import Retention
from ctxmode.workspace import Workspace

_MOST_IMAGES, _MOST_BYTES = 20, 32 << 20


class Image(Struct):
    path: str
    mime_type: str
    content: bytes


class Images:
    def __init__(self, workspace: Workspace) -> None:
        self.shown: dict[str, Image] = {}
        self._workspace = workspace

    def show(self, data: object) -> str:
        if not isinstance(data, str):
            raise BadInput('image takes a data URL, {type: "image", data}, or a result that holds images.')
        content, workspace = decode_image(data), self._workspace
        folder = Path(
            workspace.store.folder or places.workspace_folder(str(workspace.settings.project)), "images"
        )
        mime_type = mime_type_of(content)
        file = folder / f"{hashlib.sha256(content).hexdigest()[:12]}.{mime_type.removeprefix('image/')}"
        if str(file) not in self.shown:
            size = len(content) + sum(len(image.content) for image in self.shown.values())
            if len(self.shown) >= _MOST_IMAGES or size > _MOST_BYTES:
                raise TooLarge(f"A script's image limit is {_MOST_IMAGES} images and {_MOST_BYTES >> 20} MB.")
            if not self.shown:
                places.make_private_folder(str(folder))
                _expire(folder, workspace.settings.section("retention", Retention).days)
            file.write_bytes(content)
            self.shown[str(file)] = Image(str(file), mime_type, content)
        return str(file)


def _expire(folder: Path, days: float) -> None:
    for file in folder.iterdir():
        with suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - days * 86400:
                file.unlink()
