from ctxmode.agents.failures import cause_of


def test_the_cause_of_a_traceback_is_its_last_error():
    start = "Traceback (most recent call last):"
    output = f"{start}\nKeyError: 1\n\n{start}\nOSError: full\nbye"
    assert cause_of(output) == "OSError: full"
