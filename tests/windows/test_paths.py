"""Paths as Windows users have them. What also holds elsewhere runs everywhere."""

import os
import tempfile
from pathlib import Path

import pytest

from ctxmode import Workspace
from ctxmode.connectors.access import Access
from ctxmode.errors import Denied
from tests.lacks import windows_only


@pytest.fixture
def share(require):
    """An empty folder on a network share of this machine's."""
    root = require(os.environ.get("CTXMODE_TEST_SHARE"), "a share, named by CTXMODE_TEST_SHARE,")
    with tempfile.TemporaryDirectory(prefix="共享 ", dir=root + os.sep) as folder:
        yield Path(folder)


def test_spaces_and_chinese_in_the_project_the_file_and_the_home(cli, tmp_path, monkeypatch):
    folder = tmp_path / "我的 项目 (新)"
    folder.mkdir()
    (folder / "退款 说明.txt").write_bytes("退款在七天内到账。\r\n".encode("gbk"))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("CTXMODE_HOME", str(tmp_path / "张 三"))
    assert cli("add", "退款 说明.txt").returncode == 0
    found = cli("search", "退款").out
    assert "退款 说明.txt" in found
    assert "七天内到账" in found


def test_crlf_gives_the_same_slice_and_is_kept(workspace):
    lines = [f"step {number} ok" for number in range(900)]
    lines[450] = "error: disk quota exceeded"
    unix = workspace.slice("\n".join(lines).encode(), budget=200)
    windows = workspace.slice("\r\n".join(lines).encode(), budget=200)
    assert lines[450] in windows.text
    assert windows.text.splitlines()[1:] == unix.text.replace(unix.handle, windows.handle).splitlines()[1:]
    assert workspace.cat(windows.handle) == "\r\n".join(lines).encode()


@windows_only
def test_every_spelling_of_a_path_has_one_origin(workspace, project):
    file = project / "Notes.txt"
    file.write_bytes(b"one note")
    spellings = [str(file), file.as_posix(), str(file).lower(), f"{file.drive}Notes.txt", r".\Notes.txt"]
    assert len({workspace.capture(spelling).metadata.origin for spelling in spellings}) == 1


@windows_only
def test_a_file_on_another_drive_is_read(workspace, project):
    if Path(__file__).drive == project.drive:
        pytest.skip("the checkout and the temporary folder are on one drive")
    assert "Paths as Windows users have them" in workspace.slice(__file__, lines="1-1").text


@windows_only
@pytest.mark.parametrize(
    "path", [r"\\host.invalid\share\a.txt", "//host.invalid/share/a.txt", r"\\?\UNC\h.invalid\s"]
)
def test_a_model_cannot_name_a_share(workspace, path):
    with pytest.raises(Denied):
        Access.for_model(workspace.settings).check_share(Path(path))


@windows_only
def test_a_share_inside_the_roots_is_allowed_and_its_neighbour_is_not():
    access = Access(roots=(Path(r"\\host.invalid\share\project"),))
    access.check_share(Path(r"\\HOST.invalid\share\project\a.txt"))
    with pytest.raises(Denied):
        access.check_share(Path(r"\\host.invalid\share\other\a.txt"))


@windows_only
def test_a_project_and_its_home_can_be_on_a_share(share, cli, monkeypatch):
    (share / "shop").mkdir()
    (share / "shop/退款.txt").write_bytes("退款在七天内到账。\r\n".encode())
    with monkeypatch.context() as patch:  # the working folder cannot be deleted
        patch.chdir(share / "shop")
        patch.setenv("CTXMODE_HOME", str(share / "home"))
        assert cli("add", share / "shop/退款.txt").returncode == 0
        assert "七天内到账" in cli("search", "退款").out


@windows_only
def test_the_owner_reads_a_file_on_a_share_and_a_model_does_not(share, workspace):
    (share / "notes.txt").write_bytes(b"one note")
    model = workspace.acting_for(Access.for_model(workspace.settings))
    for spelling in (str(share / "notes.txt"), (share / "notes.txt").as_posix()):
        assert "one note" in workspace.slice(spelling).text
        with pytest.raises(Denied):
            model.slice(spelling)


@windows_only
def test_a_file_that_another_program_has_locked_is_named(cli, project):
    import _winapi

    (project / "report.csv").write_bytes(b"a,b\r\n")
    no_sharing = 0  # as Excel opens a file
    handle = _winapi.CreateFile(
        "report.csv", _winapi.GENERIC_READ, no_sharing, 0, _winapi.OPEN_EXISTING, 0, 0
    )
    try:
        done = cli("slice", "report.csv")
    finally:
        _winapi.CloseHandle(handle)
    assert done.returncode == 1
    assert "report.csv" in done.err


@windows_only
def test_installing_into_a_file_that_is_open_says_so_and_leaves_no_copy(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    settings = tmp_path / ".gemini/settings.json"
    settings.parent.mkdir()
    settings.write_bytes(b"{}")
    with settings.open():
        refusal = cli("install", "gemini-cli")
    assert f"Cannot replace {settings}" in refusal.err
    assert list(settings.parent.iterdir()) == [settings]
    assert cli("install", "gemini-cli").returncode == 0


def test_a_log_that_is_still_being_written_is_read(workspace, project):
    with open(project / "app.log", "wb", buffering=0) as log:
        log.write(b"started\r\n")
        assert "started" in workspace.slice("app.log").text
        log.write(b"stopped\r\n")
        assert "stopped" in workspace.slice("app.log").text


def test_a_closed_workspace_holds_no_file_open(project, home):
    (project / "a.txt").write_bytes(b"quokka")
    with Workspace() as workspace:
        workspace.add_texts([{"id": "a", "text": "quokka"}])
        workspace.search("quokka")
        workspace.tree.catch_up()
    for database in home.rglob("*.db"):
        database.unlink()
    assert not list(home.rglob("*.db-wal"))


def test_clearing_erases_the_projects_index_while_another_holds_it_open(project, home):
    (project / "a.txt").write_bytes(b"quokka ledger")
    with Workspace() as holder, Workspace() as workspace:
        holder.tree.catch_up()
        assert holder.tree.store.sources.handles("", prefix=True)
        workspace.clear()
        assert workspace.tree.store.sources.handles("", prefix=True) == []
    assert not any(b"quokka" in file.read_bytes() for file in home.rglob("*.db*"))
