"""Installs into a host, and undoes exactly that. A receipt remembers what was added and made."""

import difflib
import os
import zlib
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct, field, json

from ctxmode.agents import hosts
from ctxmode.agents.install.documents import Document
from ctxmode.agents.install.plan import Entry, Plan
from ctxmode.errors import Denied
from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings import places


class Receipt(Struct):
    host: str
    project: str
    """Empty for the user's own settings."""
    launcher: str = ""
    entries: list[Entry] = field(default_factory=list)
    containers: list[tuple[str, tuple[str, ...]]] = field(default_factory=list)
    made: list[str] = field(default_factory=list)
    """The files and folders that did not exist."""

    @property
    def file(self) -> Path:
        scope = f"-{zlib.crc32(os.fsencode(self.project)):08x}" if self.project else ""
        return Path(places.settings_folder(), "installed", f"{self.host}{scope}.json")

    def save(self) -> None:
        places.make_private_folder(str(self.file.parent))
        self.file.write_bytes(json.encode(self))


def receipts() -> list[Receipt]:
    found = []
    for file in sorted(Path(places.settings_folder(), "installed").glob("*.json")):
        with suppress(DecodeError):
            found.append(json.decode(file.read_bytes(), type=Receipt))
    return found


class Installation:
    """Works out every change first, so that a file that cannot be read leaves all of them untouched."""

    def __init__(self, host: str, project: Path | None) -> None:
        self.plan = Plan(hosts.load(host), project)
        fresh = Receipt(host, str(project or ""), str(self.plan.launcher))
        stored = {receipt.file: receipt for receipt in receipts()}
        self._has_receipt = fresh.file in stored
        self.receipt = stored.pop(fresh.file, fresh)
        self._others = stored.values()
        self._documents: dict[str, Document] = {}
        self._is_wanted = True

    def install(self) -> None:
        receipt, plan = self.receipt, self.plan
        if (text := plan.launcher_text()) is not None:
            self._open(receipt.launcher).text = text
        for outdated in [entry for entry in receipt.entries if entry not in plan.entries]:
            self._open(outdated.file).remove(outdated)
        owned, receipt.entries = receipt.entries, []
        for entry in plan.entries:
            document = self._open(entry.file)
            if document.has(entry):
                receipt.entries += [entry] if entry in owned or not entry.is_shared else []
            elif entry.is_item or document.get(entry.path) is None:
                document.remove(entry)
                receipt.containers += [(entry.file, path) for path in document.add(entry)]
                receipt.entries.append(entry)
            else:
                receipt.entries += [entry] if entry in owned else []
                plan.limits.append(f"Kept your own `{'.'.join(entry.path)}` in {entry.file}.")
        paths = (path for document in self.changed() for path in (document.file, *document.file.parents))
        receipt.made += [str(path) for path in paths if not path.exists()]

    def uninstall(self) -> str:
        """Returns what the user should know, if anything."""
        receipt, self._is_wanted = self.receipt, False
        if not self._has_receipt:
            # The receipt went with ctxmode's settings folder: take out what an install would have put in.
            for entry in self.plan.entries:
                if self._open(entry.file).has(entry) and not entry.is_shared:
                    receipt.entries.append(entry)
                    receipt.containers += [(entry.file, entry.path[: n + 1]) for n in range(len(entry.path))]
        for entry in (entry for entry in reversed(receipt.entries) if not entry.is_shared):
            self._open(entry.file).remove(entry)
        for file, path in sorted(receipt.containers, key=lambda made: -len(made[1])):
            document = self._open(file)
            for entry in receipt.entries:
                if entry.is_shared and entry.file == file and document.get(()).keys() == set(entry.path):
                    document.remove(entry)
            document.remove_if_empty(path)
        for name, document in self._documents.items():
            document.is_deleted = name in receipt.made and not document.text.strip()
        if any(other.launcher == receipt.launcher for other in self._others):
            return ""
        if self.plan.is_launcher_in_use:
            return f"Kept {receipt.launcher}, which this session needs. Run this again once it has restarted."
        launcher = self._open(receipt.launcher)
        launcher.is_deleted = True
        return self.plan.farewell if launcher.before else ""

    def changed(self) -> list[Document]:
        """The launcher is written first and deleted last, so that settings never name a missing file."""
        changed = [document for document in self._documents.values() if document.after != document.before]
        return sorted(changed, key=lambda one: (str(one.file) == self.receipt.launcher) != self._is_wanted)

    def diff(self) -> str:
        lines = []
        for document in self.changed():
            verb = "create" if document.before is None else "delete" if document.after is None else "change"
            lines.append(f"{verb} {document.file}")
            if str(document.file) != self.receipt.launcher:
                old, new = ((text or "").splitlines() for text in (document.before, document.after))
                changes = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
                lines += [f"  {mask_secrets(line)[:300]}" for line in changes if not line.startswith("@@")]
        return "\n".join(lines)

    def save(self) -> None:
        for document in self.changed():
            if document.file.exists() and not os.access(document.file, os.W_OK):
                raise Denied(f"{document.file} is read-only, so nothing was changed. Make it writable.")
        if self._is_wanted:
            self.receipt.save()
        for document in self.changed():
            document.save()
        if not self._is_wanted:
            self._clear_away()
        elif self.plan.launcher.suffix == ".sh" and self.plan.launcher.exists():
            self.plan.launcher.chmod(0o700)

    def _clear_away(self) -> None:
        self.receipt.file.unlink(missing_ok=True)
        for folder in sorted({*self.receipt.made, str(self.receipt.file.parent)}, reverse=True):
            with suppress(OSError):  # it is a file, or holds something now
                os.rmdir(folder)
        for other in (other for other in self._others if other.host == self.receipt.host):
            # What both installs use is cleared away with the last of them.
            other.made += [path for path in self.receipt.made if os.path.exists(path)]
            files = {entry.file for entry in other.entries}
            other.containers += [made for made in self.receipt.containers if made[0] in files]
            other.save()

    def _open(self, file: str) -> Document:
        if file not in self._documents:
            self._documents[file] = Document(Path(file))
        return self._documents[file]
