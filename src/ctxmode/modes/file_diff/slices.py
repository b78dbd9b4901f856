"""The slice of a patch, or of two versions of a file."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from ctxmode.errors import BadInput, CtxmodeError, NotFound, TooLarge, Unreadable
from ctxmode.masking.secrets import MASK
from ctxmode.modes.file_diff.change_list import cut_changes
from ctxmode.modes.file_diff.changes import Change, changes_of, diff
from ctxmode.modes.file_diff.encodings import encoded_patch
from ctxmode.modes.file_diff.files import file_data, tally, why_folded
from ctxmode.modes.file_diff.layout import Layout
from ctxmode.modes.file_diff.originals import exact_patch, nothing_else, secrets_note
from ctxmode.modes.file_diff.parsing import NOT_DATA, operations_of, patch_of, value_of
from ctxmode.modes.file_diff.render import Renderer
from ctxmode.modes.file_diff.schema import DiffData, DiffParams, FileData
from ctxmode.modes.file_diff.unified import apply, file_header, unified
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import header
from ctxmode.readers.chunks import counted, listed
from ctxmode.readers.headings import guess_headings, name_hunks
from ctxmode.readers.limits import passed_limit
from ctxmode.readers.patch import FilePatch, Patch, read_patch
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.text.source import Source
from ctxmode.types import Metadata, Slice, Unit

_MOST_DOCUMENTS = 20  # JSON and YAML files of one patch that are compared as data
_LONGEST_QUOTE = 200  # characters, of an error or a caller's path
_LONGEST_LIST = 300
_ADDED_SECRET_MASK = re.compile(rf"(?m)^\+.*{re.escape(MASK)}")
_ADDED_PERSONAL_MASK = r"(?m)^\+.*\[(?:id|phone|card|masked):"


def cut(source: Source, request: Request[DiffParams], ranking: Bm25) -> Slice:
    """The slice of whichever kind of change the source and its parameters give."""
    if request.params.before:
        return _cut_versions(request.open(request.params.before), source, request, ranking)
    limit = passed_limit(source)
    if limit:
        raise TooLarge(
            f"{source.name or 'The patch'} ({source.handle}) is over {limit}, the limit for a patch. "
            "Use the digest mode or grep, or make a patch of fewer files."
        )
    operations = source.derive(operations_of)
    if operations is not None:
        return cut_changes(source, changes_of(operations), request, note="JSON Patch", ranking=ranking)
    patch = source.derive(patch_of)
    is_other_text = not patch.files and source.text.strip() and not source.metadata.mode
    if source.is_binary or is_other_text:
        raise Unreadable(
            f"{source.name or source.handle} is not a patch. Give a unified diff or a git range, "
            "or name its old version with before=OLD."
        )
    made = _cut_patch(source, patch, request, note="", ranking=ranking)
    # git writes a hunk in its file's own encoding. A shell saves the whole patch in UTF-16, or with a mark.
    if source.metadata.encoding and not source.metadata.encoding.startswith("utf"):
        made.data["patch_encoding"] = source.metadata.encoding
    return made


# Two versions of a file


def _cut_versions(old: Source, new: Source, request: Request[DiffParams], ranking: Bm25) -> Slice:
    if any(side.metadata.origin.startswith("folder:") for side in (old, new)):
        raise BadInput("`before` compares two files. For folders, slice the output of `diff -ru OLD NEW`.")
    limit = passed_limit(old, new)
    if limit:
        raise TooLarge(
            f"The two versions ({old.handle}, {new.handle}) are over {limit} together, which is too much "
            "to compare. Slice the output of `diff -u OLD NEW`."
        )
    note = f"before: {old.handle}"
    about_secrets = secrets_note(old, new, request.original)
    if about_secrets:
        note += f" · {about_secrets}"
    try:
        changes = _document_changes(old, new, request)
    except Unreadable as error:
        if old.is_binary or new.is_binary:
            raise
        changes = None
        note += f" · compared as text: {str(error)[:_LONGEST_QUOTE].rstrip('.')}"
    if changes is not None:
        made = cut_changes(new, changes, request, note=note, ranking=ranking)
    else:
        made = _cut_patch(new, _cached_patch(old, new), request, note=note, ranking=ranking)
        exact = exact_patch(old, new, _path_of(new), request.original)
        if exact is not None:
            made.data["patch"] = exact
    return made


def _document_changes(old: Source, new: Source, request: Request[DiffParams]) -> list[Change] | None:
    """None unless both are documents."""
    before = _document(old, request)
    after = _document(new, request)
    if after is NOT_DATA:
        return None
    if before is NOT_DATA and not old.is_binary:  # an old copy may be named config.yaml.bak
        before = value_of(Source(old.content, new.metadata))
    return None if before is NOT_DATA else diff(before, after)


def _document(source: Source, request: Request[DiffParams]) -> Any:
    if not source.is_binary:
        return source.derive(value_of)
    value = request.as_data(source)
    return NOT_DATA if value is None else value


def _cached_patch(old: Source, new: Source) -> Patch:
    """A second question or a larger budget needs the same patch."""
    cache = new.derive(_last_patch_by_old_handle)
    patch = cache.get(old.handle)
    if patch is None:
        patch = _make_patch(old, new)
        cache.clear()
        cache[old.handle] = patch
    return patch


def _last_patch_by_old_handle(_: Source) -> dict[str, Patch]:
    return {}


def _make_patch(old: Source, new: Source) -> Patch:
    path = _path_of(new)
    if old.content == new.content:
        return read_patch("")
    if old.is_binary or new.is_binary:
        return read_patch(f"{file_header(path)}Binary files a/{path} and b/{path} differ\n")
    old_text = old.content.decode(errors="replace")
    new_text = new.content.decode(errors="replace")
    patch = read_patch(unified(old_text, new_text, path))
    for file in patch.files:
        name_hunks(patch, file, old_text, new_text)
    return guess_headings(patch)


def _path_of(source: Source) -> str:
    """What a patch should call the file."""
    name = source.name or "file"
    if source.metadata.origin.startswith("git-file:"):
        name = name.partition(":")[2]
    elif "://" in name:
        name = urlsplit(name).path
    path = PurePosixPath(name)
    return path.name if path.is_absolute() else str(path)


# A patch


def _cut_patch(
    source: Source, patch: Patch, request: Request[DiffParams], *, note: str, ranking: Bm25
) -> Slice:
    """With `before`, the source is the new file, and the patch is our own."""
    renderer = Renderer(request.settings, request.params.language, request.question)
    layout = Layout(patch)
    chosen = _files_under(patch, request.params.path)
    is_narrowed = bool(request.params.path)
    documents_left = 0 if request.params.before else _MOST_DOCUMENTS
    files: list[FileData] = []
    all_sentences: list[str] = []
    position = 1
    for file in chosen:
        data = file_data(patch, file)
        if is_narrowed:
            data["folded"] = ""
        else:
            layout.add_other(position, file.first - 1)
        changes = None
        if documents_left and _is_edited_document(patch, file):
            changes = _file_changes(source, patch, file, request)
            documents_left -= 1
        if changes is not None:
            data["operations"] = [change.operation() for change in changes]
        sentences = renderer.sentences(changes or [])
        layout.add_file(file, data, sentences)
        files.append(data)
        all_sentences += [sentence.text for sentence in sentences]
        position = file.last + 1
    if not is_narrowed:
        layout.add_other(position, len(patch.lines))

    made = layout.cut(
        header(source, request.recall, note, *_counts(patch, files, note)),
        budget=request.budget,
        ranking=ranking,
        question=request.query,
        address=partial(_range_in_new_file, patch, source) if request.params.before else _range_in_patch,
    )
    applicable, encoding = encoded_patch(patch, chosen, source.metadata)
    if applicable and _adds_a_mask(applicable, source, request):
        applicable = None
    made.data = DiffData(
        files=files,
        patch=applicable,
        patch_encoding=encoding,
        operations=files[0]["operations"] if len(files) == 1 else None,
        changes=all_sentences,
    )
    return made


def _counts(patch: Patch, files: list[FileData], note: str) -> list[str]:
    counts = []
    if files:
        counts.append(f"{counted(len(files), 'file')} {tally(files)}".rstrip())
    withheld = sum(line.startswith("withheld: ") for line in patch.lines)
    if withheld:
        counts.append(f"{withheld:,} withheld")
    return counts or [nothing_else(note)]


def _adds_a_mask(patch: str, source: Source, request: Request[DiffParams]) -> bool:
    """Applying it must not write a mask in place of a secret or a personal number."""
    if source.metadata.is_redacted and re.search(_ADDED_PERSONAL_MASK, patch):
        return True
    if MASK not in patch or not request.settings.section("masking", MaskingSettings).secrets:
        return False
    return _ADDED_SECRET_MASK.search(patch) is not None


def _files_under(patch: Patch, wanted: str) -> list[FilePatch]:
    if not wanted:
        return patch.files
    pattern = wanted.removeprefix("./").rstrip("/")

    def matches(path: str) -> bool:
        return f"{path}/".startswith(f"{pattern}/") or fnmatchcase(path, pattern)

    files = [file for file in patch.files if matches(file.path) or matches(file.old_path)]
    if not files:
        changed = listed([file.path for file in patch.files], _LONGEST_LIST) or "none"
        raise NotFound(f"No changed file matches {wanted[:_LONGEST_QUOTE]}. The changed files: {changed}.")
    return files


def _is_edited_document(patch: Patch, file: FilePatch) -> bool:
    if not file.hunks or file.operation in ("add", "remove"):
        return False
    return file.path.lower().endswith((".json", ".yaml", ".yml")) and not why_folded(patch, file)


def _file_changes(
    source: Source, patch: Patch, file: FilePatch, request: Request[DiffParams]
) -> list[Change] | None:
    """A file's changes as data, if all of it is at hand: in its repository, or as JSON in a single hunk."""

    def parse(text: str) -> Any:
        return value_of(Source(text.lstrip("\ufeff").encode(), Metadata(file.path, "file:")))

    base = source.metadata.fields.get("base")
    with suppress(CtxmodeError, RecursionError):
        if base and source.metadata.origin.startswith("git:"):
            old = request.open(f"git:{base}:{file.old_path}").content.decode(errors="replace")
        elif file.path.endswith(".json") and len(file.hunks) == 1 and file.hunks[0].old_start == 1:
            old = "\n".join(
                line[1:] for line in patch.body(file.hunks[0]) if not line.startswith(("+", "\\"))
            )
        else:
            return None
        return diff(parse(old), parse(apply(patch, file, old)))
    return None


def _range_in_patch(gap: Unit) -> str:
    return gap.lines


def _range_in_new_file(patch: Patch, new: Source, gap: Unit) -> str:
    def in_new_file(line: int) -> int:
        return max(min(_new_line(patch, line), len(new.lines)), 1)

    return f"{in_new_file(gap.first)}-{in_new_file(gap.last)}"


def _new_line(patch: Patch, line: int) -> int:
    """Where a line of a one-file patch falls in the new file."""
    hunks = patch.files[0].hunks
    for hunk in reversed(hunks):
        if hunk.first <= line:
            above = patch.lines[hunk.first : line - 1]
            return hunk.new_start + sum(text.startswith((" ", "+")) for text in above)
    return hunks[0].new_start if hunks else 1
