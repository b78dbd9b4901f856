"""Headers and OAuth, against a mock written from the MCP authorization specification."""

import base64
import hashlib
import json
import shlex
import sys
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.codemode.gateway import unruly
from tests.codemode.running import configure, error, serving, value

METADATA = "/.well-known/oauth-protected-resource"


class Protected:
    def __init__(self):
        self.tokens, self.grants, self.refusals, self.can_refresh, self.session = set(), [], 0, True, "1"
        self.asked, self.needs = {}, set()

    def __call__(self, request, body):
        url, target = f"http://{request.headers['Host']}", urlsplit(request.path)
        if target.path.startswith(METADATA):
            return (
                200,
                {"resource": f"{url}/mcp", "authorization_servers": [url], "scopes_supported": ["read"]},
                {},
            )
        if target.path == "/.well-known/oauth-authorization-server":
            ends = {
                f"{name}_endpoint": f"{url}/{name}" for name in ("authorization", "token", "registration")
            }
            return (
                200,
                {
                    "issuer": url,
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                    **ends,
                },
                {},
            )
        if target.path == "/registration":
            return 201, json.loads(body) | {"client_id": "client"}, {}
        if target.path == "/authorization":
            self.asked = dict(parse_qsl(target.query))
            back = f"{self.asked['redirect_uri']}?{urlencode({'code': 'c', 'state': self.asked['state']})}"
            return (
                302,
                "",
                {"Location": back},
            )
        if target.path == "/token":
            return self.grant(dict(parse_qsl(body.decode())))
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            self.refusals += 1
            return (
                401,
                "",
                {"WWW-Authenticate": f'Bearer resource_metadata="{url}{METADATA}/mcp"'},
            )
        if b"tools/call" in body and not self.needs <= set(self.asked.get("scope", "").split()):
            challenge = f'Bearer error="insufficient_scope", scope="{" ".join(self.needs)}"'
            return 403, "", {"WWW-Authenticate": challenge}
        if request.command != "POST":
            return 405, "", {}
        if request.headers.get("Mcp-Session-Id", self.session) != self.session:
            return 404, "", {}
        if "id" not in (asked := json.loads(body)):
            return 202, "", {}
        headers = {"Mcp-Session-Id": self.session} if asked["method"] == "initialize" else {}
        return 200, {"jsonrpc": "2.0", "id": asked["id"], **unruly.answer(asked)}, headers

    def grant(self, form):
        self.grants.append(form["grant_type"])
        proof = base64.urlsafe_b64encode(
            hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        ).rstrip(b"=")
        if not (
            self.can_refresh if "refresh_token" in form else proof.decode() == self.asked["code_challenge"]
        ):
            return 400, {"error": "invalid_grant"}, {}
        self.tokens = {token := f"token-{len(self.grants)}"}
        return (
            200,
            {
                "access_token": token,
                "token_type": "Bearer",
                "refresh_token": f"r-{token}",
                "expires_in": 3600,
            },
            {},
        )


@pytest.fixture
def protected():
    with serving(mock := Protected()) as url:
        mock.url = f"{url}/mcp"
        yield mock


def test_headers_take_keys_from_the_environment(make, protected, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "opensesame")
    protected.tokens = {"opensesame"}
    codemode = make(servers={"s": {"url": protected.url, "headers": {"Authorization": "Bearer ${SHOP_KEY}"}}})
    assert value(codemode, "tools.mcp__s__a_b()") == "a_b"
    protected.session = "2"  # as after a restart
    assert value(codemode, "Promise.all([1, 2, 3, 4].map(() => tools.mcp__s__a_b()))") == ["a_b"] * 4
    protected.tokens = set()
    assert "check `headers`" in error(codemode, "tools.mcp__s__a_b()")


@pytest.fixture
def browser(monkeypatch, tmp_path):
    (tmp_path / "browser.py").write_text("import sys, urllib.request; urllib.request.urlopen(sys.argv[1])")
    monkeypatch.setenv("BROWSER", shlex.join([sys.executable, str(tmp_path / "browser.py")]) + " %s &")


def test_a_missing_scope_is_named_and_can_be_added(make, cli, home, protected, browser):
    protected.needs, table = {"write"}, {"url": protected.url}
    codemode = make(servers={"s": table})
    cli("servers", "login", "s")
    assert 'set scopes = ["read", "write"]' in error(codemode, "tools.mcp__s__a_b()")
    configure(home, servers={"s": table | {"scopes": ["read", "write"]}})
    cli("servers", "login", "s")
    assert value(codemode, "tools.mcp__s__a_b()") == "a_b"


def test_login_refresh_and_expiry(make, cli, home, protected, browser):
    servers = {"s": {"url": protected.url}}
    codemode = make(servers=servers)
    assert "ctxmode servers login s" in error(codemode, "tools.mcp__s__a_b()")
    configure(home, servers=servers)
    assert "s: 12 tools" in cli("servers", "login", "s").out
    assert value(codemode, "tools.mcp__s__a_b()") == "a_b"
    protected.tokens = set()
    assert value(codemode, "tools.mcp__s__a_b()") == "a_b"
    assert protected.grants == ["authorization_code", "refresh_token"]
    protected.tokens, protected.can_refresh, protected.refusals = set(), False, 0
    assert "ctxmode servers login s" in error(codemode, "tools.mcp__s__a_b()") and protected.refusals <= 3
    assert cli("servers", "logout", "s").returncode == 0
