from ctxmode.text.tokens import count_tokens


def test_each_context_has_its_own_workspace_and_budget(cli, project):
    (project / "long.txt").write_text("".join(f"line {n} of {n * n}\n" for n in range(900)))
    cli("context", "create", "small", "--budget", "100")
    cli("memory", "keep", "only here", "--context", "small")
    assert cli("context", "current").out == "default\n" and not cli("memory", "list").out
    cli("context", "use", "small")
    assert cli("context", "list").out == "  default\n* small\n" and "only here" in cli("memory", "list").out
    assert count_tokens(cli("slice", "long.txt", "--lines", "1-900").out) <= 101
    assert not cli("--context", "default", "memory", "list").out


def test_bad_contexts_are_refused(cli):
    cli("context", "create", "work")
    assert "exists" in cli("context", "create", "Work").err
    assert "cannot name" in cli("context", "create", "../x").err
    assert "default, work" in cli("context", "use", "nope").err
