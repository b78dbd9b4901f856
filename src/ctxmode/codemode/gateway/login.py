"""OAuth. Only `log_in` opens a browser; a script uses and refreshes what that stored."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcp.client import oauth

from ctxmode.codemode.gateway.settings import ServerSettings
from ctxmode.errors import BadInput, Unavailable
from ctxmode.settings import places


def user_auth(settings: ServerSettings, *, may_open_browser: bool = False) -> oauth.UserAuth:
    """The user's stored login for a server, as authentication for its requests."""
    folder = Path(places.settings_folder(), "oauth")
    places.make_private_folder(str(folder))
    client = None
    if settings.client_id:
        client = oauth.RegisteredClient(
            issuer=settings.issuer, client_id=settings.client_id, client_secret=settings.client_secret or None
        )
    app = oauth.OAuthApp(
        "ctxmode",
        store=oauth.FileOAuthStore(folder, encryption_key=None),
        authorization_handler=oauth.authorize_in_browser if may_open_browser else None,
        server_settings={settings.url: oauth.ServerSettings(client=client, scopes=settings.scopes or None)},
    )
    return app.auth(settings.url, user_id="local")


def log_in(name: str, settings: ServerSettings) -> None:
    """Have the user authorise us in a browser, and store the tokens."""
    with _explaining_failure("login", name, settings):
        asyncio.run(user_auth(settings, may_open_browser=True).authorize())


def log_out(name: str, settings: ServerSettings) -> None:
    """Delete a server's stored tokens."""
    with _explaining_failure("logout", name, settings):
        asyncio.run(user_auth(settings).delete_tokens())


@contextmanager
def _explaining_failure(action: str, name: str, settings: ServerSettings) -> Iterator[None]:
    if not settings.url:
        raise BadInput(f"{name} is a program, and has no login. Give it keys in `env`.")
    try:
        yield
    except oauth.PreRegistrationRequiredError as error:
        raise Unavailable(
            f"{name} does not register clients itself. Register one that redirects to "
            f"{error.redirect_uri}, and set its `client_id`, with `issuer` {error.issuer}."
        ) from None
    except (oauth.OAuthError, ValueError) as error:
        raise Unavailable(f"The {action} for {name} failed: {error}") from None
