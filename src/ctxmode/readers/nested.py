"""Reads JSON and YAML."""

from ctxmode.errors import BadInput
from ctxmode.readers.chunks import Chunker
from ctxmode.readers.json import parse_json
from ctxmode.readers.notebook import read_notebook
from ctxmode.readers.reading import Reading
from ctxmode.readers.signs import extension, is_log_like, sample
from ctxmode.readers.tree import Document, TreeWalker
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source

_FORMATS = {"JSON": "json", "JSON Lines": "jsonl", "YAML": "yaml"}
_YAML_KEY = lazy_regex(r"""(?:- )*["']?[\w./@$-]+["']?:(?: |$)""")
_LEAST_KEY_SHARE = 0.5  # of the lines
_LEAST_NESTED_SHARE = 0.25  # of the keys
_PREAMBLE_WEIGHT = 0.95
_TRAILER_WEIGHT = 1.0
_BLANK_WEIGHT = 0.01


def read_nested(source: Source, with_fields: bool) -> Reading | None:
    """None unless the source is JSON or YAML."""
    document = parse_nested(source)
    if document is None:
        return None
    notebook = read_notebook(source, document)
    if notebook:
        return notebook
    chunker = Chunker(source)
    chunker.take(document.root.start, _PREAMBLE_WEIGHT)
    summary = TreeWalker(document, chunker, with_fields).walk()
    has_trailer = source.text[chunker.position :].strip()
    chunker.take(len(source.text), _TRAILER_WEIGHT if has_trailer else _BLANK_WEIGHT)
    return Reading(_FORMATS[document.format], chunker.units, summary)


def parse_nested(source: Source) -> Document | None:
    """None unless the source is JSON, or YAML that holds a mapping or a sequence."""
    document = parse_json(source)
    if document or not is_yaml(source):
        return document

    from ctxmode.readers.yaml import parse_yaml

    try:
        document = parse_yaml(source)
    except BadInput:
        return None
    return document if type(document.root.value) in (dict, list) else None


def is_yaml(source: Source) -> bool:
    """Without the name to say so, it takes nested keys on most lines: `Error: x` alone is valid YAML too."""
    if extension(source) in ("yaml", "yml"):
        return True
    lines = [line for line in sample(source) if not line.lstrip().startswith("#")]
    first = next((line for line in lines if not line.startswith(("---", "%YAML"))), "")
    if source.metadata.exit_code or not _YAML_KEY.match(first):
        return False
    keys = [line for line in lines if _YAML_KEY.match(line.lstrip())]
    nested_keys = [line for line in keys if line.startswith(" ")]
    top_lines = [line for line in lines if not line.startswith((" ", "- "))]
    return (
        len(keys) > _LEAST_KEY_SHARE * len(lines)
        and len(nested_keys) > _LEAST_NESTED_SHARE * len(keys)
        and not is_log_like(top_lines)
    )
