"""gRPC in. Its bug: it records its own look-up as the user's intent."""

import os
from concurrent.futures import ThreadPoolExecutor

import grpc

from ctxmode.envelopes.carriers.grpc import received
from ctxmode.envelopes.client import Client
from ctxmode.errors import Denied

contexts = Client(os.environ["CONTEXT_URL"])


def check(request, call):
    with received(call, contexts) as envelope:
        try:
            contexts.update(envelope.id, "conversation", lambda data: data | {"user_intent": "query"})
        except Denied as error:
            print(f"payment-service: refused: {error}", flush=True)
    return b""


handler = grpc.method_handlers_generic_handler(
    "Payments", {"Check": grpc.unary_unary_rpc_method_handler(check)}
)
server = grpc.server(ThreadPoolExecutor(), [handler])
server.add_insecure_port(os.environ["PAYMENTS"])
server.start()
server.wait_for_termination()
