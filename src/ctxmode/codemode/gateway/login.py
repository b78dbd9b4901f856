"""OAuth. Only `ctxmode servers login` opens a browser; a script uses and refreshes what that stored."""

from pathlib import Path

from mcp.client import oauth

from ctxmode.codemode.gateway.settings import ServerSettings
from ctxmode.settings import places


def user_auth(server: ServerSettings, *, may_open_browser: bool = False) -> oauth.UserAuth:
    folder = Path(places.settings_folder(), "oauth")
    places.make_private_folder(str(folder))
    client = None
    if server.client_id:
        secret = server.client_secret or None
        client = oauth.RegisteredClient(
            issuer=server.issuer, client_id=server.client_id, client_secret=secret
        )
    app = oauth.OAuthApp(
        "ctxmode",
        store=oauth.FileOAuthStore(folder, encryption_key=None),
        authorization_handler=oauth.authorize_in_browser if may_open_browser else None,
        server_settings={server.url: oauth.ServerSettings(client=client, scopes=server.scopes or None)},
    )
    return app.auth(server.url, user_id="local")
