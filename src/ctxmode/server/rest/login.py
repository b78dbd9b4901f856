"""A browser cannot send a bearer token, so a mounted page's login trades one for a cookie."""

from urllib.parse import parse_qs

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from ctxmode.server.problems import Unauthenticated
from ctxmode.server.rest.gate import COOKIE
from ctxmode.server.service import Service

_FORM = """<!doctype html><html lang="en"><title>ctxmode</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<style>form {{ display: grid; gap: 1rem; max-width: 22rem; margin: 20vh auto; font: 1rem system-ui }}
input, button {{ box-sizing: border-box; width: 100%; padding: 0.5rem; font: inherit }}</style>
<form method="post"><h1>ctxmode</h1><label>Token <input name="token" type="password" autofocus></label>
<button>Log in</button><p role="status">{}Create one with <code>ctxmode token create</code>.</form>"""


def route(service: Service, page: str) -> Route:
    """`PAGE/login` shows a form. The cookie opens only that page, never the API."""

    async def log_in(request: Request) -> Response:
        form = await anext(request.stream()) if request.method == "POST" else b""
        fields = parse_qs(form.decode("latin-1"))
        token = fields.get("token", [""])[0].strip()
        if not token:
            return HTMLResponse(_FORM.format(""))
        try:
            await service.callers.identify(f"Bearer {token}")
        except Unauthenticated:
            return HTMLResponse(_FORM.format("That token is wrong, or has expired. "), status_code=401)
        response = RedirectResponse(f"{page}/", status_code=303)
        is_secure = request.url.is_secure
        response.set_cookie(COOKIE, token, path=page, httponly=True, samesite="strict", secure=is_secure)
        return response

    return Route(f"{page}/login", log_in, methods=["GET", "POST"])
