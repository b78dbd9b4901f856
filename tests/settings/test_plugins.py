import pytest

from ctxmode.settings.plugins import published


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a package's metadata first on the path."""

    def write(site, folder, listing):
        metadata = tmp_path / site / folder
        metadata.mkdir(parents=True)
        (metadata / "entry_points.txt").write_bytes(listing.encode())
        monkeypatch.syspath_prepend(tmp_path / site)

    return write


def test_a_shadowed_version_and_a_deleted_mode_of_ours_are_left_out(install):
    install("old", "my_modes-1.0.dist-info", "[b]\ntodo = old:Todos\ndropped = old:Dropped\n")
    install("new", "My.Modes-2.0.dist-info", "[b]\ntodo = new:Todos\ngone = ctxmode.modes.gone:Gone\n")
    assert published("b") == {"todo": "new:Todos"}
