"""An OpenAI-compatible endpoint that the user configured: its address, its key, and its errors."""

import os
import time
from functools import cache, partial
from http import HTTPStatus
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec

from ctxmode.errors import BadInput, Unavailable
from ctxmode.masking.secrets import MASK, mask_secrets
from ctxmode.settings.files import Section, Settings

if TYPE_CHECKING:
    import httpx2

_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504, 529)
_BACKOFF_SECONDS = (0.5, 1.0)  # before each retry, unless the server says how long
_LONGEST_WAIT_SECONDS = 20
_LONGEST_MESSAGE = 600
_ERROR_PAGE_BYTES = 2000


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
        """Send `body` to a path such as `chat/completions`, with this model unless it names another.

        Raises:
            BadInput: The variable that should hold the key is not set.
            Unavailable: There was no answer, an error, or something other than a JSON object.
        """
        import httpx2

        url = f"{self.base_url.rstrip('/')}/{path}"
        key = self._key()
        body = dict(body)
        if self.model:
            body.setdefault("model", self.model)
        try:
            reply = self._send(url, key, body)
            if "max_tokens" in body and _wants_max_completion_tokens(reply):
                body["max_completion_tokens"] = body.pop("max_tokens")
                reply = self._send(url, key, body)
            if reply.is_success:
                return msgspec.json.decode(reply.content, type=dict[str, Any])
            problem = f"answered {reply.status_code}: {_error_message(reply.content)}"
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            problem = f"cannot be reached: {str(error) or type(error).__name__}"
        except msgspec.DecodeError:
            problem = "did not answer with a JSON object. Check `base_url` under [models]"

        message = f"{url} {problem.rstrip('.')}."
        if key:
            message = message.replace(key, MASK)
        raise Unavailable(mask_secrets(message)[:_LONGEST_MESSAGE])

    def headers(self, key: str) -> dict[str, str]:
        """The headers that its API wants, with the key if there is one."""
        return {"Authorization": f"Bearer {key}"} if key else {}

    def _send(self, url: str, key: str, body: dict[str, Any]) -> "httpx2.Response":
        headers = {"Content-Type": "application/json"} | self.headers(key)
        content = msgspec.json.encode(body)
        send = partial(_client().post, url, content=content, headers=headers, timeout=self.timeout)
        reply = send()
        for backoff in _BACKOFF_SECONDS:
            if reply.status_code not in _TRANSIENT_STATUSES:
                break
            retry_after = reply.headers.get("retry-after", "")
            is_number = retry_after.replace(".", "", 1).isdecimal()
            wait = float(retry_after) if is_number else backoff
            if wait > min(self.timeout, _LONGEST_WAIT_SECONDS):
                break
            time.sleep(wait)
            reply = send()
        return reply

    def _key(self) -> str:
        if self.api_key or not self.api_key_env:
            return self.api_key.strip()
        key = os.environ.get(self.api_key_env)
        if not key:
            raise BadInput(f"The variable {self.api_key_env}, which should hold the model's key, is not set.")
        return key.strip()


E = TypeVar("E", bound=Endpoint)


def configured(
    settings: Settings,
    purpose: str,
    schema: type[E] = Endpoint,  # type: ignore[assignment]
    *,
    needs_own_table: bool = False,
) -> E | None:
    """The endpoint for `classify`, `images`, `summary` or `embeddings`; None when there is none."""
    table = settings.section("models", dict[str, Any])
    if needs_own_table and purpose not in table:
        return None
    values = {key: value for key, value in table.items() if not isinstance(value, dict)}
    overrides = table.get(purpose)
    if isinstance(overrides, dict):
        if overrides.keys() & {"base_url", "api_key", "api_key_env"}:
            # One provider's key must not go to another.
            values.pop("api_key", None)
            values.pop("api_key_env", None)
        values |= overrides
    name = f"models.{purpose}"
    endpoint = Settings({name: values}, settings.project).section(name, schema)
    return endpoint if endpoint.base_url else None


@cache
def _client() -> "httpx2.Client":
    import httpx2

    return httpx2.Client()


def _wants_max_completion_tokens(reply: "httpx2.Response") -> bool:
    """OpenAI's reasoning models take only this name for `max_tokens`, and many other servers only that."""
    return reply.status_code == HTTPStatus.BAD_REQUEST and b"max_completion_tokens" in reply.content


def _error_message(content: bytes) -> str:
    try:
        return str(msgspec.json.decode(content)["error"]["message"])
    except (msgspec.DecodeError, KeyError, TypeError):
        return " ".join(content[:_ERROR_PAGE_BYTES].decode("utf-8", "replace").split())
