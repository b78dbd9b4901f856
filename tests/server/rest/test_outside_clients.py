"""Clients that we did not write."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx2

from tests.server.running import ROOT, new_context, nginx


def test_schemathesis_finds_nothing(service, tmp_path):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    command += ["-H", f"Authorization: Bearer {service.owner_token}", "-H", "X-Ctxmode-Tenant: schemathesis"]
    command += ["--seed", "1", "--max-examples", "5", "--phases", "fuzzing", "--generation-database", "none"]
    # A body can match the schema and still be wrong: a mode's parameters, a message's role.
    command += ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout


def test_nginx_checks_contexts_and_caches_nothing(service, require, tmp_path):
    token = service.token("gateway", "nginx")
    client = service.client(token)
    id = new_context(client, {"type": "n", "data": 1})["id"]
    foreign = new_context(service.owner)["id"]
    locations = f"""
        location /orders {{ auth_request /_check; proxy_pass {service.url}/healthz; }}
        location = /_check {{
            internal;
            proxy_pass {service.url}/v1/check;
            proxy_pass_request_body off;
            proxy_set_header Content-Length "";
            proxy_set_header Origin "";
            proxy_set_header X-Ctxmode-Tenant "";
            proxy_set_header Authorization "Bearer {token}";
        }}
        location /v1/ {{ proxy_pass {service.url}; proxy_cache cache; proxy_cache_valid any 1h; }}
    """
    with (
        nginx(require, tmp_path, f"server {{ listen 80; {locations} }}") as url,
        httpx2.Client(base_url=url) as outside,
    ):
        for carried, status in ((id, 200), (foreign, 403), ("mcx-forged", 403), ("", 403)):
            assert outside.get("/orders", headers={"X-MCP-Context-ID": carried}).status_code == status
        assert (
            outside.get(f"/v1/contexts/{id}", headers={"Authorization": f"Bearer {token}"}).status_code == 200
        )
        assert outside.get(f"/v1/contexts/{id}").status_code == 401


def test_a_put_that_nginx_sends_twice_is_answered_as_made(service, require, tmp_path):
    class DiesBeforeAnswering(BaseHTTPRequestHandler):
        def do_PUT(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            made.append(service.owner.put(self.path, content=body, headers=dict(self.headers)).status_code)

    id, made = new_context(service.owner)["id"], []
    with HTTPServer(("127.0.0.1", 0), DiesBeforeAnswering) as dying:
        threading.Thread(target=dying.handle_request, daemon=True).start()
        site = (ROOT / "deploy" / "nginx.conf").read_text()
        site = site.replace("ctxmode-a:7420", f"127.0.0.1:{dying.server_port}")
        site = site.replace("ctxmode-b:7420", service.url.removeprefix("http://"))
        with nginx(require, tmp_path, site.replace("128m", "1k")) as url:
            reply = service.owner.put(f"{url}/v1/contexts/{id}/entities/n", json={"data": 1})
            assert service.owner.post(f"{url}/v1/sources", content=b"x" * 2000).json()["error"] == "too_large"
    assert (made, reply.status_code, reply.json()["entities"][0]["version"]) == ([200], 200, 1)
