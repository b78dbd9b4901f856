import pytest

FOLDERS = {
    f"shop/part{part}": [f"mod{part}x{n}.py" for n in range(8)] + ["__init__.py"] for part in range(25)
}
FOLDERS |= {f"tests/case{case}": [f"test_{case}x{n}.py" for n in range(20)] for case in range(30)}
FOLDERS["shop/part3/formats/text"] = ["qdp.py", "年度 报告.txt"]
FIND = "".join(f"/srv/app/{folder}/{name}\n" for folder, names in FOLDERS.items() for name in names)
LS = "".join(f"/srv/app/{folder}:\n" + "\n".join(names) + "\n\n" for folder, names in FOLDERS.items())


@pytest.mark.parametrize("text", [FIND, LS], ids=["find", "ls -R"])
def test_source_names_are_listed_by_folder(workspace, text):
    shown = workspace.slice(text.encode(), budget=1500).text
    assert "under /srv/app/; in many: __init__.py ×2" in shown
    assert f"[shop/part9/ {' '.join(FOLDERS['shop/part9'][:8])} +1]" in shown
    assert sum(name in shown for names in FOLDERS.values() for name in names if "mod" in name) > 190


def test_a_rare_word_of_a_long_request_finds_its_file(workspace):
    task = (
        "Explore the repository structure, find relevant files, reproduce the bug, then implement minimal "
        "changes so lowercase QDP commands parse correctly"
    )
    assert "[shop/part3/formats/text/ qdp.py +1]" in workspace.slice(LS.encode(), task, budget=400).text


def test_a_match_is_quoted_with_its_whole_path(workspace):
    assert "/srv/app/shop/part3/formats/text/qdp.py" in workspace.slice(FIND.encode(), "qdp", budget=400).text


@pytest.mark.parametrize("question", [None, "mod3x1"])
def test_every_budget_holds(workspace, question):
    for budget in range(60, 700, 37):
        assert workspace.slice(LS.encode(), question, budget=budget).tokens <= budget


def test_a_complaint_among_the_names_is_no_folder(workspace):
    text = FIND + "find: ‘/srv/app/private’: Permission denied\n"
    assert "under /srv/app/;" in workspace.slice(text.encode(), budget=600).text
