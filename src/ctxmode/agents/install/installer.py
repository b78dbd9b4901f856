"""Changes a host's settings, and undoes exactly that. A receipt remembers what was added and made."""

import difflib
import os
import zlib
from contextlib import suppress
from copy import copy
from pathlib import Path

from msgspec import DecodeError, Struct, field, json

from ctxmode.agents.install.documents import EXECUTABLE, Document
from ctxmode.agents.install.plan import Entry, Keys, Plan
from ctxmode.errors import BadInput, Denied
from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings import places

_LONGEST_DIFF_LINE = 300
_DIFF_HEADER_LINES = 2


class Receipt(Struct):
    """What one install changed. It is stored, so fields are only ever added."""

    host: str
    project: str
    """Empty for the user's own settings."""
    launcher: str = ""
    """Empty where only an audit has changed anything."""
    entries: list[Entry] = field(default_factory=list)
    containers: list[tuple[str, Keys]] = field(default_factory=list)
    """The objects and lists that did not exist, each after its file."""
    made: list[str] = field(default_factory=list)
    """The files and folders that did not exist."""
    audited: list[Entry] = field(default_factory=list)
    """What `audit --apply` added."""

    @property
    def file(self) -> Path:
        scope = f"-{zlib.crc32(os.fsencode(self.project)):08x}" if self.project else ""
        return _receipts_folder() / f"{self.host}{scope}.json"

    def save(self) -> None:
        places.make_private_folder(str(_receipts_folder()))
        self.file.write_bytes(json.encode(self))


def receipts() -> list[Receipt]:
    """Every install's, in any project."""
    return [receipt for receipt in _stored_receipts() if receipt.launcher]


def _stored_receipts() -> list[Receipt]:
    found = []
    for file in sorted(_receipts_folder().glob("*.json")):
        with suppress(DecodeError):
            found.append(json.decode(file.read_bytes(), type=Receipt))
    return found


