"""HTTP in. It notes what the user wants, asks the payment service over gRPC, and tells the bot over Kafka."""

import os

import uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from ctxmode.envelopes.carriers import current_id, grpc, kafka
from ctxmode.envelopes.carriers.http import ContextMiddleware
from ctxmode.envelopes.client import Client

OUR_HOSTS = ["127.0.0.1"]
contexts = Client(os.environ["CONTEXT_URL"])
check_payment = grpc.channel(os.environ["PAYMENTS"], OUR_HOSTS).unary_unary("/Payments/Check")
events = kafka.Producer({"bootstrap.servers": os.environ["KAFKA"]}, OUR_HOSTS)


def cancel(request):
    shared = request.query_params["shared"] == "true"
    contexts.put(current_id(), "conversation", {"user_intent": "cancel", "order": "A-17"}, shared=shared)
    check_payment(b"", wait_for_ready=True, timeout=60)
    events.produce("orders", {"event": "order-checked"}, partition=0)
    events.flush(30)
    return Response()


app = ContextMiddleware(
    Starlette(routes=[Route("/cancel", cancel, methods=["POST"])]), contexts, required=True
)
uvicorn.run(app, port=int(os.environ["ORDERS_PORT"]), log_level="error")
