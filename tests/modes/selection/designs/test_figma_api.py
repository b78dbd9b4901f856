"""Against a mock written from Figma's published OpenAPI specification."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from ctxmode import Workspace
from ctxmode.connectors.access import Access
from ctxmode.errors import BadInput, Denied, NotFound, Unavailable
from tests.modes.selection.drawing import walk

LINK = "https://www.figma.com/design/KEY1/Shop?node-id=12-34"
IN_FULL = {"geometry": "paths", "plugin_data": "shared"}


class Figma(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        path, query = (
            url.path.removeprefix("/v1/files/KEY1"),
            {k: v[0] for k, v in parse_qs(url.query).items()},
        )
        server.asked.append((path, query))
        file = server.versions.get(query.get("version", max(server.versions)))
        is_known = (
            self.headers["X-Figma-Token"] == "figd_test" or self.headers["Authorization"] == "Bearer figu_1"
        )
        status = server.failing.get(path, 200 if file else 404) if is_known else 403
        body = self.answer(path, query, file) if status == 200 else None
        status = 404 if status == 200 and body is None else status
        content = json.dumps(
            body or {"status": status, "err": "Invalid token" if status == 403 else "No"}
        ).encode()
        self.send_response(status)
        for name, value in {
            "Retry-After": 90,
            "X-Figma-Plan-Tier": "starter",
            "Location": "/elsewhere",
            "Content-Length": len(content),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def answer(self, path, query, file):
        nodes = {
            one["id"]: {
                "document": one,
                "components": {"2:2": {"name": "State=Default", "componentSetId": "2:1"}},
            }
            for one in walk(file["document"])
        }
        about = {"name": "Shop", "version": file["version"], "lastModified": "2026-05-01T10:00:00Z"}
        return {
            "": about | {"document": file["document"], "thumbnailUrl": "https://example.invalid/signed"},
            "/nodes": about | {"nodes": {id: nodes.get(id) for id in query.get("ids", "").split(",")}},
            "/meta": {"file": {"name": "Shop", self.server.stamp: file["version"]}},
            "/variables/local": {"status": 200, "error": False, "meta": file["meta"]},
            "/versions": {
                "versions": [{"id": "2", "label": "Rounder", "user": {"handle": "design"}}],
                "pagination": {},
            },
        }.get(path)

    def log_message(self, *_):
        pass


def shop(version, radius):
    text = (Path(__file__).parents[4] / "examples" / "selection" / "shop.json").read_text(encoding="utf-8")
    return json.loads(text.replace('"cornerRadius": 4', f'"cornerRadius": {radius}')) | {"version": version}


@pytest.fixture
def server(home, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Figma) as mock:
        mock.asked, mock.failing, mock.versions = [], {}, {"1": shop("1", 4)}
        mock.stamp = "version"
        mock.reads = lambda: [(path, query) for path, query in mock.asked if path in ("", "/nodes")]
        (home / "config.toml").write_text(f'[figma]\nbase_url = "http://127.0.0.1:{mock.server_port}"\n')
        monkeypatch.setenv("FIGMA_TOKEN", "figd_test")
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()


def test_a_file_is_read_once_for_each_version(server, workspace):
    cut = workspace.slice(LINK)
    assert cut.data["path"] == ["Shop", "Checkout", "Submit button"]
    assert "color.primary → blue.500 → #007bff" in cut.text and ":hover" in cut.text
    assert workspace.slice("figma:KEY1", node="Checkout").handle == cut.handle
    assert server.reads() == [("", IN_FULL)]
    assert b"signed" not in workspace.cat(cut.handle)

    server.versions["2"] = shop("2", 6)
    assert 'changed 2026-05-01T10:00:00Z design "Rounder": radius from 4 to 6' in workspace.slice(LINK).text
    assert workspace.slice(LINK + "&version-id=1").handle == cut.handle
    assert len(server.reads()) == 2


def test_an_older_version_does_not_pass_for_the_latest(server, workspace):
    server.versions["2"] = shop("2", 6)
    assert "radius:4" in workspace.slice(LINK + "&version-id=1").text
    latest = workspace.slice(LINK)
    assert "radius:6" in latest.text and not latest.data["history"]


def test_a_token_that_may_only_read_content(server, workspace):
    server.failing = dict.fromkeys(("/meta", "/variables/local", "/versions"), 403)
    assert "VariableID:1:3" in workspace.slice(LINK).text
    workspace.slice(LINK)
    assert len(server.reads()) == 1


def test_an_oauth_token_and_failures_of_what_is_not_needed(server, workspace, monkeypatch):
    monkeypatch.setenv("FIGMA_TOKEN", "figu_1")
    server.failing = {"/meta": 500, "/versions": 429}
    assert "color.primary" in workspace.slice(LINK).text


def test_metadata_without_a_version_still_tells_a_change(server, workspace):
    server.stamp = "last_touched_at"
    assert workspace.slice(LINK).handle == workspace.slice(LINK).handle
    server.versions["2"] = shop("2", 6)
    assert "radius:6" in workspace.slice(LINK).text and len(server.reads()) == 2


def test_a_file_too_large_to_send_is_read_by_node(server, workspace):
    server.failing = {"": 400}
    for _ in range(2):
        assert ":hover variant:2:4 fill:#0056b3" in workspace.slice(LINK).text
    assert server.reads()[1:] == [
        ("/nodes", {"ids": "12:34"} | IN_FULL),
        ("/nodes", {"ids": "2:1", "version": "1"} | IN_FULL),
    ]
    with pytest.raises(NotFound, match="No node 9:9"):
        workspace.slice("figma:KEY1", node="9-9")
    assert "#2:4" in workspace.slice("figma:KEY1", node="2:4").text
    assert [path for path, _ in server.reads()].count("") == 1
    with pytest.raises(Unavailable, match=r"400 No .* give a node's id"):
        workspace.slice("figma:KEY1", node="Checkout")
    server.versions["2"], server.failing = shop("2", 6), {}
    assert workspace.slice(LINK).data["path"] == ["Shop", "Checkout", "Submit button"]


def test_a_429_is_explained_with_the_stored_copy(server, workspace):
    handle = workspace.slice(LINK).handle
    server.versions["2"], server.failing = shop("2", 6), {"": 429}
    with pytest.raises(Unavailable, match=rf"429; the file's plan: starter.* in 90 s.*{handle}"):
        workspace.slice(LINK)


def test_other_failures_name_their_cause(server, workspace, monkeypatch):
    with pytest.raises(NotFound, match="no file OTHER"):
        workspace.slice("figma:OTHER")
    with pytest.raises(BadInput, match="names no Figma file"):
        workspace.slice("figma:../me")
    server.failing = {"/meta": 302}
    with pytest.raises(Unavailable, match="302"):
        workspace.slice(LINK)
    assert "/elsewhere" not in [path for path, _ in server.asked]
    monkeypatch.setenv("FIGMA_TOKEN", "wrong")
    with pytest.raises(Denied, match=r"refused the token .*403 Invalid token"):
        workspace.slice(LINK)
    monkeypatch.delenv("FIGMA_TOKEN")
    with pytest.raises(BadInput, match="Set FIGMA_TOKEN"):
        workspace.slice(LINK)


def test_a_dead_server(server, workspace):
    server.shutdown()
    server.server_close()
    with pytest.raises(Unavailable, match="Cannot reach Figma"):
        workspace.slice(LINK)


def test_only_callers_that_the_user_allowed_may_read(server, workspace, home, monkeypatch):
    assert workspace.acting_for(Access.for_model(workspace.settings)).slice(LINK).mode == "selection"
    with pytest.raises(Denied):
        workspace.acting_for(Access()).slice(LINK)
    (home / "config.toml").write_text("")
    monkeypatch.delenv("FIGMA_TOKEN")
    with Workspace() as plain, pytest.raises(Denied, match=r"adds \[figma\]"):
        plain.acting_for(Access.for_model(plain.settings)).slice(LINK)
