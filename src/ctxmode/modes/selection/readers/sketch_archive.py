"""A .sketch file is a zip of JSON. Before Sketch 50, its text is in Apple's keyed archives."""

import plistlib
import zlib
from base64 import b64decode
from typing import Any
from zipfile import BadZipFile

import msgspec

from ctxmode.errors import Unreadable
from ctxmode.masking.secrets import mask_secrets
from ctxmode.modes.selection.readers.design import Json, well_formed
from ctxmode.modes.selection.readers.sketch_styles import COLOUR, FONT
from ctxmode.readers.documents import open_zip


def is_sketch(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04") and b"document.json" in content and b"pages/" in content


def unpack(content: bytes) -> Json:
    """The document with its pages in place. Secrets are masked here, as capture cannot see into a zip."""
    with open_zip(content) as archive, well_formed("The file", "a Sketch document"):

        def member(name: str) -> Json:
            try:
                text = archive.read(name).decode("utf-8-sig")
            except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
                raise Unreadable(f"The Sketch file's {name} is damaged: {error}. Save it again.") from None
            return msgspec.json.decode(mask_secrets(text), type=Json)

        document = member("document.json")
        names = dict.fromkeys(page["_ref"].removesuffix(".json") for page in document["pages"])
        return document | {"pages": [member(f"{name}.json") for name in names]}


def unarchived_text(archived: Json) -> Json:
    """An older file's text in the form that newer files use, with the attributes of its first run."""
    objects = plistlib.loads(b64decode(archived["_archive"]))["$objects"]

    def get(reference: Any) -> Any:
        """One level at a time: an archive's references may form cycles."""
        found = objects[reference.data] if isinstance(reference, plistlib.UID) else reference
        if isinstance(found, dict) and "NS.keys" in found:
            return {
                objects[key.data]: one for key, one in zip(found["NS.keys"], found["NS.objects"], strict=True)
            }
        return found

    first = get(objects[1].get("NSAttributes", {}))
    first = get(first["NS.objects"][0]) if "NS.objects" in first else first
    own = {key: get(value) for key, value in first.items()}
    font = get(own.get(FONT, {}).get("NSFontDescriptorAttributes", {}))
    paragraph, tint = own.get("NSParagraphStyle", {}), own.get("NSColor", {})
    name, size = (get(font.get(f"NSFont{part}Attribute")) for part in ("Name", "Size"))
    aligned, line_height = paragraph.get("NSAlignment"), paragraph.get("NSMaxLineHeight")
    attributes = {
        FONT: {"attributes": {"name": name, "size": size}},
        "paragraphStyle": {"alignment": aligned, "maximumLineHeight": line_height},
        "kerning": own.get("NSKern"),
        "MSAttributedStringTextTransformAttribute": own.get("MSAttributedStringTextTransformAttribute"),
    }
    if channels := tint.get("NSRGB"):
        values = map(float, channels.rstrip(b"\0").split())
        attributes[COLOUR] = dict(zip(("red", "green", "blue", "alpha"), values, strict=False))
    elif named := own.get("MSAttributedStringColorDictionaryAttribute"):
        attributes[COLOUR] = {key: get(value) for key, value in named.items()}
    string = get(objects[1]["NSString"])
    string = mask_secrets(string if isinstance(string, str) else string["NS.string"])
    return {"string": string, "attributes": [{"location": 0, "length": 0, "attributes": attributes}]}
