"""All that a caller can ask, written once. REST, OpenAPI and gRPC are made from this list."""

from types import ModuleType

from ctxmode.server.operations import contexts, conversations, sent, sources
from ctxmode.server.operations.operation import Operation


def _operations_in(module: ModuleType) -> list[Operation]:
    return [member for member in vars(module).values() if isinstance(member, Operation)]


OPERATIONS = [
    *_operations_in(sources),
    *_operations_in(contexts),
    *_operations_in(conversations),
    *_operations_in(sent),
]
