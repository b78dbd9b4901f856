"""A .sketch file is a zip of JSON. Before Sketch 50, its text is in Apple's keyed archives."""

import plistlib
import zlib
from base64 import b64decode
from typing import Any
from zipfile import BadZipFile, ZipFile

import msgspec

from ctxmode.errors import Unreadable
from ctxmode.masking.secrets import mask_secrets
from ctxmode.modes.selection.checks import check_values, well_formed
from ctxmode.modes.selection.designs.sketch.styles import COLOUR, FONT, TEXT_CASE
from ctxmode.modes.selection.elements.values import utf16_length
from ctxmode.modes.selection.sources import Json
from ctxmode.readers.documents import open_zip
from ctxmode.readers.limits import estimated_values

_VARINT_BITS = 7
_VARINT_MORE = 1 << _VARINT_BITS


def unpack(content: bytes) -> Json:
    """The document with its pages in place. Secrets are masked here, as capture cannot see into a zip."""
    with open_zip(content) as archive, well_formed("The file", "a Sketch document"):
        document = _decode(_read_member(archive, "document.json"))
        names = dict.fromkeys(page["_ref"].removesuffix(".json") for page in document["pages"])
        pages = []
        values = 0.0
        for name in names:
            page = _read_member(archive, f"{name}.json")
            values += estimated_values(page)
            check_values(values)
            pages.append(_decode(page))
        return document | {"pages": pages}


def _read_member(archive: ZipFile, name: str) -> bytes:
    try:
        return archive.read(name)
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Unreadable(f"The Sketch file's {name} is damaged: {error}. Save it again.") from None


def _decode(member: bytes) -> Json:
    return msgspec.json.decode(mask_secrets(member.decode("utf-8-sig")), type=Json)


class ArchivedText:
    """An older file's text: an NSAttributedString in a keyed archive."""

    def __init__(self, archived: Json) -> None:
        self._objects = plistlib.loads(b64decode(archived["_archive"]))["$objects"]
        self._root = self._objects[1]  # the first is null

    def as_json(self) -> Json:
        """In the form that newer files use."""
        string = self._get(self._root["NSString"])
        if not isinstance(string, str):
            string = string["NS.string"]
        runs = []
        location = 0
        for length, style in self._runs(utf16_length(string)):
            runs.append({"location": location, "length": length, "attributes": self._attributes(style)})
            location += length
        return {"string": mask_secrets(string), "attributes": runs}

    def _get(self, reference: Any) -> Any:
        """One level at a time: an archive's references may form cycles."""
        value = self._objects[reference.data] if isinstance(reference, plistlib.UID) else reference
        if isinstance(value, dict) and "NS.keys" in value:
            keys = [self._objects[key.data] for key in value["NS.keys"]]
            return dict(zip(keys, value["NS.objects"], strict=True))
        return value

    def _runs(self, whole_length: int) -> list[tuple[int, Json]]:
        """Each run's length and style."""
        attributes = self._get(self._root.get("NSAttributes", {}))
        if "NS.objects" not in attributes:
            return [(whole_length, attributes)]
        styles = [self._get(style) for style in attributes["NS.objects"]]
        # This lists, for each run, its length and then the index of its style.
        info = self._get(self._root.get("NSAttributeInfo", b""))
        numbers = _varints(info["NS.data"] if isinstance(info, dict) else info)
        runs = [(length, styles[index]) for length, index in zip(numbers[::2], numbers[1::2], strict=True)]
        return runs or [(whole_length, styles[0])]

    def _attributes(self, references: Json) -> Json:
        style = {key: self._get(value) for key, value in references.items()}
        descriptor = self._get(style.get(FONT, {}).get("NSFontDescriptorAttributes", {}))
        font = {
            "name": self._get(descriptor.get("NSFontNameAttribute")),
            "size": self._get(descriptor.get("NSFontSizeAttribute")),
        }
        paragraph = style.get("NSParagraphStyle", {})
        attributes = {
            FONT: {"attributes": font},
            "paragraphStyle": {
                "alignment": paragraph.get("NSAlignment"),
                "maximumLineHeight": paragraph.get("NSMaxLineHeight"),
            },
            "kerning": style.get("NSKern"),
            "underlineStyle": style.get("NSUnderline"),
            "strikethroughStyle": style.get("NSStrikethrough"),
            TEXT_CASE: style.get(TEXT_CASE),
        }
        packed_colour = style.get("NSColor", {}).get("NSRGB")
        named_channels = style.get("MSAttributedStringColorDictionaryAttribute")
        if packed_colour:
            channels = map(float, packed_colour.rstrip(b"\0").split())
            attributes[COLOUR] = dict(zip(("red", "green", "blue", "alpha"), channels, strict=False))
        elif named_channels:
            attributes[COLOUR] = {name: self._get(value) for name, value in named_channels.items()}
        return attributes


def _varints(data: bytes) -> list[int]:
    numbers = []
    number = 0
    shift = 0
    for byte in data:
        number |= (byte % _VARINT_MORE) << shift
        shift += _VARINT_BITS
        if byte < _VARINT_MORE:
            numbers.append(number)
            number = shift = 0
    return numbers
