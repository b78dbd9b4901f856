"""What kind of change a file's patch is, and how much each of its hunks matters."""

import math
import re

from ctxmode.modes.file_diff.schema import FileData, HunkData
from ctxmode.readers.headings import symbol_of
from ctxmode.readers.patch import FilePatch, Hunk, Patch

_LOCK_FILE = re.compile(
    r"""(?: \.lock(?:b|file)? | [.-]lock\.(?:json|ya?ml|hcl)
        | (?:^|/) (?:go\.(?:work\.)?sum | npm-shrinkwrap\.json | Package\.resolved | pylock\.toml)
    )$""",
    re.VERBOSE,
)
_GENERATED_FILE = re.compile(
    r"""(?:^|/) (?:dist|vendor|node_modules|generated|__generated__|__snapshots__) /
    | (?: \.min\.(?:js|css) | \.(?:js|css)\.map                    # bundles
        | \.pb\.(?:go|cc|h) | _pb2(?:_grpc)?\.pyi?                 # protobuf
        | \.snap | \.g\.(?:dart|cs) | [._](?:generated|gen)\.\w+ | \.[Dd]esigner\.cs
    )$""",
    re.VERBOSE,
)
_COMMENT_START = r"#|//|/?\*|<!--|--"
_GENERATED_NOTE = re.compile(
    rf".\s*(?:{_COMMENT_START}).*(?:@generated|[Gg]enerated .*DO NOT EDIT|[Aa]uto-?generated)"
)
_LAST_START_AT_TOP = 5  # a hunk that starts by this line shows the top of its file
_TOP_LINES = 10
_LONGEST_NOTE = 300
_TEST_OR_DOC = re.compile(
    r"""(?:^|[/_.]) (?:tests?|spec|docs?|fixtures?|examples?) [/_.]
    | \.(?:md|rst|txt|svg|po)$""",
    re.VERBOSE,
)
_LETTERS = {"add": "A", "remove": "D", "rename": "R", "copy": "C"}
_MODE_NAMES = {"120000": "symlink", "160000": "submodule", "100755": "executable"}

_BASE_SIZE = 2
_ADDED_LINE_SIZE = 2
_MOST_ADDED = 30  # lines that count towards a hunk's size
_MOST_REMOVED = 20
_TEST_OR_DOC_FACTOR = 0.5
_TRIVIAL_FACTOR = 0.1
_REMOVAL_FACTOR = 0.7
_DECAY = 0.5


def why_folded(patch: Patch, file: FilePatch) -> str:
    """Why its hunks are not worth showing unasked, if they are not."""
    if _LOCK_FILE.search(file.path):
        return "lock file"
    if _GENERATED_FILE.search(file.path):
        return "generated"
    if file.hunks and file.hunks[0].new_start <= _LAST_START_AT_TOP:
        for line in patch.body(file.hunks[0])[:_TOP_LINES]:
            if not line.startswith("-") and _GENERATED_NOTE.match(line[:_LONGEST_NOTE]):
                return "generated"
    return ""


def file_data(patch: Patch, file: FilePatch) -> FileData:
    """A file's entry in a slice's `data`."""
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
        folded=why_folded(patch, file),
        hunks=hunks,
        operations=None,
    )


def line_of(file: FileData) -> str:
    """`M src/cart.py +3 -1`, `R a.txt → b.txt`, `M uv.lock +120 -80 (lock file)`."""
    parts = [_LETTERS.get(file["operation"], "M")]
    if file["old_path"] != file["path"]:
        parts += [_printable(file["old_path"]), "→"]
    parts += [_printable(file["path"]), tally([file])]
    notes = ["binary" if file["binary"] else "", _mode_note(file), file["folded"]]
    if any(notes):
        parts.append(f"({', '.join(filter(None, notes))})")
    return " ".join(filter(None, parts))


def tally(files: list[FileData]) -> str:
    """`+3 -1`, without a count that is 0."""
    counts = {"+": sum(file["added"] for file in files), "-": sum(file["removed"] for file in files)}
    return " ".join(f"{sign}{count}" for sign, count in counts.items() if count)


def hunk_weights(patch: Patch, file: FilePatch) -> list[float]:
    """Each further hunk of a file counts for less, so that other files get their turn."""
    weights = [_weight(patch, file, hunk) for hunk in file.hunks]
    heaviest_first = sorted(range(len(weights)), key=lambda index: -weights[index])
    for rank, index in enumerate(heaviest_first):
        weights[index] /= 1 + _DECAY * rank
    return weights


def _printable(path: str) -> str:
    return path if path.isprintable() else repr(path)


def _mode_note(file: FileData) -> str:
    if file["old_mode"] and file["new_mode"]:
        return f"mode {file['old_mode']} → {file['new_mode']}"
    return _MODE_NAMES.get(file["old_mode"] or file["new_mode"], "")


def _weight(patch: Patch, file: FilePatch, hunk: Hunk) -> float:
    """Added lines count double. Tests and docs, deleted files and changes of spacing count for less."""
    size = _BASE_SIZE + _ADDED_LINE_SIZE * min(hunk.added, _MOST_ADDED) + min(hunk.removed, _MOST_REMOVED)
    weight = math.log(size)
    if _TEST_OR_DOC.search(file.path):
        weight *= _TEST_OR_DOC_FACTOR
    body = patch.body(hunk)
    if file.operation == "remove" or _unspaced(body, "+") == _unspaced(body, "-"):
        return weight * _TRIVIAL_FACTOR
    return weight if hunk.added else weight * _REMOVAL_FACTOR


def _unspaced(body: list[str], mark: str) -> str:
    text = "".join(line[1:] for line in body if line.startswith(mark))
    return "".join(text.split())
