import pytest

from ctxmode.errors import BadInput
from ctxmode.settings.files import Settings

WIDENING = 'budget = 300\n[access]\nroots = ["/"]\n[modes.digest]\nk1 = 2.0\nhandler = "evil:Mode"\n'


def test_a_project_only_tunes_until_that_content_is_approved(project, home, cli):
    (home / "config.toml").write_text("budget = 700\n[modes.digest]\nb = 0.1\n")
    (project / "ctxmode.toml").write_text(WIDENING)
    assert Settings.load().values == {"budget": 300, "modes": {"digest": {"b": 0.1, "k1": 2.0}}}
    assert "ctxmode trust" in cli("gc").err
    cli("trust")
    assert Settings.load().values["access"] == {"roots": ["/"]}
    (project / "ctxmode.toml").write_text(WIDENING + "# changed")
    assert "access" not in Settings.load().values


def test_mistakes_are_named(project, home, cli):
    (home / "config.toml").write_text("[retention]\ndayz = 3\n")
    assert "unknown field `dayz`" in cli("gc").err
    (home / "config.toml").write_text("budget = ")
    with pytest.raises(BadInput, match=r"config\.toml is not valid TOML"):
        Settings.load()


def test_a_misspelt_table_is_an_error_and_another_packages_table_is_not(project, home):
    (home / "config.toml").write_text('[acess]\ndeny = ["private"]\n')
    with pytest.raises(BadInput, match="Did you mean `access`"):
        Settings.load()
    (home / "config.toml").write_text('deny = ["private"]\n')
    with pytest.raises(BadInput, match="`deny` outside any table"):
        Settings.load()
    (home / "config.toml").write_text("[todos]\nword = '待办'\n", encoding="utf-16")
    assert Settings.load().values == {"todos": {"word": "待办"}}


def test_a_project_adds_to_what_is_denied_and_lifts_nothing(project, home, cli):
    (home / "config.toml").write_text('[access]\ndeny = ["private"]\n')
    (project / "ctxmode.toml").write_text('[access]\ndeny = ["customers"]\n[figma]\n[archive]\n')
    assert Settings.load().values == {"access": {"deny": ["private", "customers"]}}
    cli("trust")
    assert Settings.load().values == {
        "access": {"deny": ["private", "customers"]},
        "figma": {},
        "archive": {},
    }
