import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from ctxmode import Workspace
from ctxmode.connectors.access import Access
from ctxmode.errors import Denied, NotFound
from ctxmode.settings.files import Settings


def as_model(**access):
    workspace = Workspace(settings=Settings({"access": access}))
    return workspace.acting_for(Access.for_model(workspace.settings))


def test_a_model_reads_only_the_project_and_its_roots(project, tmp_path):
    (tmp_path / "outside.txt").write_text("outside")
    for name in ("a.txt", ".env", ".env.example", "id_rsa", "private/notes.txt", ".git/config"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("inside")
    (project / "out.txt").symlink_to(tmp_path / "outside.txt")
    (project / "innocent.txt").symlink_to(project / ".env")
    model = as_model(deny=["private"])
    assert model.slice("a.txt").text == model.slice(".env.example").text == "inside"
    for ref in (
        "../outside.txt",
        "../absent",
        "out.txt",
        ".env",
        "innocent.txt",
        "id_rsa",
        "private/notes.txt",
        ".git/config",
    ):
        with pytest.raises(Denied):
            model.slice(ref)
    assert model.slice(".", mode="digest").text.split() == [".env.example", "a.txt", "ctxmode.toml"]
    assert as_model(roots=[str(tmp_path)]).slice("out.txt").text == "outside"


def test_what_the_owner_stored_of_a_secret_or_denied_file_stays_hidden(workspace, project):
    for name in (".env", "salaries.txt"):
        (project / name).write_text("walrus")
    handles = [workspace.slice(name).handle for name in (".env", "salaries.txt")]
    model = as_model(deny=["salaries.txt"])
    assert model.search("walrus") == []
    for handle in handles:
        with pytest.raises(Denied):
            model.slice(handle)
    with pytest.raises(Denied):
        model.cat(handles[1])


@pytest.fixture
def site():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response({"/page": 200, "/away": 302}.get(self.path, 404))
            self.send_header("Location", f"http://localhost:{server.server_port}/page")
            self.end_headers()
            self.wfile.write(b"walrus page")

        def log_message(self, *_):
            pass

    asked = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_a_model_fetches_only_allowed_hosts_redirects_included(project, site):
    host, asked = site
    for model, path in (
        (as_model(), "page"),
        (as_model(hosts=["127.0.0.1"]), "page"),
        (as_model(hosts=[host]), "away"),
    ):
        with pytest.raises(Denied):
            model.slice(f"http://{host}/{path}")
    assert asked == ["/away"]
    assert as_model(hosts=[host]).slice(f"http://{host}/page").text == "walrus page"


def test_the_owner_adds_urls(workspace, site):
    url = f"http://{site[0]}/away"
    assert workspace.add(url).added == 1
    assert workspace.search("walrus")[0].id == url
    with pytest.raises(NotFound, match="404"):
        workspace.add(f"http://{site[0]}/absent")


@pytest.mark.parametrize(
    ("glob", "denied", "allowed"),
    [
        ("**/private", ["private/a.txt", "src/private", "a/b/private/c/d"], ["unprivate/a.txt", "privates"]),
        ("**/keys/**/*.json", ["keys/a.json", "src/keys/a.json", "keys/x/y/a.json"], ["monkeys/a.json"]),
        ("**/**/a*/**/b*c", ["a/bc", "x/a1/b/b2c"], ["a/cb"]),
    ],
)
def test_two_stars_stand_for_any_folders_or_none(glob, denied, allowed):
    access = Access(deny=(f"/project/{glob}",))
    assert [name for name in denied + allowed if access.denies(Path("/project", name))] == denied


def test_deny_rules_hold_in_a_folder_whose_name_looks_like_a_glob(tmp_path, monkeypatch):
    project = tmp_path.resolve() / "shop[1]"
    monkeypatch.setenv("HOME", str(tmp_path.resolve() / "[home]"))
    access = Access.for_model(
        Settings({"access": {"deny": ["data", "~/notes", "../x", "/srv/*.db"]}}, project)
    )
    from_root = Path(project.anchor, "srv/a.db")
    for path in (project / "data/a.txt", Path.home() / "notes/a", project.parent / "x", from_root):
        assert access.denies(path)
    assert not access.denies(project / "a.txt")
