import os
import random
import sqlite3
import subprocess
import sys
import threading

import pytest

from ctxmode import Workspace
from ctxmode.errors import Unavailable
from ctxmode.settings.files import Settings
from ctxmode.store import sqlite
from ctxmode.store.records import Write

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and limits")


def size(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@posix_only
def test_files_are_private(workspace):
    workspace.add_texts([{"id": "a", "text": "private"}])
    workspace.search("private")
    folder = workspace.store.folder
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


def test_equal_content_is_stored_once_and_deleting_gives_space_back(workspace):
    text = random.Random(0).randbytes(500_000).hex()
    workspace.add_texts({"id": number, "text": text} for number in range(8))
    workspace.store.reclaim()
    assert size(workspace.store.folder) < len(text)
    workspace.remove(*range(8))
    workspace.gc()
    assert size(workspace.store.folder) < 1_000_000
    assert (workspace.store.folder / "sources.db").stat().st_size < 400_000


def test_removal_leaves_no_trace_in_any_file(workspace):
    workspace.add_texts(
        [{"id": "r", "title": "Quokka", "text": "quokka ledger", "fields": {"who": "quokka"}}]
    )
    workspace.add_texts([{"id": "other", "text": "stays"}])
    workspace.search("quokka")
    workspace.remove("r")
    assert not any(b"uokka" in file.read_bytes() for file in workspace.store.folder.glob("*.db*"))


def test_a_newer_or_damaged_file_is_named_and_left_alone(tmp_path):
    with Workspace(tmp_path) as workspace:
        handle = workspace.capture(b"kept").handle
    file = tmp_path / "sources.db"
    connection = sqlite3.connect(file)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    with pytest.raises(Unavailable, match="newer ctxmode"):
        Workspace(tmp_path).slice(handle)
    file.write_bytes(b"garbage" * 5000)
    with pytest.raises(Unavailable, match=r"sources\.db is damaged"):
        Workspace(tmp_path).slice(b"more")
    assert file.read_bytes() == b"garbage" * 5000


def test_a_deleted_index_is_rebuilt(tmp_path):
    with Workspace(tmp_path) as workspace:
        workspace.add_texts([{"id": "a", "text": "rebuilt"}])
        before = workspace.search("rebuilt")
    (tmp_path / "index.db").unlink()
    with Workspace(tmp_path) as workspace:
        assert workspace.search("rebuilt") == before != []


@posix_only
def test_a_disk_that_takes_no_more_is_a_clear_error_and_loses_nothing(workspace, cli, project):
    handle = workspace.capture(b"kept before").handle
    (project / "big.txt").write_text(random.Random(0).randbytes(2_000_000).hex())
    limited = "import resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))\n"
    command = limited + "from ctxmode.interfaces.cli import main; sys.exit(main(['slice', 'big.txt']))"
    done = subprocess.run([sys.executable, "-c", command], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("ctxmode: ") and "disk" in done.stderr
    assert cli("cat", handle).stdout == b"kept before"


def test_the_log_stays_bounded_while_readers_always_overlap(workspace, monkeypatch):
    monkeypatch.setattr(sqlite, "LOG_LIMIT", 2 << 20)
    database = sqlite.SqliteDatabase(workspace.store.folder / "busy.db", "records")
    records, done = type(workspace.store.records)(database), threading.Event()

    def read():
        while not done.is_set():
            with database.reading():
                records.get("s", "0")
                done.wait(0.01)

    records.put(Write("s", "0", b""))
    readers = [threading.Thread(target=read) for _ in range(4)]
    for reader in readers:
        reader.start()
    sizes = []
    for number in range(150):
        records.put(Write("s", str(number % 5), os.urandom(200_000)))
        sizes.append(os.path.getsize(f"{database.file}-wal"))
    done.set()
    for reader in readers:
        reader.join()
    assert max(sizes) < 7 << 20  # of 30 MB written


def test_what_came_back_from_the_archive_leaves_no_copy_there(tmp_path, project):
    text = {"id": "r", "text": "quokka"}
    with Workspace(tmp_path / "w", settings=Settings({"archive": {"days": 0}})) as workspace:
        workspace.add_texts([text])
        assert workspace.gc().archived == 1
        workspace.add_texts([text])
        workspace.remove("r")
        assert not any(b"quokka" in file.read_bytes() for file in (tmp_path / "w").rglob("*.db*"))


def test_adding_an_archived_file_again_brings_it_back(tmp_path, project):
    (project / "notes.txt").write_text("quokka")
    with Workspace(tmp_path / "w", settings=Settings({"archive": {"days": 0}})) as workspace:
        workspace.add("notes.txt")
        workspace.gc()
        assert not workspace.search("quokka")
        workspace.add("notes.txt")
        assert workspace.search("quokka")
