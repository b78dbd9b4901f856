import pytest

FILES = {
    "src/cart.py": "def total_price(items):\n    return sum(items)\n",
    "src/checkout.py": "".join(
        f"def pay{n}(x):\n    return total_price(x) + total_price(x)\n\n\n" for n in range(9)
    ),
    "src/retry_policy.py": "def wait(attempt):\n    return 2**attempt\n",
    "src/client.py": "# Follows the retry policy: retry, by policy.\ndef send():\n    pass\n",
    "tests/test_cart.py": "def test_total_price_of_nothing():\n    total_price([]) == total_price()\n",
    "docs/guide.md": "# Guide\n\n## Paying for a cart\n\nCall total_price, as total_price sums the price.\n",
}


@pytest.fixture
def first(workspace, project):
    for name, text in FILES.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    workspace.add(".")
    return lambda query: workspace.search(query)[0].id


@pytest.mark.parametrize(
    ("query", "file"),
    [
        ("total_price", "src/cart.py"),
        ("where is total_price() computed?", "src/cart.py"),
        ("retry policy", "src/retry_policy.py"),
        ("tests of the total price", "tests/test_cart.py"),
        ("test_total_price_of_nothing", "tests/test_cart.py"),
        ("Paying for a cart", "docs/guide.md"),
    ],
)
def test_the_first_hit(first, query, file):
    assert first(query) == file


def test_hits_are_spread_over_files_and_explained(first, workspace):
    hits = workspace.search("total_price", 6, explain=True)
    assert len({hit.id for hit in hits}) == 4
    assert all(sum(hit.parts.values()) == pytest.approx(hit.score, abs=1e-3) for hit in hits)
    assert len(workspace.search("total_price path=src/checkout.py", 20)) == 9
