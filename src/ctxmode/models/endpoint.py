"""An OpenAI-compatible endpoint that the user configured: its address, its key, and its errors."""

import os
import time
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec

from ctxmode.errors import BadInput, Unavailable
from ctxmode.masking.secrets import MASK, mask_secrets
from ctxmode.settings.files import Section, Settings

if TYPE_CHECKING:
    import httpx2

_PASSING = (408, 429, 500, 502, 503, 504, 529)  # statuses that are worth another try
_RETRIES, _LONGEST_WAIT = 2, 20


class Endpoint(Section, frozen=True):
    """The [models] table. A table [models.PURPOSE] overrides it for one purpose."""

    base_url: str = ""
    """Up to the version, such as `https://api.openai.com/v1`."""
    model: str = ""
    api_key: str = ""
    api_key_env: str = ""
    """The environment variable that holds the key. No key is sent that the user did not name."""
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 120

    def __repr__(self) -> str:
        return f"Endpoint({mask_secrets(self.base_url)!r}, {self.model!r})"

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """Send `body` to a path such as `chat/completions`, with this model unless it names another."""
        import httpx2

        url, key = f"{self.base_url.rstrip('/')}/{path}", self._key()
        body = ({"model": self.model} if self.model else {}) | body
        try:
            reply = self._send(url, key, body)
            wants_new_name = reply.status_code == 400 and b"max_completion_tokens" in reply.content
            if wants_new_name and "max_tokens" in body:
                # OpenAI's reasoning models take only the new name, and many other servers only the old.
                body["max_completion_tokens"] = body.pop("max_tokens")
                reply = self._send(url, key, body)
            if reply.is_success:
                return msgspec.json.decode(reply.content, type=dict[str, Any])
            problem = f"answered {reply.status_code}: {_complaint(reply.content)}"
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            problem = f"cannot be reached: {str(error) or type(error).__name__}"
        except msgspec.DecodeError:
            problem = "did not answer with a JSON object. Check `base_url` under [models]"
        message = f"{url} {problem.rstrip('.')}."
        raise Unavailable(mask_secrets(message.replace(key, MASK) if key else message)[:600])

    def _send(self, url: str, key: str, body: dict[str, Any]) -> "httpx2.Response":
        headers, content = {"Content-Type": "application/json"} | self.headers(key), msgspec.json.encode(body)
        for attempt in range(_RETRIES + 1):
            reply = _client().post(url, content=content, headers=headers, timeout=self.timeout)
            asked = reply.headers.get("retry-after", "")
            wait = float(asked) if asked.replace(".", "", 1).isdecimal() else 0.5 * 2**attempt
            may_wait = attempt < _RETRIES and wait <= min(self.timeout, _LONGEST_WAIT)
            if reply.status_code not in _PASSING or not may_wait:
                break
            time.sleep(wait)
        return reply

    def headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def _key(self) -> str:
        if self.api_key_env and not self.api_key and not os.environ.get(self.api_key_env):
            raise BadInput(f"The variable {self.api_key_env}, which should hold the model's key, is not set.")
        return (self.api_key or os.environ.get(self.api_key_env, "")).strip()


E = TypeVar("E", bound=Endpoint)


def configured(
    settings: Settings,
    purpose: str,
    shape: type[E] = Endpoint,  # type: ignore[assignment]
    *,
    needs_own_table: bool = False,
) -> E | None:
    """The endpoint for `classify`, `images`, `summary` or `embeddings`; None when there is none."""
    table = settings.section("models", dict[str, Any])
    if needs_own_table and purpose not in table:
        return None
    shared = {key: value for key, value in table.items() if not isinstance(value, dict)}
    own = table[purpose] if isinstance(table.get(purpose), dict) else {}
    if own.keys() & {"base_url", "api_key", "api_key_env"}:
        # One provider's key must not go to another.
        shared = {key: value for key, value in shared.items() if not key.startswith("api_key")}
    name = f"models.{purpose}"
    endpoint = Settings({name: shared | own}, settings.project).section(name, shape)
    return endpoint if endpoint.base_url else None


@cache
def _client() -> "httpx2.Client":
    import httpx2

    return httpx2.Client()


def _complaint(content: bytes) -> str:
    try:
        return str(msgspec.json.decode(content)["error"]["message"])
    except (msgspec.DecodeError, KeyError, TypeError):
        return " ".join(content[:2000].decode("utf-8", "replace").split())
