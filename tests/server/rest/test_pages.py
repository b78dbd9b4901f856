from starlette.responses import PlainTextResponse
from starlette.routing import Route, Router
from starlette.testclient import TestClient

from ctxmode.server.auth.tokens import Tokens
from ctxmode.server.rest.app import build_app
from ctxmode.server.rest.gate import call_of
from ctxmode.server.service import Service
from ctxmode.server.settings import ServiceSettings


def test_a_mounted_page_is_behind_the_login_and_its_cookie_opens_nothing_else(workspace):
    page = Router([Route("/", lambda request: PlainTextResponse(call_of(request.scope).caller.tenant.name))])
    token = Tokens(workspace.store.records).create("viewer", "shop", ["read"])
    app = build_app(Service(workspace, ServiceSettings()), {"/ui": page})
    with TestClient(app, base_url="http://localhost") as browser:
        assert (
            browser.get("/ui/").status_code
            == browser.post("/ui/login", data={"token": "x"}).status_code
            == 401
        )
        assert "set-cookie" not in browser.get(f"/ui/login?token={token}").headers  # a URL ends up in logs
        assert "<form" in browser.get("/ui/", headers={"Accept": "text/html"}).text
        assert browser.post("/ui/login", data={"token": token}).text == "shop"
        assert browser.get("/v1/modes", headers={"Cookie": f"ctxmode_token={token}"}).status_code == 401
