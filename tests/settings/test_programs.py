import os

import pytest

from ctxmode.settings.programs import find_program


def test_the_working_folder_is_never_searched(project):
    (project / "tool.exe").touch(0o755)
    assert find_program("tool.exe", os.pathsep.join(["", "."])) is None
    assert find_program("tool.exe", str(project)) == str(project / "tool.exe")


def test_a_name_with_a_folder_is_not_looked_for_on_the_path(project, tmp_path):
    (project / "here.exe").touch(0o755)
    (tmp_path / "there.exe").touch(0o755)
    assert os.path.samefile(find_program("./here.exe", ""), project / "here.exe")
    assert find_program("./there.exe", str(tmp_path)) is None
    assert find_program(str(tmp_path / "there.exe"), "") == str(tmp_path / "there.exe")


@pytest.mark.skipif(os.name != "nt", reason="only Windows has PATHEXT")
def test_windows_finds_a_batch_file_rather_than_the_shell_script_beside_it(project, tmp_path, monkeypatch):
    for file in (project / "npm.cmd", project / "git.exe", tmp_path / "npm.cmd", tmp_path / "npm"):
        file.touch()
    monkeypatch.setenv("PATH", f'.;;"{tmp_path}"')
    monkeypatch.delenv("PATHEXT", raising=False)
    assert find_program("npm") == find_program("npm.cmd") == str(tmp_path / "npm.cmd")
    assert find_program("git") is None
    assert os.path.samefile(find_program("./git"), project / "git.exe")
