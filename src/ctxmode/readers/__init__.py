"""Readers turn a source's text into units, each for one format. They do no I/O."""

from __future__ import annotations

import re
from contextlib import suppress

TYPE_CHECKING = False  # a hook loads this package for its findings alone
if TYPE_CHECKING:
    from ctxmode.readers.reading import Reading
    from ctxmode.text.source import Source

_PROSE_EXTENSIONS = ("md", "markdown", "mdx", "rst", "adoc")
_HTML_EXTENSIONS = ("html", "htm", "xhtml")
_HTML_START = r"""(?isx)
    \s* (?: <\?xml[^>]*>\s* | <!--.*?-->\s* ){0,3}  # a declaration or comments may come first
    < (?: !doctype\ html | html | head | body | meta | title ) \b
"""
_HTML_START_LENGTH = 2000


def read(source: Source, with_fields: bool = False) -> Reading:
    """Recognise the source's format and read it. What no other reader takes is read as a log.

    Args:
        source: What to read.
        with_fields: Gives each record its values as fields, which only a search's filters need.
    """
    from ctxmode.readers.code import read_all_code
    from ctxmode.readers.log import read_log

    reading = _read_any_size(source, with_fields) if with_fields else source.derive(recognise)
    if reading and reading.format == "code":
        reading = read_all_code(source)
    return reading if reading and reading.format != "log" else read_log(source)


def recognise(source: Source) -> Reading:
    """As `read`, but a log and long code get no units, as a digest does not need them all."""
    from ctxmode.readers.reading import Reading

    return _read_any_size(source, with_fields=False) or Reading("log", [])


def _read_any_size(source: Source, with_fields: bool) -> Reading | None:
    from ctxmode.readers.limits import passed_limit

    if not passed_limit(source):
        return _read_known_format(source, with_fields)
    from ctxmode.readers.too_large import read_too_large

    return read_too_large(source, lambda start: _read_known_format(start, with_fields=False), with_fields)


def _read_known_format(source: Source, with_fields: bool) -> Reading | None:
    # Every capture imports this package, and few need a reader.
    from ctxmode.readers import code, documents, signs, symbols
    from ctxmode.readers.pages import prose

    extension = signs.extension(source)
    is_html = extension in _HTML_EXTENSIONS or re.match(_HTML_START, source.head(_HTML_START_LENGTH))
    # What `/api.php` or `/blob/main/README.md` serves is not what its name says.
    is_served = "://" in signs.file_name(source) and (is_html or extension == "php")
    if source.metadata.encoding in documents.FORMATS or (extension in _PROSE_EXTENSIONS and not is_served):
        return prose.read_prose(source, with_fields)
    if symbols.language_of(f".{extension}") and not is_served:
        return code.read_code(source)
    if is_html:
        from ctxmode.readers.pages.html import read_html

        return read_html(source)
    reading = _read_by_content(source, with_fields)
    if not reading and (source.metadata.origin.startswith("text:") or prose.is_prose(source)):
        return prose.read_prose(source, with_fields)
    return reading


def _read_by_content(source: Source, with_fields: bool) -> Reading | None:
    from ctxmode.readers import nested

    with suppress(RecursionError):  # JSON that is nested too deeply to parse is still text
        reading = nested.read_nested(source, with_fields)
        if reading:
            return reading
    from ctxmode.readers import code, git_log, grep, table, xml

    reading = (
        xml.read_xml(source)
        or git_log.read_git_log(source, with_fields)
        or table.read_table(source, with_fields)
        or grep.read_grep(source, with_fields)
        or code.read_code(source)
    )
    if reading:
        return reading
    from ctxmode.readers.paths import read_listing  # the first that needs NumPy

    return read_listing(source)
