import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from ctxmode import Workspace
from tests import servers

pytest_plugins = ["tests.lacks"]

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

ROOT = Path(__file__).resolve().parent.parent
AGENT_VARIABLES = (
    *("CLAUDECODE", "CLAUDE_PROJECT_DIR", "CLAUDE_CONFIG_DIR", "CODEX_THREAD_ID", "CODEX_HOME"),
    *("GEMINI_CLI", "CURSOR_AGENT", "OPENCODE", "PI_CODING_AGENT", "PI_CODING_AGENT_DIR"),
)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own settings and data."""
    folder = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith("CTXMODE_") and "_TEST_" not in name]:
        monkeypatch.delenv(name)
    for name in AGENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CTXMODE_HOME", str(folder))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project, as the working folder."""
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    (folder / "ctxmode.toml").touch()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def workspace(project):
    with Workspace() as opened:
        yield opened


@pytest.fixture
def cli(project):
    """Runs the real command, and fails the test on a traceback of ours."""

    def run(*arguments, input=b""):
        done = subprocess.run(
            ["ctxmode", *map(str, arguments)], input=input, capture_output=True, timeout=120
        )
        done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        assert f"ctxmode{os.sep}interfaces" not in done.err, done.err
        return done

    return run


@pytest.fixture(scope="session")
def require():
    """A missing service or program fails the test in CI, and skips it by name elsewhere."""

    def check(found, name):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not available")
        return found

    return check


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets, which are kept outside the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not at ../shared/data")
    return folder


@pytest.fixture(scope="session")
def postgres(require):
    require(servers.program("initdb"), "PostgreSQL")
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(require):
    require(servers.program("redis-server"), "Redis")
    with servers.Redis() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, project, tmp_path):
    """An empty workspace's location, on each backend in turn."""
    if request.param == "sqlite":
        return str(tmp_path / "workspace")
    return request.getfixturevalue("postgres").new_database()


def pytest_configure():
    # A shell's background job ignores SIGINT, and so would every command that a test interrupts.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
