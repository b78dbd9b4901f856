import json
import time

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from ctxmode.server.auth.callers import Allowance
from ctxmode.server.problems import TooMany
from tests.server.running import NODE_MODULES, Running, listening, new_context, upload
from tests.servers import eventually, free_port, program


def test_only_health_and_the_schema_need_no_token(service):
    nobody = service.client("")
    assert [nobody.get(path).status_code for path in ("/healthz", "/readyz", "/openapi.json")] == [200] * 3
    almost = service.client(service.token("x")[:-4] + "zzzz")
    for path in (*nobody.get("/openapi.json").json()["paths"], "/mcp", "/metrics"):
        assert nobody.post(path).status_code == almost.get(path).status_code == 401
    assert nobody.get("/v1/modes").headers["WWW-Authenticate"] == "Bearer"


def test_a_token_is_created_listed_and_revoked_while_the_service_runs(service):
    token = service.cli(
        "token", "create", "--tenant", "cli", "--service", "a", "--scope", "read"
    ).stdout.strip()
    client = service.client(token)
    assert client.get("/v1/modes").status_code == 200
    assert [
        client.request(*one).status_code
        for one in (("POST", "/v1/contexts"), ("POST", "/v1/keys"), ("GET", "/metrics"))
    ] == [403] * 3
    listed = service.cli("token", "list", "--tenant", "cli", "--json").stdout
    assert [one["service"] for one in json.loads(listed)] == ["a"] and token not in listed
    assert not any(token.encode() in file.read_bytes() for file in service.store.glob("records.db*"))
    assert service.cli("token", "revoke", "--tenant", "cli", "--service", "a").returncode == 0
    assert client.get("/v1/modes").status_code == 401


@pytest.mark.parametrize(
    "arguments",
    [
        ["create"],
        ["create", "--service", "owner"],
        ["create", "--service", "a", "--tenant", "../b"],
        ["revoke"],
        ["revoke", "x"],
    ],
)
def test_token_mistakes_are_explained(cli, arguments):
    done = cli("token", *arguments)
    assert done.returncode == 1 and done.err.startswith("ctxmode: ")


def test_tenants_share_nothing_not_even_term_statistics(service):
    ours, theirs = service.as_service("s", "ours"), service.as_service("s", "theirs")
    texts = [{"id": n, "text": text} for n, text in enumerate(["refund policy", "shipping times"])]
    handle = ours.post("/v1/texts", json={"texts": texts}).json()["handles"][0]
    before = ours.post("/v1/search", json={"query": "refund"}).json()
    theirs.post("/v1/texts", json={"texts": [{"id": n, "text": f"refund {n}"} for n in range(50)]})
    assert len(theirs.post("/v1/search", json={"query": "refund policy", "limit": 99}).json()["hits"]) == 50
    assert ours.post("/v1/search", json={"query": "refund"}).json() == before

    made = new_context(ours, {"type": "a", "data": 1, "shared": True})
    path = f"/v1/contexts/{made['id']}"
    ours.post("/v1/conversations/c/messages", json={"messages": [{"role": "user", "content": "hi"}]})
    for refused in (
        theirs.post("/v1/slices", json={"source": handle}),
        theirs.delete(f"/v1/sources/{handle}"),
        *(theirs.get(path + end) for end in ("", "/blame", "/tree")),
        theirs.put(f"{path}/entities/a", json={"data": 2, "version": 1}),
        theirs.post("/v1/contexts", json={"parent_id": made["id"]}),
        theirs.post("/v1/conversations/c/fork"),
    ):
        assert refused.status_code == 404
    assert theirs.post("/v1/verify", json=made).status_code == 403
    assert theirs.get(path, headers={"X-Ctxmode-Tenant": "ours"}).status_code == 403
    assert service.owner.get(path, headers={"X-Ctxmode-Tenant": "ours"}).status_code == 200


def test_paths_and_urls_need_a_grant(service):
    (service.project / "notes.txt").write_text("on the server")
    for source in ("notes.txt", str(service.project / "notes.txt"), f"{service.url}/healthz", "git:HEAD"):
        assert service.owner.post("/v1/slices", json={"source": source}).status_code == 403
    granted = service.as_service("reader", "granted", ["read", "files"])
    assert granted.post("/v1/slices", json={"source": "notes.txt"}).json()["text"] == "on the server"
    assert granted.post("/v1/slices", json={"source": str(service.log)}).status_code == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example.test"}, 421),
        ({"Host": "localhost.example.test:80"}, 421),
        ({"Host": "Context.example.test:443"}, 200),
        ({"Host": "[::1]:7420"}, 200),
        ({"Origin": "https://other.example.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "https://app.example.test"}, 200),
        ({"Host": "localhost:7420", "Origin": "http://localhost:7420"}, 200),
    ],
)
def test_host_and_origin_are_checked(service, headers, status):
    assert service.owner.get("/v1/modes", headers=headers).status_code == status


