import sys
from pathlib import Path

CAUSE = "AssertionError: assert total_in_cents == 1250, got 1249"
SHOP = {"command": sys.executable, "args": [str(Path(__file__).with_name("shop_server.py"))]}


def failing_run(cases=2400, failing=2000):
    """The output of a failing test run, of about 40,000 tokens by default."""
    lines = [f"tests/test_orders.py::test_case_{n} PASSED [{n * 100 // cases:3}%]" for n in range(cases)]
    lines[failing:failing] = [
        "tests/test_cart.py::test_rounding FAILED",
        f"E   {CAUSE}",
        "cart.py:41: AssertionError",
    ]
    return "\n".join([*lines, f"==== 1 failed, {cases} passed in 3.21s ====", ""])
