import pytest

from tests.readers.reading import read

HEAD = "Author: Li <li@example.com>\nDate:   Mon Jan 4 2027\n\n    Fix it\n\n"


@pytest.mark.parametrize(
    "entry",
    [
        "commit {0} {0}\n" + HEAD,
        "commit > {0}\n" + HEAD,
        "commit {0}\ngpg: Good signature\n" + HEAD,
        "commit {0}\nReflog: HEAD@1\nReflog message: commit\n" + HEAD,
        "{0} Fix it\n a.py | 2 +-\n 1 file changed, 1 insertion(+)\n",
        "{0} Fix it\nM\ta.py\nA\tb.py\n",
    ],
    ids=["parents", "left-right", "signature", "reflog", "oneline stat", "oneline name-status"],
)
def test_git_log_is_read_by_commit_whatever_its_options(entry):
    assert read("".join(entry.format(f"abcde{n:02}") for n in range(5))).summary.startswith("5 commits")
