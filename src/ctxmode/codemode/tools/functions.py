"""A Python function as a tool. Its signature checks the arguments, and its docstring describes it."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from pathlib import PurePath
from typing import Any, get_type_hints

import msgspec

from ctxmode.codemode.tools.event_loop import BackgroundLoop
from ctxmode.codemode.tools.tool import Caller, Schema, Tool
from ctxmode.errors import BadInput

_LOOP = BackgroundLoop("functions")


def tool(function: Callable[..., Any], *, name: str = "", read_only: bool = False) -> Tool:
    """Make a tool of a function.

    Args:
        function: Plain or async. A parameter of type `Caller` is given the running script, which does not
            see that parameter.
        name: What scripts call it. By default, the function's name.
        read_only: Whether it changes nothing. A failed script lists its calls of all other tools.

    Raises:
        BadInput: The name is not an identifier, or starts as an upstream tool's does.
    """
    name = name or getattr(function, "__name__", "")
    if not name.isidentifier() or name.startswith("mcp__"):
        raise BadInput(f"{name or function!r} cannot name a tool. Pass a dict of identifiers to functions.")
    checked = _CheckedFunction(function, name)
    return Tool(
        name=name,
        description=inspect.getdoc(function) or "",
        call=checked.call,
        input_schema=checked.input_schema(),
        output_schema=checked.output_schema(),
        read_only=read_only,
    )


class _CheckedFunction:
    """A function that takes its arguments as JSON, and checks them against its annotations."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._function = function
        self._name = name
        self._hints = _type_hints(function)
        self._parameters: list[Parameter] = []  # those that a script sees
        self._caller_parameter = ""
        self._takes_any_keyword = False
        for parameter in inspect.signature(function).parameters.values():
            if parameter.kind is Parameter.VAR_KEYWORD:
                self._takes_any_keyword = True
            elif self._hints.get(parameter.name) is Caller:
                self._caller_parameter = parameter.name
            elif parameter.kind is not Parameter.VAR_POSITIONAL:
                self._parameters.append(parameter)

        fields = [
            (parameter.name, self._hints.get(parameter.name, Any), _field_default(parameter))
            for parameter in self._parameters
        ]
        self._arguments_type = msgspec.defstruct(
            name, fields, kw_only=True, forbid_unknown_fields=not self._takes_any_keyword
        )

    def input_schema(self) -> Schema:
        definitions = _schema(self._arguments_type).get("$defs", {})
        arguments: Schema = definitions.pop(self._name, {})
        return arguments | {"$defs": definitions}

    def output_schema(self) -> Schema:
        return _schema(self._hints.get("return", Any))

    def call(self, arguments: dict[str, Any], caller: Caller) -> Any:
        keywords = arguments | self._convert(arguments)
        if self._caller_parameter:
            keywords[self._caller_parameter] = caller
        positional = [
            keywords.pop(parameter.name)
            for parameter in self._parameters
            if parameter.kind is Parameter.POSITIONAL_ONLY
        ]
        value = self._function(*positional, **keywords)
        if inspect.iscoroutine(value):
            return _LOOP.run(value, caller)
        return value

    def _convert(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            converted = msgspec.convert(arguments, self._arguments_type, dec_hook=_build_custom)
        except msgspec.ValidationError as error:
            usage = ", ".join(map(_usage, self._parameters))
            raise BadInput(f"The arguments are wrong: {error}. Call {self._name}({{{usage}}}).") from None
        return msgspec.structs.asdict(converted)


def _usage(parameter: Parameter) -> str:
    is_required = parameter.default is Parameter.empty
    return parameter.name if is_required else f"{parameter.name}?"


def _type_hints(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        return get_type_hints(function, include_extras=True)
    except (NameError, TypeError):  # names imported only for type checkers, or a callable object
        return {}


def _field_default(parameter: Parameter) -> Any:
    if parameter.default is Parameter.empty:
        return msgspec.NODEFAULT
    if isinstance(parameter.default, str | int | float | None):
        return parameter.default
    return msgspec.field(default_factory=lambda: parameter.default)  # msgspec refuses a mutable one


def _build_custom(kind: Any, value: Any) -> Any:
    """Make a type that msgspec does not know: a pydantic model or a path."""
    if hasattr(kind, "model_validate"):
        return kind.model_validate(value)
    if issubclass(kind, PurePath):
        return kind(value)
    return value


def _schema(kind: Any) -> Schema:
    try:
        return msgspec.json.schema(kind, schema_hook=_custom_schema)
    except TypeError:  # a union that JSON cannot tell apart
        return {}


def _custom_schema(kind: Any) -> Schema:
    if hasattr(kind, "model_json_schema"):
        return dict(kind.model_json_schema())
    if issubclass(kind, PurePath):
        return {"type": "string"}
    return {"title": kind.__name__}
