"""The images that a script shows, saved as files."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ctxmode.codemode.tools.tool import MB
from ctxmode.errors import BadInput, TooLarge
from ctxmode.models.images import decode_image, mime_type_of
from ctxmode.settings import places
from ctxmode.sources.library import Retention
from ctxmode.text.times import SECONDS_A_DAY
from ctxmode.workspace import Workspace

_MOST_IMAGES = 20
_MOST_BYTES = 32 * MB
_NAME_LENGTH = 12


class Image(Struct):
    """An image that a script showed, and the file in which it is saved."""

    path: str
    mime_type: str
    content: bytes


def folder_of(workspace: Workspace) -> Path:
    """Where a workspace's images are saved."""
    parent = workspace.store.folder or places.workspace_folder(str(workspace.settings.project))
    return Path(parent, "images")


def file_of(workspace: Workspace, content: bytes) -> Path:
    """Where this image is saved, if it is."""
    name = hashlib.sha256(content).hexdigest()[:_NAME_LENGTH]
    extension = mime_type_of(content).removeprefix("image/")
    return folder_of(workspace) / f"{name}.{extension}"


class Images:
    """The images of one script."""

    def __init__(self, workspace: Workspace) -> None:
        self.shown: dict[str, Image] = {}  # by path
        self._workspace = workspace

    def show(self, data: object) -> str:
        """A script's `image`: save an image given in base64, and return its path."""
        if not isinstance(data, str):
            raise BadInput('image takes a data URL, {type: "image", data}, or a result that holds images.')
        content = decode_image(data)
        file = file_of(self._workspace, content)
        if str(file) in self.shown:
            return str(file)

        size = len(content) + sum(len(image.content) for image in self.shown.values())
        if len(self.shown) >= _MOST_IMAGES or size > _MOST_BYTES:
            raise TooLarge(f"A script's image limit is {_MOST_IMAGES} images and {_MOST_BYTES // MB} MB.")
        if not self.shown:
            places.make_private_folder(str(file.parent))
            self._delete_expired()
        file.write_bytes(content)
        self.shown[str(file)] = Image(str(file), mime_type_of(content), content)
        return str(file)

    def _delete_expired(self) -> None:
        days = self._workspace.settings.section("retention", Retention).days
        oldest = time.time() - days * SECONDS_A_DAY
        for file in folder_of(self._workspace).iterdir():
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < oldest:
                    file.unlink()
