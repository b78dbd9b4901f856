"""All that a caller can ask, written once. REST, OpenAPI and gRPC are made from this list."""

from ctxmode.server.operations import contexts, conversations, sources
from ctxmode.server.operations.operation import Operation

OPERATIONS = [
    found
    for module in (sources, contexts, conversations)
    for found in vars(module).values()
    if isinstance(found, Operation)
]
