"""Serves each operation that service.proto names, with reflection and the standard health check."""

import time
from typing import Any

import grpc
import msgspec
from anyio import to_thread
from google.protobuf import message_factory
from google.protobuf.message import DecodeError
from grpc_health.v1 import health_pb2
from grpc_reflection.v1alpha import reflection

from ctxmode.envelopes.types import Envelope
from ctxmode.errors import BadInput, Unavailable
from ctxmode.server.grpc.messages import SERVICE, envelope_message, fill_message, plain
from ctxmode.server.operations import OPERATIONS
from ctxmode.server.operations.operation import Call, Content, Operation, convert
from ctxmode.server.problems import Problem, problem_of
from ctxmode.server.service import Service

_Code = grpc.StatusCode
_CODES = {
    400: _Code.INVALID_ARGUMENT,
    401: _Code.UNAUTHENTICATED,
    403: _Code.PERMISSION_DENIED,
    404: _Code.NOT_FOUND,
    406: _Code.UNIMPLEMENTED,
    409: _Code.ABORTED,
    410: _Code.NOT_FOUND,
    413: _Code.RESOURCE_EXHAUSTED,
    415: _Code.FAILED_PRECONDITION,
    429: _Code.RESOURCE_EXHAUSTED,
    501: _Code.UNIMPLEMENTED,
    503: _Code.UNAVAILABLE,
}
_HEALTH = "grpc.health.v1.Health"
_CANCELLED = 499  # as nginx counts a caller that gave up
_MAX_MESSAGE_CHARS = 400
_MAX_FIELDS = 12
_MAX_FIELD_CHARS = 40
_TRAILER_BYTES = 3000  # clients drop a reply with more than 8 KB of metadata, once it is encoded


class GrpcServer:
    """The service's gRPC port."""

    def __init__(self, service: Service) -> None:
        self._service = service
        # With SO_REUSEPORT, gRPC's default, a second service on the same port would take half the calls.
        options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", service.max_body)]
        self._server = grpc.aio.server(options=options)
        by_name = {operation.name.title().replace("_", ""): operation for operation in OPERATIONS}
        handlers = {method.name: self._handler(method, by_name[method.name]) for method in SERVICE.methods}
        check: Any = grpc.unary_unary_rpc_method_handler(
            self._check, health_pb2.HealthCheckRequest.FromString
        )
        offered = {SERVICE.full_name: handlers, _HEALTH: {"Check": check}}
        for name, methods in offered.items():
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, methods)])
        reflection.enable_server_reflection(list(offered), self._server)

    async def start(self, host: str, port: int) -> int:
        try:
            port = self._server.add_insecure_port(f"{host}:{port}")
        except RuntimeError:
            raise Unavailable(
                f"Cannot listen for gRPC on {host} port {port}. Try another --grpc-port."
            ) from None
        await self._server.start()
        return port

    async def stop(self, grace: float) -> None:
        await self._server.stop(grace)

    async def _check(self, request: Any, context: Any) -> Any:
        if request.service not in ("", SERVICE.full_name):
            await context.abort(_Code.NOT_FOUND, f"The only service is {SERVICE.full_name}.")
        status = "SERVING" if await self._service.is_ready() else "NOT_SERVING"
        return health_pb2.HealthCheckResponse(status=status).SerializeToString()

    def _handler(self, method: Any, operation: Operation) -> Any:
        service = self._service
        request_type = message_factory.GetMessageClass(method.input_type)
        reply_type = message_factory.GetMessageClass(method.output_type)

        async def handle(request: bytes, context: Any) -> bytes:
            started = time.perf_counter()
            caller = None
            status = _CANCELLED
            metadata = context.invocation_metadata()
            headers = dict(metadata)
            try:
                caller = await service.callers.identify(
                    headers.get("authorization", ""), headers.get("x-ctxmode-tenant", "")
                )
                caller.require(operation.scope)
                call = Call(
                    service=service,
                    caller=caller,
                    modes=",".join([value for name, value in metadata if name == "x-mcp-context-mode"]),
                    context_id=headers.get("mcp_context_id", ""),
                    idempotency_key=headers.get("idempotency-key", ""),
                )
                with caller.allowance:
                    arguments = _arguments(operation, request_type, request, call)
                    result = await operation.run(call, **arguments)
                if "x-mcp-context-mode" in call.reply_headers:
                    await context.send_initial_metadata(tuple(call.reply_headers.items()))
                if operation.reply is Envelope:
                    reply = envelope_message(result)
                else:
                    reply = await to_thread.run_sync(fill_message, reply_type(), result)
                status = operation.status
                return reply.SerializeToString()
            except Exception as error:
                status = _refuse(context, problem_of(error))
                return b""
            finally:
                service.monitor.record("grpc", operation.name, status, time.perf_counter() - started, caller)

        return grpc.unary_unary_rpc_method_handler(handle)


def _refuse(context: Any, problem: Problem) -> int:
    problem.message = problem.message[:_MAX_MESSAGE_CHARS]
    if problem.winner and len(msgspec.json.encode(problem)) > _TRAILER_BYTES:
        problem.winner.data = None
        fields = problem.fields or []
        problem.fields = [name[:_MAX_FIELD_CHARS] for name in fields[:_MAX_FIELDS]]
    context.set_code(_CODES.get(problem.status, _Code.INTERNAL))
    context.set_details(problem.message)
    context.set_trailing_metadata([("ctxmode-problem-bin", msgspec.json.encode(problem))])
    return problem.status


def _arguments(operation: Operation, request_type: Any, request: bytes, call: Call) -> dict[str, Any]:
    try:
        given = plain(request_type.FromString(request))
    except DecodeError:
        raise BadInput(f"The request is not a {request_type.__name__}, or is nested too deeply.") from None
    names = operation.arguments.__struct_fields__
    if "id" in names and call.context_id:
        given.setdefault("id", call.context_id)
    arguments = operation.checked_arguments({name: given.pop(name) for name in names if name in given})
    if operation.body is Content:
        arguments["body"] = given.get("content", b"")
    elif operation.body is not None:
        arguments["body"] = convert(given, operation.body)
    return arguments
