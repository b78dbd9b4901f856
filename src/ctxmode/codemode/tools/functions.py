"""A Python function as a tool. Its signature checks the arguments, and its docstring describes it."""

import inspect
from collections.abc import Callable
from pathlib import PurePath
from typing import Any, get_type_hints

import msgspec

from ctxmode.codemode.tools.tool import Caller, Schema, Tool
from ctxmode.errors import BadInput


def tool(function: Callable[..., Any], *, name: str = "", read_only: bool = False) -> Tool:
    """A parameter of type `Caller` is given the running script, and hidden from it."""
    name = name or getattr(function, "__name__", "")
    if not name.isidentifier() or name.startswith("mcp__"):
        raise BadInput(f"{name or function!r} cannot name a tool. Pass a dict of identifiers to functions.")
    parameters, hints = inspect.signature(function).parameters.values(), _hints(function)
    caller_name = next((one.name for one in parameters if hints.get(one.name) is Caller), "")
    named = [
        one
        for one in parameters
        if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD) and one.name != caller_name
    ]
    in_order = [one.name for one in named if one.kind is one.POSITIONAL_ONLY]
    takes_more = any(one.kind is one.VAR_KEYWORD for one in parameters)
    fields = [(one.name, hints.get(one.name, Any), _default(one)) for one in named]
    shape = msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=not takes_more)

    def call(arguments: dict[str, Any], caller: Caller) -> Any:
        try:
            checked = msgspec.structs.asdict(msgspec.convert(arguments, shape, dec_hook=_build))
        except msgspec.ValidationError as error:
            takes = ", ".join(one.name + "?" * (one.default is not one.empty) for one in named)
            raise BadInput(f"The arguments are wrong: {error}. Call {name}({{{takes}}}).") from None
        given = arguments | checked if takes_more else checked
        if caller_name:
            given[caller_name] = caller
        value = function(*[given.pop(key) for key in in_order], **given)
        if inspect.iscoroutine(value):
            from ctxmode.codemode.tools.loop import wait

            return wait("functions", value, caller)
        return value

    description = inspect.getdoc(function) or ""
    schema = _schema(shape)
    inputs = schema.get("$defs", {}).pop(name, {}) | {"$defs": schema.get("$defs", {})}
    return Tool(name, description, call, inputs, _schema(hints.get("return", Any)), read_only)


def _hints(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        return get_type_hints(function, include_extras=True)
    except (NameError, TypeError):  # names imported only for type checkers, or a callable object
        return {}


def _default(parameter: inspect.Parameter) -> Any:
    if parameter.default is parameter.empty:
        return msgspec.NODEFAULT
    if parameter.default is None or isinstance(parameter.default, str | int | float):
        return parameter.default
    return msgspec.field(default_factory=lambda: parameter.default)


def _build(kind: Any, value: Any) -> Any:
    if hasattr(kind, "model_validate"):
        return kind.model_validate(value)
    return kind(value) if issubclass(kind, PurePath) else value


def _schema(kind: Any) -> Schema:
    try:
        return msgspec.json.schema(kind, schema_hook=_custom_schema)
    except TypeError:  # a union that JSON cannot tell apart
        return {}


def _custom_schema(kind: Any) -> Schema:
    if hasattr(kind, "model_json_schema"):
        return dict(kind.model_json_schema())
    return {"type": "string"} if issubclass(kind, PurePath) else {"title": kind.__name__}
