import os
import signal
import socket
import subprocess
import sys
import time

import httpx2
import pytest
from starlette.testclient import TestClient

from ctxmode import Workspace
from ctxmode.server.inspector.local import LocalInspector
from tests.server.inspector.samples import add_chat, add_envelopes, add_log, add_rest, running_ui
from tests.server.running import Running

SERVER_EXTRA = ("grpc", "httptools", "prometheus_client", "rfc8785", "uvloop")


def test_a_link_signs_in_one_browser_and_no_other_site(workspace):
    links = []
    app = LocalInspector(workspace, links.append)
    browser, stranger = (TestClient(app, base_url="http://127.0.0.1:9") for _ in range(2))
    assert stranger.get("/").status_code == stranger.get("/?token=错").status_code == 401
    opened = browser.get(links[0])
    api = f"{opened.url}api/sources"
    assert "default-src 'none'" in opened.headers["content-security-policy"]
    assert f"Path={opened.url.path[:-1]}; SameSite=strict" in opened.history[0].headers["set-cookie"]
    assert browser.post(api, headers={"Origin": "http://127.0.0.1:9"}).json()["items"] == []
    for origin in ("http://127.0.0.1:10", "https://example.com", "null"):
        assert browser.post(api, headers={"Origin": origin}).status_code == 403
    assert browser.post(api, headers={"Host": "example.com:9"}).status_code == 421
    assert browser.post(api, headers={"X-Ctxmode-Tenant": "nobody"}).status_code == 404
    assert browser.get(f"{opened.url}page.py").status_code == 404
    assert stranger.get(links[0]).status_code == stranger.post(api).status_code == 401
    assert stranger.get(links[1]).status_code == 200


def test_the_base_install_shows_everything_but_envelopes(workspace):
    handle = add_log(workspace)
    hidden = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({SERVER_EXTRA})); runpy.run_module('ctxmode')"
    )
    with running_ui("--no-browser", start=("-c", hidden)) as ui, httpx2.Client(trust_env=False) as browser:
        page = browser.get(ui.next_link(), follow_redirects=True).url
        assert page.host == "127.0.0.1"
        assert "AssertionError" in browser.post(f"{page}api/slice", json={"source": handle}).json()["text"]
        assert "`server` extra" in browser.post(f"{page}api/envelopes").json()["message"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script and SIGINT")
def test_it_opens_a_browser_at_its_link_and_stops_quietly(project):
    (browser := project / "browser").write_text('#!/bin/sh\necho "$1" > link.new; mv link.new link')
    browser.chmod(0o755)
    with running_ui(env=os.environ | {"BROWSER": str(browser)}, stderr=subprocess.PIPE) as ui:
        link = ui.next_link()
        while not (project / "link").exists():
            time.sleep(0.02)
        assert (project / "link").read_text().strip() == link
        assert httpx2.get(link, trust_env=False).status_code == 303
        ui.send_signal(signal.SIGINT)
        assert (ui.wait(), ui.stderr.read()) == (0, "")


def test_a_port_that_is_taken_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("ui", "--no-browser", "--port", taken.getsockname()[1])
    assert done.returncode and "Try another --port" in done.err


def test_under_serve_a_token_sees_only_its_tenant_with_its_access(tmp_path):
    with Running(tmp_path, "[service]\nmodes = ['digest']") as service:
        with Workspace(service.store, tenant="shop") as shop:
            handle, (envelope, _) = add_log(shop), add_envelopes(shop, "shop")
            add_chat(shop)
            add_rest(shop)
        (service.project / "notes.txt").write_text("private")
        own, other = (service.as_service("viewer", tenant, ["read"]) for tenant in ("shop", "bank"))

        def ask(client, name, **question):
            return client.post(f"/ui/api/{name}", json=question)

        assert (
            service.client("").get("/ui/").status_code == ask(service.client(""), "about").status_code == 401
        )
        assert ask(service.as_service("writer", "shop", ["write"]), "sources").status_code == 403
        for name in ("sources", "conversations", "envelopes"):
            assert ask(own, name).json()["items"] and ask(other, name).json()["items"] == []
        for name, question in {
            "slice": {"source": handle},
            "turns": {"user": "u1", "session": "退货"},
            "envelope": {"id": envelope},
        }.items():
            assert [ask(one, name, **question).status_code for one in (own, other)] == [200, 404]
        assert [bool(ask(one, "search", query="运费").json()["hits"]) for one in (own, other)] == [
            True,
            False,
        ]
        assert [ask(one, "savings").json()["total"]["saved"] for one in (own, other)] == [7200, 0]
        assert other.post("/ui/api/sources", headers={"X-Ctxmode-Tenant": "shop"}).status_code == 403
        assert ask(own, "slice", source="notes.txt").status_code == 403
        assert ask(own, "slice", source=handle, mode="full").status_code == 406
        assert ask(own, "about").json()["tenants"] == []
        assert "shop" in ask(service.owner, "about").json()["tenants"]