class Installation:
    """Works out every change first, so that a file that cannot be read leaves all of them untouched.

    Call `install`, `uninstall`, `add_audited` or `undo_audit`, and then `save`.

    Raises:
        BadInput: The plan's project is the home folder.
    """

    def __init__(self, plan: Plan) -> None:
        if plan.project == Path.home().resolve():
            raise BadInput("Your home folder is not a project. Leave out --project, or change folder.")
        self.plan = plan
        blank = Receipt(plan.host, str(plan.project or ""))
        stored = {receipt.file: receipt for receipt in _stored_receipts()}
        self.receipt = stored.pop(blank.file, blank)
        self._other_receipts = list(stored.values())
        self._documents: dict[str, Document] = {}
        self._is_uninstalling = False

    def install(self) -> None:
        """Work out what brings the host's settings and the launcher up to the plan."""
        self.receipt.launcher = self.receipt.launcher or str(self.plan.launcher)
        launcher_text = self.plan.launcher_text()
        if launcher_text is not None:
            self._open(self.receipt.launcher).text = launcher_text
        earlier_entries = self.receipt.entries
        for entry in earlier_entries:
            if entry not in self.plan.entries:
                self._open(entry.file).remove(entry)
        self.receipt.entries = []
        for entry in self.plan.entries:
            if self._add(entry) or entry in earlier_entries:
                self.receipt.entries.append(entry)

    def uninstall(self) -> str:
        """Work out what undoes the install and the audit. Returns what the user should know, if anything."""
        self._is_uninstalling = True
        self._remove_audited()
        if not self.receipt.launcher:
            self._rebuild_receipt()
        for entry in reversed(self.receipt.entries):
            if not entry.is_shared:
                self._open(entry.file).remove(entry)
        self._remove_containers()
        return self._remove_launcher()

    def add_audited(self, entries: list[Entry]) -> None:
        """Work out how to add all of these entries, or none.

        Raises:
            BadInput: One cannot be added, or the user has decided otherwise. The message says why.
        """
        missing = [entry for entry in entries if not self._open(entry.file).has(entry)]
        for entry in missing:
            if entry in self.receipt.audited:
                raise BadInput("you turned it back on")
            if not entry.is_item and self._open(entry.file).get(entry.path) is not None:
                raise BadInput(f"you set `{'.'.join(entry.path)}` yourself")
            copy(self._open(entry.file)).add(entry)  # so that a failure changes nothing
        for entry in missing:
            self._add(entry)
            self.receipt.audited.append(entry)

    def undo_audit(self) -> None:
        """Work out what undoes the audit, and leaves an install as it is."""
        self._is_uninstalling = not self.receipt.launcher
        self._remove_audited()
        self._remove_containers()
        self.receipt.containers = [
            (file, path) for file, path in self.receipt.containers if self._open(file).get(path)
        ]

    def changed(self) -> list[Document]:
        """The launcher is written first and deleted last, so that settings never name a missing file."""
        changed = [document for document in self._documents.values() if document.after != document.before]
        launchers = [document for document in changed if self.is_launcher(document)]
        settings = [document for document in changed if not self.is_launcher(document)]
        return settings + launchers if self._is_uninstalling else launchers + settings

    def is_launcher(self, document: Document) -> bool:
        return str(document.file) == self.receipt.launcher

    def diff(self) -> str:
        """The changes, for the user to read."""
        lines = []
        for document in self.changed():
            lines.append(f"{_verb(document)} {document.file}")
            if not self.is_launcher(document):
                lines += _changed_lines(document)
        return "\n".join(lines)

    def save(self) -> None:
        """Make the changes.

        Raises:
            Denied: A file is read-only. Nothing has been changed.
        """
        documents = self.changed()
        for document in documents:
            if document.file.exists() and not os.access(document.file, os.W_OK):
                raise Denied(f"{document.file} is read-only, so nothing was changed. Make it writable.")
        if not self._is_uninstalling:
            for file in (self.receipt.file.parent, *(document.file for document in documents)):
                self.receipt.made += [str(path) for path in (file, *file.parents) if not path.exists()]
            self.receipt.save()
        for document in documents:
            document.save()
        if self._is_uninstalling:
            self._clear_away()
        elif not self.plan.is_plugin and self.plan.launcher.exists():
            self.plan.launcher.chmod(EXECUTABLE)

    def _add(self, entry: Entry) -> bool:
        """Add an entry, unless the user has a value of their own there. Returns whether it is ours."""
        document = self._open(entry.file)
        if document.has(entry):
            return not entry.is_shared
        if not (entry.is_item or entry.replaces) and document.get(entry.path) is not None:
            self.plan.limits.append(f"Kept your own `{'.'.join(entry.path)}` in {entry.file}.")
            return False
        document.remove(entry)  # a hook of ours whose details have been changed
        for container in document.add(entry):
            self.receipt.containers.append((entry.file, container))
        return True

    def _remove_audited(self) -> None:
        """What the user has changed since stays, and so does what an install has come to rely on."""
        for entry in reversed(self.receipt.audited):
            document = self._open(entry.file)
            if document.has(entry) and entry not in self.receipt.entries:
                document.remove(entry)
        self.receipt.audited = []

    def _rebuild_receipt(self) -> None:
        """The receipt went with ctxmode's settings folder: take out what an install would have put in."""
        self.receipt.launcher = str(self.plan.launcher)
        for entry in self.plan.entries:
            if self._open(entry.file).has(entry) and not entry.is_shared:
                self.receipt.entries.append(entry)
                for depth in range(1, len(entry.path) + 1):
                    self.receipt.containers.append((entry.file, entry.path[:depth]))

    def _remove_containers(self) -> None:
        shared = [entry for entry in self.receipt.entries if entry.is_shared]
        innermost_first = sorted(self.receipt.containers, key=lambda made: len(made[1]), reverse=True)
        for file, container in innermost_first:
            document = self._open(file)
            for entry in shared:
                is_all_that_is_left = entry.file == file and document.get(()).keys() == set(entry.path)
                if is_all_that_is_left:
                    document.remove(entry)
            document.remove_if_empty(container)
        for file, document in self._documents.items():
            document.is_deleted = file in self.receipt.made and not document.text.strip()

    def _remove_launcher(self) -> str:
        file = self.receipt.launcher
        if any(other.launcher == file for other in self._other_receipts):
            return ""
        if self.plan.is_launcher_in_use:
            return f"Kept {file}, which this session needs. Run this again once it has restarted."
        launcher = self._open(file)
        launcher.is_deleted = True
        return self.plan.uninstall_note if launcher.before else ""

    def _clear_away(self) -> None:
        """Delete the receipt and the folders that were made. What another install uses passes to it."""
        self.receipt.file.unlink(missing_ok=True)
        for folder in sorted({*self.receipt.made, str(_receipts_folder())}, reverse=True):
            with suppress(OSError):  # it is a file, or holds something now
                os.rmdir(folder)
        for other in self._other_receipts:
            if other.host != self.receipt.host:
                continue
            other.made += filter(os.path.exists, self.receipt.made)
            its_files = {entry.file for entry in other.entries}
            other.containers += [(file, path) for file, path in self.receipt.containers if file in its_files]
            other.save()

    def _open(self, file: str) -> Document:
        if file not in self._documents:
            self._documents[file] = Document(Path(file))
        return self._documents[file]


def _receipts_folder() -> Path:
    return Path(places.settings_folder(), "installed")


def _verb(document: Document) -> str:
    if document.before is None:
        return "create"
    return "delete" if document.after is None else "change"


def _changed_lines(document: Document) -> list[str]:
    old_lines = (document.before or "").splitlines()
    new_lines = (document.after or "").splitlines()
    diff = list(difflib.unified_diff(old_lines, new_lines, n=0, lineterm=""))
    changes = [line for line in diff[_DIFF_HEADER_LINES:] if not line.startswith("@@")]
    return [f"  {mask_secrets(line)[:_LONGEST_DIFF_LINE]}" for line in changes]
