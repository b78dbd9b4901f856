"""Where Claude Code and Codex send their requests, and whether a proxy may stand there."""

import os
from pathlib import Path
from typing import Any

from ctxmode.agents.install.values import read_settings, table_at, value_at
from ctxmode.agents.proxying.routes import BaseUrl
from ctxmode.errors import BadInput

_ANTHROPIC = "https://api.anthropic.com"
_BASE_URL = "ANTHROPIC_BASE_URL"
_DEFERRAL = "ENABLE_TOOL_SEARCH"
_OPENAI = "https://api.openai.com/v1"
_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
# With any of these, Claude Code does not use the base URL, or needs what the proxy cannot pass on.
_BYPASSING_VARIABLES = (
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
    "CLAUDE_CODE_CLIENT_CERT",
)

Json = dict[str, Any]


def claude_code_variables(layers: list[Json]) -> Json:
    """Its environment, from its settings, weakest first. They outrank the shell."""
    variables: Json = dict(os.environ)
    for values in layers:
        variables |= table_at(values, "env")
    return variables


def claude_code(file: Path, layers: list[Json], folder: Path) -> BaseUrl:
    """The setting to replace in a file.

    Args:
        file: The settings to change.
        layers: Its state, and the settings up to that file, weakest first.
        folder: Where its log-in is kept.

    Raises:
        BadInput: It is not billed by an API key through a base URL.
    """
    variables = claude_code_variables(layers)
    for name in _BYPASSING_VARIABLES:
        if str(variables.get(name, "")).lower() not in ("", "0", "false"):
            raise BadInput(f"--history does not work with {name}, which is set. Leave out --history.")
    has_key = any(map(variables.get, _KEY_VARIABLES)) or _any_has(layers, "apiKeyHelper", "primaryApiKey")
    is_logged_in = (
        variables.get("CLAUDE_CODE_OAUTH_TOKEN")
        or _any_has(layers, "oauthAccount")
        or "claudeAiOauth" in read_settings(folder / ".credentials.json")
    )
    if is_logged_in and not has_key:
        raise _subscription("Claude Code", "Set ANTHROPIC_API_KEY")
    current = str(variables.get(_BASE_URL) or "")
    setting = BaseUrl(file, ("env", _BASE_URL), (current, _ANTHROPIC))
    if current.rstrip("/") in ("", _ANTHROPIC) and _DEFERRAL not in variables:
        # Behind any other address it may stop deferring MCP tools, which would cost more than we save.
        return setting._replace(companions=((_DEFERRAL, "true"),))
    return setting


def codex(folder: Path) -> BaseUrl:
    """The setting to replace in the user's config.toml. The provider keeps its name, and so its sessions.

    Raises:
        BadInput: It is not billed by an API key through a base URL.
    """
    file = folder / "config.toml"
    config = read_settings(file)
    by_profile = value_at(config, ("profiles", str(config.get("profile")), "model_provider"))
    name = str(by_profile or config.get("model_provider") or "openai")
    if name == "openai" or value_at(config, ("model_providers", name, "requires_openai_auth")):
        _check_codex_login(folder, config)
    if name == "openai":
        current = config.get("openai_base_url") or os.environ.get("OPENAI_BASE_URL", "")
        return BaseUrl(file, ("openai_base_url",), (str(current), _OPENAI))
    keys = ("model_providers", name, "base_url")
    url = value_at(config, keys)
    if not url:
        raise BadInput(f"--history needs a `base_url` under [model_providers.{name}] in {file}. Add one.")
    return BaseUrl(file, keys, (str(url),))


def _check_codex_login(folder: Path, config: Json) -> None:
    method = config.get("forced_login_method")
    if method == "api":
        return
    login = read_settings(folder / "auth.json")
    has_tokens_alone = login.get("tokens") and not login.get("OPENAI_API_KEY")
    if method or has_tokens_alone or str(login.get("auth_mode")).startswith("chatgpt"):
        raise _subscription("Codex", "Run `codex login --with-api-key`")
    if not login and config.get("cli_auth_credentials_store") in ("keyring", "auto"):
        raise BadInput(
            "--history needs an API key, and Codex keeps its log-in in your keyring, which ctxmode does not "
            f'read. If that is a key, set forced_login_method = "api" in {folder / "config.toml"}.'
        )


def _any_has(layers: list[Json], *keys: str) -> bool:
    return any(values.get(key) for values in layers for key in keys)


def _subscription(program: str, advice: str) -> BadInput:
    return BadInput(
        f"--history needs an API key, and {program} is logged in with a subscription, whose log-in is not "
        f"for other programs to carry. {advice}, or leave out --history."
    )
