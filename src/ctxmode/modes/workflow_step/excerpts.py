"""Parts of an export, as grep, jq or tail print them. They are ordinary text, with the export's masks."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ctxmode.connectors.context import MAX_SOURCE_BYTES
from ctxmode.masking.personal import APART, PERSONAL_NAME
from ctxmode.modes.workflow_step import may_be_export
from ctxmode.settings.files import Settings
from ctxmode.store.opening import Store
from ctxmode.text.decoding import decode
from ctxmode.text.source import Source

_STEP_KEYS = ("operator", "comment", "state")
_ENGINE_KEYS = ("formVariables", "activityNodes", "historyProcNodeList", "ocr_text")
# A member of an object, or the end of one, where a document should start; grep may put a place before it.
_PART = re.compile(r'\s*+(?:[^\n"{\[]{1,300}[:-]|\d+\t)?\s*+(?:"[^"\n]{1,100}" ?:|[}\]],?\n)')
_EDGES = re.compile(r"""[\s'"<>|=:;()&]+"""), re.compile("['\"]")  # of bare words, and of quoted ones
_PLACE = re.compile(r'^(?:[|\\/* ]*\+\+\+ b/)?([^\n:"]{1,300}?\.jsonl?)(?:[:-]|$)', re.MULTILINE)
_MOST_FILES = 100
# Other JSON has ids that are shaped like phones and cards. So a mask counts only if it is an identity number
# or a named value, or follows a telling word with no key between them but "value".
_NOT_A_KEY = r"""(?![,{]\s*"(?!value")[^"\n]{0,100}" ?:)."""
_PERSONAL = (
    rf"(?is){APART}\[(?:id|masked):"
    rf'|(?<!\[)(?:"comment"|{PERSONAL_NAME.pattern})(?:{_NOT_A_KEY}){{0,200}}?{APART}\[(?:phone|card):'
)


def without_personal_data(source: Source, settings: Settings, store: Store) -> bytes:
    text = source.text
    # Only what was run here names this project's files. An upload must not be able to ask about them.
    files = _files_named(source, settings.project) if source.metadata.origin.startswith("run:") else ()
    documents = [found for file in files if (found := export_in(file, settings.project)) is not None]
    is_known = bool(documents) or _has_export_keys(text)
    if not (is_known or _PART.match(text[:1000])):
        return source.content
    from ctxmode.modes.workflow_step.masking import veil_for

    text = re.sub(r"\\u[0-9a-fA-F]{4}", _unescaped, text)
    veil = veil_for(documents, settings, store)
    masked = veil.text(text) if is_known else veil.masker.text(text)
    if masked == text or not (is_known or re.search(_PERSONAL, masked)):
        return source.content
    return masked.encode("utf-8", "replace")


def _has_export_keys(text: str) -> bool:
    def has(key: str) -> bool:
        """A tool's reply may carry JSON inside a string."""
        return re.search(rf'{key}(?<="{key})\\*" ?:', text) is not None

    return all(map(has, _STEP_KEYS)) or any(map(has, _ENGINE_KEYS))


def export_in(file: Path, project: Path) -> Any:
    """The JSON of a project's file, if it is an export; of a damaged export, an empty list."""
    with suppress(OSError, ValueError):
        file = file.resolve()
        if file.is_relative_to(project) and file.is_file() and file.stat().st_size <= MAX_SOURCE_BYTES:
            text = decode(file.read_bytes())[0]
            if may_be_export(text.encode("utf-8", "replace")):
                from ctxmode.modes.workflow_step.readers.exports import parse_or_empty

                return parse_or_empty(text)
    return None


def _files_named(source: Source, project: Path) -> Iterator[Path]:
    """By the command, or before its lines of JSON. Where it ran is not stored, so two places are tried."""
    words = (word for edge in _EDGES for word in edge.split(source.name))
    names = [word for word in words if word.endswith((".json", ".jsonl"))]
    if ".json" in source.text and '":' in source.text:
        names += _PLACE.findall(source.text)
    for name in list(dict.fromkeys(names))[:_MOST_FILES]:
        for path in {project / name, Path(name).absolute()}:
            with suppress(OSError, ValueError):
                yield from sorted(path.parent.glob(path.name))[:_MOST_FILES] if "*" in path.name else [path]


def _unescaped(escape: re.Match[str]) -> str:
    """The digits of an escape would run into a number after it."""
    character: str = json.loads(f'"{escape[0]}"')
    return character if character.isprintable() and character not in '"\\' else escape[0]