def test_the_first_start_makes_an_owner_token_and_settings_limit_modes_and_rate(tmp_path):
    with Running(
        tmp_path, "[service]\nmodes = ['full']\nrequests_per_second = 10", owner_token=""
    ) as service:
        token = (service.store / "owner-token").read_text().strip()
        assert service.url.startswith("http://127.0.0.1:") and token not in service.log.read_text()
        assert (service.store / "owner-token").stat().st_mode & 0o077 == 0
        owner = service.client(token)
        asked = {"source": upload(owner, b"text")}
        assert owner.post("/v1/slices", json=asked).json()["mode"] == "full"
        assert owner.post("/v1/slices", json=asked | {"mode": "digest"}).json()["supported"] == ["full"]
        refused = next(reply for _ in range(500) if (reply := owner.get("/v1/modes")).status_code != 200)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert service.as_service("another").get("/v1/modes").status_code == 200
        replacement = service.cli("token", "create", "--owner").stdout.strip()
        assert (
            owner.get("/v1/modes").status_code,
            service.client(replacement).get("/metrics").status_code,
        ) == (401, 200)


def test_jwts_from_a_real_issuer(tmp_path, require):
    require(NODE_MODULES.is_dir(), "oauth2-mock-server")
    port, key = free_port(), rsa.generate_private_key(65537, 2048)
    issuer = f"http://localhost:{port}"
    (tmp_path / "key.json").write_text(
        json.dumps(jwt.algorithms.RSAAlgorithm.to_jwk(key, as_dict=True) | {"kid": "k", "alg": "RS256"})
    )
    command = [
        program("node"),
        NODE_MODULES / ".bin" / "oauth2-mock-server",
        "-a",
        "127.0.0.1",
        "-p",
        port,
        "--jwk",
        tmp_path / "key.json",
    ]
    settings = f"[service.oauth]\nissuer = '{issuer}'\naudience = 'ctxmode'\ndefault_tenant = 'sso'"
    settings += "\ndefault_service = 'batch'"

    def signed(signer=key, algorithm="RS256", **changes):
        claims = {
            "iss": issuer,
            "aud": "ctxmode",
            "exp": time.time() + 600,
            "sub": "billing",
            "scope": "ctxmode:read ctxmode:write",
        }
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        return service.client(jwt.encode(claims, signer, algorithm, {"kid": "k"}))

    with Running(tmp_path, settings) as service:
        assert signed().get("/v1/modes").status_code == 503
        with listening(command, port):
            form = {"grant_type": "client_credentials", "scope": "ctxmode:write", "aud": "ctxmode"}
            issued = service.client(
                httpx2.post(f"{issuer}/token", data=form, auth=("orders", "secret")).json()["access_token"]
            )
            assert eventually(lambda: new_context(issued))["tenant"] == "sso"
            refused = issued.get("/v1/modes")
            assert refused.status_code == 403
            assert 'error="insufficient_scope", scope="ctxmode:read"' in refused.headers["WWW-Authenticate"]
            made = new_context(signed(tenant="acme"), {"type": "a", "data": 1})
            assert (made["tenant"], made["entities"][0]["source"]) == ("acme", "billing")
            for bad in (
                signed(aud="other"),
                signed(iss="http://localhost"),
                signed(exp=time.time() - 1),
                signed(exp=None),
                signed(sub="owner"),
                signed(tenant=""),
                signed(rsa.generate_private_key(65537, 2048)),
                signed("k" * 32, "HS256"),
                signed(None, "none"),
            ):
                reply = bad.get("/v1/modes")
                assert reply.status_code == 401, reply.text
            assert signed(scope="read write").get("/v1/modes").status_code == 403
        assert 'error="invalid_token"' in reply.headers["WWW-Authenticate"]
        nobody = service.client("")
        metadata = nobody.get(nobody.post("/mcp").headers["WWW-Authenticate"].split('"')[1]).json()
        assert (metadata["resource"], metadata["authorization_servers"]) == (f"{service.url}/mcp", [issuer])


def test_a_services_token_never_becomes_the_owners_and_a_revocation_stays_in_one_tenant(cli, monkeypatch):
    made = [cli("token", "create", "--service", "a", "--tenant", tenant).out.strip() for tenant in "xy"]
    assert "Choose one with --tenant" in cli("token", "revoke", "--service", "a").err
    monkeypatch.setenv("CTXMODE_TOKEN", made[0])
    assert "a service's token" in cli("serve", "--port", "0").err


def test_one_caller_has_a_limit_of_requests_under_way():
    allowance = Allowance(rate=1000, concurrent=1)
    with allowance, pytest.raises(TooMany), allowance:
        pass
    with allowance:
        pass
