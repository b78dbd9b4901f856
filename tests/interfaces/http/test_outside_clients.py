"""Clients that we did not write."""

import subprocess
import sys
from pathlib import Path

import httpx2

from tests.interfaces.service.running import new_context, nginx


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
            proxy_set_header Authorization "Bearer {token}";
        }}
        location /v1/ {{ proxy_pass {service.url}; proxy_cache cache; proxy_cache_valid any 1h; }}
    """
    with nginx(require, tmp_path, locations) as url, httpx2.Client(base_url=url) as outside:
        for carried, status in ((id, 200), (foreign, 403), ("mcx-forged", 403), ("", 403)):
            assert outside.get("/orders", headers={"X-MCP-Context-ID": carried}).status_code == status
        assert (
            outside.get(f"/v1/contexts/{id}", headers={"Authorization": f"Bearer {token}"}).status_code == 200
        )
        assert outside.get(f"/v1/contexts/{id}").status_code == 401
