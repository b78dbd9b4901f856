"""The slice of a patch, or of two versions of a file."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from ctxmode.errors import BadInput, CtxmodeError, NotFound, Unreadable
from ctxmode.masking.secrets import MASK
from ctxmode.modes.file_diff.changes import Change
from ctxmode.modes.file_diff.documents import NOT_DATA, value_of
from ctxmode.modes.file_diff.files import describe, folded, tally
from ctxmode.modes.file_diff.layout import Layout
from ctxmode.modes.file_diff.recognising import operations_of, patch_of
from ctxmode.modes.file_diff.relocating import diff
from ctxmode.modes.file_diff.schema import DiffData, DiffParams, FileData
from ctxmode.modes.file_diff.sentences import changes_of, cut_changes
from ctxmode.modes.file_diff.unified import applied, file_header, for_git_apply, unified
from ctxmode.modes.file_diff.wording import Wording
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import header
from ctxmode.readers.chunks import counted, listed
from ctxmode.readers.headings import guess_headings, name_hunks
from ctxmode.readers.patch import FilePatch, Patch, read_patch
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.text.source import Source
from ctxmode.types import Metadata, Slice, Unit

_MOST_DOCUMENTS = 20  # JSON and YAML files of one patch that are compared as data


def cut(source: Source, request: Request[DiffParams], ranking: Bm25) -> Slice:
    if request.params.before:
        return _between(request.open(request.params.before), source, request, ranking)
    if (operations := source.derive(operations_of)) is not None:
        return cut_changes(source, changes_of(operations), "JSON Patch", request, ranking)
    patch = source.derive(patch_of)
    if source.is_binary or (not patch.files and source.text.strip() and not source.metadata.mode):
        raise Unreadable(
            f"{source.name or source.handle} is not a patch. Give a unified diff or a git range, "
            "or name its old version with before=OLD."
        )
    return _of_patch(source, patch, "", request, ranking)


def _between(old: Source, new: Source, request: Request[DiffParams], ranking: Bm25) -> Slice:
    if "folder:" in (old.metadata.origin[:7], new.metadata.origin[:7]):
        raise BadInput("`before` compares two files. For folders, slice the output of `diff -ru OLD NEW`.")
    note = f"before: {old.handle}"
    if all(MASK.encode() in side.content for side in (old, new)):
        note += " · masked secrets not compared"
    try:
        before, after = _document(old, request), _document(new, request)
        if before is NOT_DATA and after is not NOT_DATA:  # an old copy may be named config.yaml.bak
            before = value_of(Source(old.content, new.metadata if not old.is_binary else old.metadata))
        if before is not NOT_DATA and after is not NOT_DATA:
            return cut_changes(new, diff(before, after), note, request, ranking)
    except Unreadable as error:
        if old.is_binary or new.is_binary:
            raise
        note += f" · compared as text: {str(error)[:200].rstrip('.')}"
    last = new.derive(_last_compared)
    if (patch := last.get(old.handle)) is None:
        patch = _compared(old, new)
        last.clear()
        last[old.handle] = patch
    return _of_patch(new, patch, note, request, ranking)


def _document(source: Source, request: Request[DiffParams]) -> Any:
    if not source.is_binary:
        return source.derive(value_of)
    value = request.as_data(source)
    return NOT_DATA if value is None else value


def _last_compared(_: Source) -> dict[str, Patch]:
    """By the old version's handle: a second question or a larger budget needs the same patch."""
    return {}


def _compared(old: Source, new: Source) -> Patch:
    name = PurePosixPath(urlsplit(new.name).path if "://" in new.name else new.name or "file")
    name = PurePosixPath(new.name.partition(":")[2]) if new.metadata.origin.startswith("git-file:") else name
    path = name.name if name.is_absolute() else str(name)
    if old.is_binary or new.is_binary:
        differs = f"{file_header(path)}Binary files a/{path} and b/{path} differ\n"
        return read_patch(differs * (old.content != new.content))
    old_text, new_text = old.content.decode(errors="replace"), new.content.decode(errors="replace")
    patch = read_patch(unified(old_text, new_text, path))
    for file in patch.files:
        name_hunks(patch, file, old_text, new_text)
    return guess_headings(patch)


