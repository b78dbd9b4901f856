from importlib.metadata import entry_points

import pytest

from ctxmode.settings.plugins import published


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a package's metadata first on the path."""

    def write(site, folder, listing=None):
        metadata = tmp_path / site / folder
        metadata.mkdir(parents=True)
        if listing:
            (metadata / "entry_points.txt").write_bytes(listing.encode())
        monkeypatch.syspath_prepend(tmp_path / site)

    return write


@pytest.mark.parametrize("group", ["ctxmode.modes", "ctxmode.traces", "console_scripts", "pytest11"])
def test_it_finds_what_the_standard_library_does(group):
    assert published(group) == {point.name: point.value for point in entry_points(group=group)}


def test_only_the_groups_own_lines_count(install):
    listing = (
        "[a.before]\r\nx = no:X\r\n\r\n[a]\r\n# old = no:X\r\n待办=todo.modes:Todos\r\n[a.after]\r\ny = no:Y"
    )
    install("site", "todo-1.0.dist-info", listing)
    install("site", "notes.egg-info", "[a]\nnotes = notes:Notes\n")
    install("site", "plain-2.dist-info")
    assert published("a") == {"待办": "todo.modes:Todos", "notes": "notes:Notes"}


def test_a_shadowed_version_and_a_deleted_mode_of_ours_are_left_out(install):
    install("old", "my_modes-1.0.dist-info", "[b]\ntodo = old:Todos\ndropped = old:Dropped\n")
    install("new", "My.Modes-2.0.dist-info", "[b]\ntodo = new:Todos\ngone = ctxmode.modes.gone:Gone\n")
    assert published("b") == {"todo": "new:Todos"}
