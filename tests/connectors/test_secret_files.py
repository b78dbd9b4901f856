import os
from pathlib import PurePath, PureWindowsPath

import pytest

from ctxmode.connectors.access import Access, is_secret
from ctxmode.errors import Denied
from tests.connectors.test_access import as_model

NAMES = [".env", "prod.env", "secrets.yaml", "credentials.json", "tls.key", ".npmrc", "main.tfvars"]
COPIES = ["{}~", "#{}#", "{}.bak", "{}.bak2", "{}.OLD", "{}.2026-01-31", "{}.1.gz", "{}_backup", "Copy of {}"]


@pytest.mark.parametrize("name", NAMES)
def test_a_copy_of_a_secret_file_is_secret(name):
    copies = [pattern.format(name) for pattern in COPIES]
    assert [copy for copy in copies if not is_secret(PurePath(copy))] == []


def test_variants_are_secret_and_ordinary_files_are_not():
    secret = [
        *(".env-production", ".env_local", "secrets.prod.yaml", "secrets-dev.json", "credentials (1).json"),
        *("secrets - 副本.toml", ".secrets.yaml.swp", "terraform.tfvars.json", "app.env.local"),
    ]
    ordinary = [
        *(".env.example", ".env-sample", "id_rsa.pub", "env.py", "vite-env.d.ts"),
        *("credentials.py", "test_credentials.py", "secrets.md", "keys.json", ".envoy.yaml", "notes.bak"),
    ]
    assert [name for name in secret + ordinary if is_secret(PurePath(name))] == secret


def test_a_hard_link_to_a_secret_or_denied_file_is_neither_read_nor_indexed(workspace, project):
    for name in ("config/.env", "salaries.txt", "plain.txt"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(f"walrus in {name}")
    model = as_model(deny=["salaries.txt"])
    os.link(project / "plain.txt", project / "fine.txt")
    assert model.slice("fine.txt").text == "walrus in plain.txt"
    os.link(project / "config/.env", project / "notes.txt")
    os.link(project / "salaries.txt", project / "pay.txt")
    for name in ("notes.txt", "pay.txt"):
        with pytest.raises(Denied):
            model.slice(name)
    workspace.add(".")
    workspace.slice("notes.txt")
    assert "notes.txt" not in [hit.id for hit in workspace.search("walrus", 10)]


@pytest.mark.parametrize("path", [r"\\host\share\a.txt", "//host/share/a.txt", r"\\?\UNC\host\share\a.txt"])
def test_a_network_path_is_refused_by_its_spelling(path):
    with pytest.raises(Denied):
        Access(roots=(PureWindowsPath("C:/project"),)).check_share(PureWindowsPath(path))


def test_a_granted_network_path_passes():
    access = Access(roots=(PureWindowsPath(r"\\host\share\project"),))
    assert access.check_share(PureWindowsPath(r"\\host\share\project\a.txt")) is None