def _of_patch(source: Source, patch: Patch, note: str, request: Request[DiffParams], ranking: Bm25) -> Slice:
    """With `before`, the source is the new file, and the patch is our own."""
    wording = Wording(request.settings, request.params.language, request.question)
    layout, chosen = Layout(patch), _narrowed(patch, request.params.path)
    is_whole = not request.params.path
    files, sentences = list[FileData](), list[str]()
    compared = done = 0
    for file in chosen:
        data, changes = describe(patch, file), None
        if is_whole:
            layout.add_other(done + 1, file.first - 1)
        else:
            data["folded"] = ""
        if not request.params.before and compared < _MOST_DOCUMENTS and _is_data(patch, file):
            changes = _changes(source, patch, file, request)
            compared += 1
        data["operations"] = None if changes is None else [change.operation() for change in changes]
        said = wording.say(changes or [])
        layout.add(file, data, said)
        files.append(data)
        sentences += [one.text for one in said]
        done = file.last
    if is_whole:
        layout.add_other(done + 1, len(patch.lines))
    lines = tally(sum(file["added"] for file in files), sum(file["removed"] for file in files))
    withheld = sum(line.startswith("withheld: ") for line in patch.lines)
    count = f"{counted(len(files), 'file')} {lines}".rstrip() if files else "no changes" * (not withheld)
    head = header(source, request.recall, note, count, f"{withheld:,} withheld" * bool(withheld))

    def address(gap: Unit) -> str:
        if not request.params.before:
            return gap.lines
        first, last = (min(_new_line(patch, line), len(source.lines)) for line in (gap.first, gap.last))
        return f"{max(first, 1)}-{max(last, 1)}"

    made = layout.cut(head, request.budget, ranking, request.question, address)
    operations = files[0]["operations"] if len(files) == 1 else None
    applicable = _unless_masked(for_git_apply(patch, chosen), request)
    made.data = DiffData(files=files, patch=applicable, operations=operations, changes=sentences)
    return made


def _unless_masked(patch: str, request: Request[DiffParams]) -> str | None:
    """Applying it must not write a mask in place of a secret."""
    is_masked = MASK in patch and request.settings.section("masking", MaskingSettings).secrets
    return None if is_masked and re.search(rf"(?m)^\+.*{re.escape(MASK)}", patch) else patch


def _narrowed(patch: Patch, wanted: str) -> list[FilePatch]:
    if not wanted:
        return patch.files
    prefix = wanted.removeprefix("./").rstrip("/")
    files = [
        file
        for file in patch.files
        if any(f"{p}/".startswith(f"{prefix}/") or fnmatchcase(p, prefix) for p in (file.path, file.old_path))
    ]
    if not files:
        changed = listed([file.path for file in patch.files], 300) or "none"
        raise NotFound(f"No changed file matches {wanted[:200]}. The changed files: {changed}.")
    return files


def _is_data(patch: Patch, file: FilePatch) -> bool:
    is_edited = bool(file.hunks) and file.operation not in ("add", "remove")
    return is_edited and file.path.lower().endswith((".json", ".yaml", ".yml")) and not folded(patch, file)


def _changes(
    source: Source, patch: Patch, file: FilePatch, request: Request[DiffParams]
) -> list[Change] | None:
    """A file's changes as data, if all of it is at hand: in its repository, or as JSON in a single hunk."""
    metadata = Metadata(file.path, "file:")
    with suppress(CtxmodeError, RecursionError):
        if source.metadata.origin.startswith("git:") and (base := source.metadata.fields.get("base")):
            old = request.open(f"git:{base}:{file.old_path}").content.decode(errors="replace")
        elif file.path.endswith(".json") and len(file.hunks) == 1 and file.hunks[0].old_start == 1:
            old = "\n".join(line[1:] for line in patch.body(file.hunks[0]) if line[:1] not in ("+", "\\"))
        else:
            return None
        texts = (old, applied(patch, file, old))
        return diff(*(value_of(Source(text.lstrip("\ufeff").encode(), metadata)) for text in texts))
    return None


def _new_line(patch: Patch, line: int) -> int:
    """Where a line of a one-file patch falls in the new file."""
    hunks = patch.files[0].hunks
    if not (hunk := next((hunk for hunk in reversed(hunks) if hunk.first <= line), None)):
        return hunks[0].new_start if hunks else 1
    return hunk.new_start + sum(one[:1] in (" ", "+") for one in patch.lines[hunk.first : line - 1])
