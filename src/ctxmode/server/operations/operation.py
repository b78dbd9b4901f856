"""An operation is a function. Its `body` parameter is the request's JSON, and the rest are in the URL."""

import inspect
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from ctxmode.errors import BadInput, TooLarge
from ctxmode.server.auth.callers import Caller
from ctxmode.server.service import Service

MAX_NESTING = 64
Content = bytes | Path
"""A body that is not JSON. A large one waits in a file."""
Handler = Callable[..., Awaitable[Any]]


@dataclass(slots=True)
class Call:
    """One request, whichever interface it came through."""

    service: Service
    caller: Caller
    modes: str
    """What X-MCP-Context-Mode says."""
    context_id: str
    """What X-MCP-Context-ID says."""
    idempotency_key: str
    reply_headers: dict[str, str] = field(default_factory=dict)


class Operation:
    """Its handler returns `reply`, or that as JSON bytes."""

    def __init__(self, run: Handler, *, method: str, path: str, scope: str, reply: Any, status: int) -> None:
        self.run = run
        self.method = method
        self.path = path
        self.scope = scope
        self.status = status
        self.name = run.__name__
        self.description = inspect.getdoc(run) or ""

        signature = inspect.signature(run)
        self.reply = reply or signature.return_annotation
        self.body: Any = None
        fields: list[Any] = []
        _call, *parameters = signature.parameters.values()
        for parameter in parameters:
            if parameter.name == "body":
                self.body = parameter.annotation
            elif parameter.default is parameter.empty:
                fields.append((parameter.name, parameter.annotation))
            else:
                fields.append((parameter.name, parameter.annotation, parameter.default))
        self.arguments = msgspec.defstruct("Arguments", fields, forbid_unknown_fields=True)

    def checked_arguments(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return msgspec.structs.asdict(convert(given, self.arguments))


def operation(
    method: str, path: str, *, scope: str, reply: Any = None, status: int = 200
) -> Callable[[Handler], Operation]:
    """Declare an operation. `reply` is needed only where the handler returns JSON as bytes."""

    def declare(run: Handler) -> Operation:
        return Operation(run, method=method, path=path, scope=scope, reply=reply, status=status)

    return declare


def convert(given: object, schema: Any) -> Any:
    try:
        return msgspec.convert(given, schema, strict=False)
    except msgspec.ValidationError as error:
        raise _wrong_request(error) from None


def decode_json(json: bytes, schema: Any) -> Any:
    json = json.removeprefix(BOM_UTF8) or b"{}"
    try:
        may_be_deep = json.count(b"[") + json.count(b"{") > MAX_NESTING
        if may_be_deep and _is_too_deep(msgspec.json.decode(json)):
            raise RecursionError
        return msgspec.json.decode(json, type=schema)
    except RecursionError:
        raise TooLarge(f"The request is nested more than {MAX_NESTING} deep. Flatten it.") from None
    except msgspec.ValidationError as error:
        raise _wrong_request(error) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"The request is not JSON in UTF-8: {error}.") from None


def _wrong_request(error: Exception) -> BadInput:
    return BadInput(f"The request is wrong: {str(error)[:300]}.")


def _is_too_deep(value: Any) -> bool:
    containers = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        inner = []
        for container in containers:
            items = container.values() if type(container) is dict else container
            inner += [item for item in items if type(item) in (dict, list)]
        if not inner:
            return False
        containers = inner
    return True
