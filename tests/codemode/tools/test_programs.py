import os

from ctxmode.codemode.tools.programs import find_program


def test_the_working_folder_is_never_searched(project):
    (project / "tool.exe").touch(0o755)
    assert find_program("tool.exe", os.pathsep.join(["", "."])) is None
    assert find_program("tool.exe", str(project)) == str(project / "tool.exe")
