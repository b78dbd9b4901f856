"""Parts of an export, as grep or jq print them, and copies in tables and logs. They get the export's masks.

Any JSON comes here, so what parses an export is imported only once there is a sign of one.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ctxmode.masking.signs import may_hold_number
from ctxmode.modes.workflow_step.detection import (
    TABLE_SUFFIXES,
    may_be_diff,
    may_be_json,
    may_start_table,
    searched_content,
)
from ctxmode.settings.files import Settings
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.store.opening import Store
from ctxmode.text.literals import holds, lines_holding
from ctxmode.text.source import Source

_STEP_KEYS = ("operator", "comment", "state")
_ENGINE_KEYS = ("formVariables", "activityNodes", "historyProcNodeList", "ocr_text")
_MOST_FILES = 100
_HEAD_SIZE = 1000
_PATH_BYTES = 2000  # of a line, which hold any path that starts it
_JSON_FRAGMENT = r"""(?x)
    \s*+ (?: [^\n"{\[]{1,300}[:-] | \d+\t )?       # a place, which grep or `cat -n` puts first
    \s*+ (?: "[^"\n]{1,100}"\ ?: | [}\]],?\n )     # an object's member or end, where a document should start
"""
_FILE_BEFORE_LINE = r"""(?xm)
    ^ (?: [|\\/*\ ]* \+\+\+\ b/ )?                 # a diff's header, perhaps after a log's graph
    ( [^\n:"]{1,300}? \.(?:jsonl?|[ct]sv) ) (?: [:-] | $ )
"""
_JSON_SUFFIXES = (".json", ".jsonl")
_SHELL_WORD_EDGE = r"""[\s'"<>|=:;()&]+"""
_QUOTE = "['\"]"
_NOT_A_KEY = r"""(?![,{]\s*"(?!value")[^"\n]{0,100}" ?:)."""


def redact_excerpt(source: Source, settings: Settings, store: Store) -> bytes:
    """What may be shown of a source that is no export itself, and may quote one."""
    if may_be_diff(source):
        from ctxmode.modes.workflow_step.diffs import without_exports

        text = source.content.decode("utf-8", "replace")
        source = _with_content(source, without_exports(text, settings.project).encode())
    if may_be_json(source):
        source = _with_content(source, _redact_json(source, settings, store))
    if source.metadata.is_unmasked:
        return source.content
    return _redact_copy(source, settings, store)


def _redact_copy(source: Source, settings: Settings, store: Store) -> bytes:
    fields = settings.section("masking", MaskingSettings).fields
    content = searched_content(source)
    tables = list(_files_named(source, settings.project, TABLE_SUFFIXES))
    if not (tables or may_start_table(source, fields) or may_hold_number(content)):
        return source.content
    from ctxmode.modes.workflow_step.copies import redact_copy

    masked = redact_copy(content, tables=tables, settings=settings, store=store)
    return source.content if masked == content else masked


def _with_content(source: Source, content: bytes) -> Source:
    return source if content == source.content else Source(content, source.metadata)


def _redact_json(source: Source, settings: Settings, store: Store) -> bytes:
    documents = _exports_named(source, settings.project)
    is_from_export = bool(documents) or _has_export_keys(source.buffer)
    if not is_from_export and not re.match(_JSON_FRAGMENT, source.head(_HEAD_SIZE)):
        return source.content
    from ctxmode.modes.workflow_step.redaction import redactor_for

    # The digits of an escape would run into a number after it.
    text = re.sub(r"\\u[0-9a-fA-F]{4}", _unescaped, source.text)
    redactor = redactor_for(documents, settings, store)
    masked = redactor.text(text) if is_from_export else redactor.masker.text(text)
    if masked != text and (is_from_export or _has_personal_mask(masked)):
        return masked.encode("utf-8", "replace")
    return source.content


def _has_personal_mask(masked: str) -> bool:
    """Other JSON has ids that are shaped like phones and cards, so not every mask counts.

    It must be an identity number or a named value, or follow a telling word with no key between but "value".
    """
    from ctxmode.masking.personal import APART, PERSONAL_NAME

    certain = rf"{APART}\[(?:id|masked):"
    telling_word = rf'(?<!\[)(?:"comment"|{PERSONAL_NAME.pattern})'
    announced = rf"{telling_word}(?:{_NOT_A_KEY}){{0,200}}?{APART}\[(?:phone|card):"
    return re.search(f"{certain}|{announced}", masked, re.IGNORECASE | re.DOTALL) is not None


def _has_export_keys(content: bytes) -> bool:
    def has(key: str) -> bool:
        # The word comes first, which is quick to find. A tool's reply may carry JSON inside a string.
        as_key = rf'{key}(?<="{key})\\*" ?:'
        return holds(content, f'"{key}') and re.search(as_key.encode(), content) is not None

    return all(map(has, _STEP_KEYS)) or any(map(has, _ENGINE_KEYS))


def _exports_named(source: Source, project: Path) -> list[Any]:
    files = list(_files_named(source, project, _JSON_SUFFIXES))
    if not files:
        return []
    from ctxmode.modes.workflow_step.readers.exports import read_project_export

    documents = (read_project_export(file, project) for file in files)
    return [document for document in documents if document is not None]


def _files_named(source: Source, project: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    """By the command, or before its lines. Where it ran is not stored, so two places are tried."""
    # Only what was run here names this project's files. An upload must not be able to ask about them.
    if not source.metadata.origin.startswith("run:"):
        return
    words = []
    if any(suffix in source.name for suffix in suffixes):
        words += re.split(_SHELL_WORD_EDGE, source.name) + re.split(_QUOTE, source.name)
    if suffixes == TABLE_SUFFIXES or holds(source.buffer, '":'):
        for start, end in lines_holding(source.buffer, *suffixes):
            line_start = source.text_between(start, min(end, start + _PATH_BYTES))
            words += re.findall(_FILE_BEFORE_LINE, line_start)
    names = [word for word in words if word.endswith(suffixes)]
    for name in list(dict.fromkeys(names))[:_MOST_FILES]:
        for path in {project / name, Path(name).absolute()}:
            if "*" not in path.name:
                yield path
                continue
            with suppress(OSError, ValueError):
                yield from sorted(path.parent.glob(path.name))[:_MOST_FILES]


def _unescaped(escape: re.Match[str]) -> str:
    character: str = json.loads(f'"{escape[0]}"')
    if character.isprintable() and character not in '"\\':
        return character
    return escape[0]
