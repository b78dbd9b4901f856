"""What kind of change a file's patch is, and how much each of its hunks matters."""

import math
import re

from ctxmode.modes.file_diff.schema import FileData, HunkData
from ctxmode.readers.headings import symbol_of
from ctxmode.readers.patch import FilePatch, Hunk, Patch

_LOCKS = re.compile(
    r"(?:\.lock|\.lockb|\.lockfile|[.-]lock\.(?:json|ya?ml|hcl)|(?:^|/)(?:go\.(?:work\.)?sum|npm-shrinkwrap\.json"
    r"|Package\.resolved|pylock\.toml))$"
)
_GENERATED = re.compile(
    r"(?:^|/)(?:dist|vendor|node_modules|generated|__generated__|__snapshots__)/"
    r"|(?:\.min\.(?:js|css)|\.(?:js|css)\.map|\.pb\.(?:go|cc|h)|_pb2(?:_grpc)?\.pyi?|\.snap|\.g\.(?:dart|cs)"
    r"|[._](?:generated|gen)\.\w+|\.[Dd]esigner\.cs)$"
)
_GENERATED_NOTE = re.compile(
    r".\s*(?:#|//|/?\*|<!--|--).*(?:@generated|[Gg]enerated .*DO NOT EDIT|[Aa]uto-?generated)"
)
_SECONDARY = re.compile(r"(?:^|[/_.])(?:tests?|spec|docs?|fixtures?|examples?)[/_.]|\.(?:md|rst|txt|svg|po)$")
_LETTERS = {"add": "A", "remove": "D", "rename": "R", "copy": "C"}
_SPECIAL = {"120000": "symlink", "160000": "submodule", "100755": "executable"}


def folded(patch: Patch, file: FilePatch) -> str:
    """Why its hunks are not worth showing unasked, if they are not."""
    if _LOCKS.search(file.path):
        return "lock file"
    top = patch.body(file.hunks[0])[:10] if file.hunks and file.hunks[0].new_start <= 5 else []
    is_marked = any(_GENERATED_NOTE.match(line[:300]) for line in top if not line.startswith("-"))
    return "generated" if is_marked or _GENERATED.search(file.path) else ""


def describe(patch: Patch, file: FilePatch) -> FileData:
    hunks = [
        HunkData(
            symbol=symbol_of(hunk.heading),
            old_start=hunk.old_start,
            new_start=hunk.new_start,
            added=hunk.added,
            removed=hunk.removed,
        )
        for hunk in file.hunks
    ]
    return FileData(
        path=file.path,
        old_path=file.old_path or file.path,
        operation=file.operation,
        added=sum(hunk.added for hunk in file.hunks),
        removed=sum(hunk.removed for hunk in file.hunks),
        binary=file.binary,
        old_mode=file.old_mode,
        new_mode=file.new_mode,
        folded=folded(patch, file),
        hunks=hunks,
        operations=None,
    )


def line_of(file: FileData) -> str:
    """`M src/cart.py +3 -1`, `R a.txt → b.txt`, `M uv.lock +120 -80 (lock file)`."""
    path, old = (name if name.isprintable() else repr(name) for name in (file["path"], file["old_path"]))
    old_mode, new_mode = file["old_mode"], file["new_mode"]
    mode = (
        f"mode {old_mode} → {new_mode}" if old_mode and new_mode else _SPECIAL.get(old_mode or new_mode, "")
    )
    notes = ", ".join(filter(None, ("binary" * file["binary"], mode, file["folded"])))
    parts = (
        _LETTERS.get(file["operation"], "M"),
        path if old == path else f"{old} → {path}",
        tally(file["added"], file["removed"]),
        notes and f"({notes})",
    )
    return " ".join(filter(None, parts))


def tally(added: int, removed: int) -> str:
    return " ".join([f"+{added}"] * bool(added) + [f"-{removed}"] * bool(removed))


def hunk_weights(patch: Patch, file: FilePatch) -> list[float]:
    """Each further hunk of a file counts for less, so that other files get their turn."""
    weights = [_weight(patch, file, hunk) for hunk in file.hunks]
    for rank, at in enumerate(sorted(range(len(weights)), key=lambda at: -weights[at])):
        weights[at] /= 1 + rank / 2
    return weights


def _weight(patch: Patch, file: FilePatch, hunk: Hunk) -> float:
    """Added lines count double. Tests and docs, deleted files and changes of spacing count for less."""
    body = patch.body(hunk)
    added, removed = (
        "".join("".join(line[1:] for line in body if line[:1] == mark).split()) for mark in "+-"
    )
    weight = math.log(2 + min(2 * hunk.added, 60) + min(hunk.removed, 20))
    weight *= 0.5 if _SECONDARY.search(file.path) else 1
    return weight * (0.1 if added == removed or file.operation == "remove" else 1 if hunk.added else 0.7)
