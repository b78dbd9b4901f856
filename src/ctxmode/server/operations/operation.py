"""An operation is a function. Its `body` parameter is the request's JSON, and the rest are in the URL."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from ctxmode.errors import BadInput, TooLarge
from ctxmode.server.callers import Caller
from ctxmode.server.core import Service

MAX_NESTING = 64
Content = bytes | Path
"""A body that is not JSON. A large one waits in a file."""
Handler = Callable[..., Awaitable[Any]]


@dataclass(slots=True)
class Call:
    service: Service
    caller: Caller
    modes: str
    """What X-MCP-Context-Mode says."""
    context_id: str
    """What X-MCP-Context-ID says."""
    idempotency_key: str
    reply_headers: dict[str, str]


class Operation:
    """Its handler returns `reply`, or that as JSON bytes."""

    def __init__(self, run: Handler, method: str, path: str, scope: str, reply: Any, status: int) -> None:
        self.run, self.method, self.path, self.scope, self.status = run, method, path, scope, status
        self.name, self.description = run.__name__, inspect.getdoc(run) or ""
        signature = inspect.signature(run)
        self.reply = reply or signature.return_annotation
        _, *parameters = signature.parameters.values()
        self.body: Any = next((one.annotation for one in parameters if one.name == "body"), None)
        fields: list[Any] = [
            (one.name, one.annotation) + (() if one.default is one.empty else (one.default,))
            for one in parameters
            if one.name != "body"
        ]
        self.arguments = msgspec.defstruct("Arguments", fields, forbid_unknown_fields=True)

    def checked_arguments(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return msgspec.structs.asdict(converted(given, self.arguments))


def operation(
    method: str, path: str, scope: str, reply: Any = None, status: int = 200
) -> Callable[[Handler], Operation]:
    return lambda run: Operation(run, method, path, scope, reply, status)


def converted(given: object, shape: Any) -> Any:
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"The request is wrong: {str(error)[:300]}.") from None


def decoded(json: bytes, shape: Any) -> Any:
    json = json.removeprefix(b"\xef\xbb\xbf") or b"{}"
    try:
        if json.count(b"[") + json.count(b"{") > MAX_NESTING:
            _check_nesting(msgspec.json.decode(json))
        return msgspec.json.decode(json, type=shape)
    except RecursionError:
        raise TooLarge(f"The request is nested more than {MAX_NESTING} deep. Flatten it.") from None
    except msgspec.ValidationError as error:
        raise BadInput(f"The request is wrong: {str(error)[:300]}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"The request is not JSON in UTF-8: {error}.") from None


def _check_nesting(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        inner = (one for outer in level for one in (outer.values() if type(outer) is dict else outer))
        if not (level := [one for one in inner if type(one) in (dict, list)]):
            return
    raise RecursionError
