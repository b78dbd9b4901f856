import pytest

from ctxmode.sources import library


@pytest.mark.parametrize("line", ["all is well\n", "password=hunter22\n"])
def test_what_is_compressed_on_another_thread_is_stored_whole(workspace, monkeypatch, line):
    monkeypatch.setattr(library, "_WORTH_A_THREAD", 0)
    handle = workspace.capture(line * 100).handle
    workspace.library.cache.clear()
    assert workspace.cat(handle) == line.encode() * 100
    assert workspace.open(handle).text == line.replace("hunter22", "[masked]") * 100
