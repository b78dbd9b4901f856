"""An issuer that rotates its keys, runs fast, and goes down."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from ctxmode.errors import Denied, Unavailable
from ctxmode.server.auth.oauth import Issuer
from ctxmode.server.settings import OAuthSettings

KEYS = {id: ec.generate_private_key(ec.SECP256R1()) for id in ("old", "new")}


@pytest.fixture
def published():
    return ["old"]


@pytest.fixture
def issuer(published):
    class Keys(BaseHTTPRequestHandler):
        def do_GET(self):
            spelt = (
                jwt.algorithms.ECAlgorithm.to_jwk(KEYS[id].public_key(), True) | {"kid": id}
                for id in published
                if id
            )
            self.send_response(200 if published else 502)
            self.end_headers()
            self.wfile.write(json.dumps({"keys": list(spelt)}).encode())

    with HTTPServer(("127.0.0.1", 0), Keys) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield Issuer(OAuthSettings("login", "ctxmode", f"http://127.0.0.1:{server.server_port}"))
        server.shutdown()


@pytest.fixture
def wait(monkeypatch):
    waited, monotonic = [], time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + sum(waited))
    return waited.append


def token(key="old", *, names_key=True, **more):
    claims = {"iss": "login", "aud": ["other", "ctxmode"], "exp": time.time() + 60, "sub": "s", "tenant": "t"}
    return jwt.encode(claims | more, KEYS[key], "ES256", {"kid": key} if names_key else {})


def test_tokens_as_issuers_really_make_them(issuer):
    assert issuer.find(token(nbf=time.time() + 20, iat=time.time() + 20)).tenant == "t"
    assert issuer.find(token(names_key=False)).service == "s"
    assert issuer.find(token(roles=["ctxmode:read", "admin"])).scopes == ["read"]
    for refused in (token(nbf=time.time() + 600), token(exp=time.time() - 1), token(exp="soon"), "a.b.c"):
        with pytest.raises(Denied):
            issuer.find(refused)


def test_a_new_key_works_at_once_and_a_withdrawn_one_stops(issuer, published, wait):
    issuer.find(token())
    published.append("new")
    wait(1)
    issuer.find(token("new"))
    published.remove("old")
    wait(300)
    with pytest.raises(Denied):
        issuer.find(token())


def test_an_issuer_that_withdraws_its_last_key_is_not_taken_to_be_down(issuer, published, wait):
    issuer.find(token())
    published[:] = [None]
    wait(300)
    with pytest.raises(Denied):
        issuer.find(token())


def test_known_keys_outlast_an_outage_for_a_day(issuer, published, wait):
    issuer.find(token())
    published.clear()
    wait(3600)
    issuer.find(token())
    with pytest.raises(Unavailable):
        issuer.find(token("new"))
    wait(86_400)
    with pytest.raises(Unavailable):
        issuer.find(token())
