import shlex

from hypothesis import given
from hypothesis import strategies as st

from ctxmode.store import inbox

WORDS = st.lists(st.text("a '\"\n中1", max_size=4), min_size=1, max_size=4)


@given(WORDS, st.integers(-9, 255), st.binary(max_size=9))
def test_words_come_back_as_a_command_line(tmp_path_factory, words, code, output):
    folder = str(tmp_path_factory.mktemp("workspace"))
    inbox.drop(folder, cwd="/here", command=words, exit_code=code, output=output)
    (run,) = inbox.waiting(folder)
    assert run[1:] == ("/here", shlex.join(words), code, output)


def test_a_command_line_opens_and_a_torn_file_is_skipped(tmp_path):
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox/1-1.run").write_bytes(b"/here\0ls 'a b'\x002\0out\0put")
    (tmp_path / "inbox/2-1.argv").write_bytes(b"/here\x003\0ls")
    assert [run[1:] for run in inbox.waiting(str(tmp_path))] == [("/here", "ls 'a b'", 2, b"out\0put")]
