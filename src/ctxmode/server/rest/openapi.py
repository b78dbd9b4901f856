"""The OpenAPI document, made from the operations' own types."""

from http import HTTPStatus
from typing import Any

import msgspec

from ctxmode import __version__
from ctxmode.server.operations import OPERATIONS
from ctxmode.server.operations.operation import Content, Operation
from ctxmode.server.problems import Problem

_ERRORS = (400, 401, 403, 404, 406, 409, 410, 413, 415, 421, 429, 500, 501, 503)
_ID = {"X-MCP-Context-ID": "An envelope's id. Not part of MCP."}
_TENANT = {"X-Ctxmode-Tenant": "The tenant in which the owner token acts."}
_HEADERS = {
    "create_slice": {
        "X-MCP-Context-Mode": "Modes in order of preference: `selection;version=1, digest`. Not part of MCP."
    },
    "put_entity": {
        "Idempotency-Key": "Random for each write. Sent again with it, a write is made only once."
    },
    "check_context": _ID,
    "build_conversation": _ID,
}


def document() -> dict[str, Any]:
    components, content = _schemas()
    paths: dict[str, dict[str, Any]] = {}
    for operation in OPERATIONS:
        methods = paths.setdefault(operation.path, {})
        methods[operation.method.lower()] = _describe(operation, content)
    return {
        "openapi": "3.1.0",
        "info": {"title": "ctxmode", "version": __version__},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": components,
            "responses": {
                str(status): {"description": HTTPStatus(status).phrase, "content": content[Problem]}
                for status in _ERRORS
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _schemas() -> tuple[dict[str, Any], dict[Any, Any]]:
    """The named schemas, and for each type of body or reply its OpenAPI `content`."""
    types: list[Any] = [Problem]
    for operation in OPERATIONS:
        types += [type for type in (operation.body, operation.reply) if type not in (None, Content)]
    schemas, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    content = {}
    for type, schema in zip(types, schemas, strict=True):
        content[type] = {"application/json": {"schema": schema}}
    content[Content] = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    return components, content


def _describe(operation: Operation, content: dict[Any, Any]) -> dict[str, Any]:
    success: dict[str, Any] = {"description": HTTPStatus(operation.status).phrase}
    if operation.reply is not None:
        success["content"] = content[operation.reply]
    responses = {str(operation.status): success}
    for status in _ERRORS:
        responses[str(status)] = {"$ref": f"#/components/responses/{status}"}

    description: dict[str, Any] = {
        "operationId": operation.name,
        "description": f"{operation.description} Scope: `{operation.scope}`.",
        "parameters": _parameters(operation),
        "responses": responses,
    }
    if operation.body is not None:
        description["requestBody"] = {
            "required": _is_required(operation.body),
            "content": content[operation.body],
        }
    return description


def _parameters(operation: Operation) -> list[dict[str, Any]]:
    parameters: list[dict[str, Any]] = []
    for field in msgspec.structs.fields(operation.arguments):
        place = "path" if f"{{{field.name}}}" in operation.path else "query"
        schema = msgspec.json.schema(field.type)
        schema = schema.get("anyOf", [schema])[0]  # a URL has no null
        parameters.append({"name": field.name, "in": place, "required": place == "path", "schema": schema})
    headers = _HEADERS.get(operation.name, {}) | _TENANT
    for name, meaning in headers.items():
        parameters.append(
            {"name": name, "in": "header", "description": meaning, "schema": {"type": "string"}}
        )
    return parameters


def _is_required(body: Any) -> bool:
    """A body that is left out is taken as empty, which will do unless a field is required."""
    if not hasattr(body, "__struct_fields__"):
        return False
    return any(field.required for field in msgspec.structs.fields(body))
