"""Turns an export into the only version that a model ever sees."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from msgspec.structs import replace

from ctxmode.errors import CtxmodeError, Unreadable
from ctxmode.masking.personal import Masker
from ctxmode.modes.workflow_step.readers import exports
from ctxmode.modes.workflow_step.readers.process import Process
from ctxmode.modes.workflow_step.redaction import Veil
from ctxmode.modes.workflow_step.stored import write_damaged, write_stored
from ctxmode.settings.files import Settings
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.store.opening import Store
from ctxmode.text.source import Source

_MALFORMED = (TypeError, AttributeError, KeyError, ValueError, RecursionError)


def parsed(source: Source) -> Any:
    """The export's JSON, the error that it is damaged, or None for anything else."""
    try:
        return exports.parse(source.text)
    except Unreadable as error:
        return error


def masked(source: Source, settings: Settings, store: Store) -> bytes:
    key, names = store.key("masking"), settings.section("masking", MaskingSettings)
    if codec := source.metadata.encoding:
        names = replace(names, fields=(*names.fields, *_garbled(names.fields, codec)))
    try:
        if isinstance(document := source.derive(parsed), Unreadable):
            raise document
        around = Veil(key, names)
        shown = exports.rewrite(document, lambda process: Veil(key, names).process(process), around.value)
        return write_stored(shown)
    except CtxmodeError as error:
        cause = str(error)
    except _MALFORMED as error:
        cause = f"a part of it is missing or has the wrong type ({type(error).__name__})"
    # Whatever says which fields are hidden may be the part that was lost, so none of it is shown.
    return write_damaged(Veil(key, names).text(cause))


def _garbled(names: tuple[str, ...], codec: str) -> Iterator[str]:
    """A legacy encoding is only a guess, and a wrong one must not let a named field through."""
    for name, real in product(names, ("gb18030", "big5")):
        with suppress(UnicodeError, LookupError):
            yield name.encode(real).decode(codec, "replace")


def veil_for(documents: list[Any], settings: Settings, store: Store) -> Veil:
    """Masks any text that quotes these exports."""
    names, processes = settings.section("masking", MaskingSettings), list[Process]()
    for document in documents:
        with suppress(CtxmodeError, *_MALFORMED):
            exports.rewrite(_without_files(document), processes.append, str)
    named, private = Masker(b"", names.fields), list(names.fields)
    for process in processes:
        hidden = process.hidden_anywhere()
        private += hidden
        private += (key for key, label in process.labels.items() if named.is_named(label) or label in hidden)
    veil = Veil(store.key("masking"), replace(names, fields=tuple(private)))
    for process in processes:
        veil.learn(process)
    return veil


def _without_files(value: Any) -> Any:
    """Reading attachments can take minutes, and only the fields are needed."""
    if isinstance(value, dict):
        kept = {key: _without_files(one) for key, one in value.items() if key != "files"}
        return kept | {"attachments": []} if "attachments" in kept else kept
    return [_without_files(one) for one in value] if isinstance(value, list) else value
