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
    shapes = [
        Problem,
        *(shape for one in OPERATIONS for shape in (one.body, one.reply) if shape not in (None, Content)),
    ]
    schemas, components = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
    content = {
        shape: {"application/json": {"schema": one}} for shape, one in zip(shapes, schemas, strict=True)
    }
    content[Content] = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    paths: dict[str, dict[str, Any]] = {}
    for operation in OPERATIONS:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _described(operation, content)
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


def _described(operation: Operation, content: dict[Any, Any]) -> dict[str, Any]:
    parameters: list[dict[str, Any]] = []
    for field in msgspec.structs.fields(operation.arguments):
        place = "path" if f"{{{field.name}}}" in operation.path else "query"
        schema = msgspec.json.schema(field.type)
        schema = schema.get("anyOf", [schema])[0]  # a URL has no null
        parameters.append({"name": field.name, "in": place, "required": place == "path", "schema": schema})
    for name, meaning in (_HEADERS.get(operation.name, {}) | _TENANT).items():
        parameters.append(
            {"name": name, "in": "header", "description": meaning, "schema": {"type": "string"}}
        )
    success: dict[str, Any] = {"description": HTTPStatus(operation.status).phrase}
    if operation.reply is not None:
        success["content"] = content[operation.reply]
    described = {
        "operationId": operation.name,
        "description": f"{operation.description} Scope: `{operation.scope}`.",
        "parameters": parameters,
        "responses": {str(operation.status): success}
        | {str(status): {"$ref": f"#/components/responses/{status}"} for status in _ERRORS},
    }
    if operation.body is not None:
        # A body that is left out is taken as empty.
        fields = (
            msgspec.structs.fields(operation.body) if hasattr(operation.body, "__struct_fields__") else ()
        )
        is_required = any(field.required for field in fields)
        described["requestBody"] = {"required": is_required, "content": content[operation.body]}
    return described
