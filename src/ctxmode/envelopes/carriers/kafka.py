"""Over Kafka: `"mcp_context": {"id", "version": "1.0"}` in a JSON body, or the header `mcp_context_id`."""

from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from ctxmode.envelopes.carriers import current_id, lists_address, using
from ctxmode.envelopes.client import Client
from ctxmode.envelopes.types import Envelope
from ctxmode.errors import BadInput

HEADER, FIELD, VERSION = "mcp_context_id", "mcp_context", "1.0"


class _Carried(msgspec.Struct):
    id: str
    version: str | float = VERSION


class _Body(msgspec.Struct):
    mcp_context: Any = None


class Producer:
    """A confluent-kafka producer that carries the current context, if its bootstrap servers are listed."""

    def __init__(self, config: Mapping[str, Any], hosts: Collection[str]) -> None:
        import confluent_kafka

        self._producer = confluent_kafka.Producer(dict(config))
        servers = config.get("bootstrap.servers") or config.get("metadata.broker.list", "")
        self._is_listed = all(lists_address(one, 9092, hosts) for one in servers.split(",") if one.strip())

    def produce(
        self, topic: str, value: Mapping[str, Any] | bytes | str | None = None, *more: Any, **options: Any
    ) -> None:
        """A mapping is sent as JSON, with the context in it. Anything else gets the header."""
        given = options.get("headers") or []
        headers = list(given.items() if isinstance(given, Mapping) else given)
        id = current_id() if self._is_listed else None
        if id or not self._is_listed:  # a relayed message still holds the id that it came with
            headers = [header for header in headers if header[0] != HEADER]
            if isinstance(value, Mapping):
                value = {name: one for name, one in value.items() if name != FIELD}
        if isinstance(value, Mapping):
            value = msgspec.json.encode({**value, FIELD: _Carried(id)} if id else dict(value))
        elif id:
            headers.append((HEADER, id.encode()))
        if headers or given:
            options["headers"] = headers
        self._producer.produce(topic, value, *more, **options)

    def __len__(self) -> int:
        return len(self._producer)

    def __bool__(self) -> bool:
        return True  # also while nothing waits to be sent

    def __getattr__(self, name: str) -> Any:
        return getattr(self._producer, name)


def id_in(value: bytes | None, headers: list[tuple[str, bytes | None]] | None = None) -> str | None:
    """The id that a message carries, in its header or else in its body."""
    if id := dict(headers or ()).get(HEADER):
        return id.decode("utf-8", "replace")
    try:
        given = msgspec.json.decode((value or b"{}").removeprefix(BOM_UTF8), type=_Body).mcp_context
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    if given is None:
        return None
    try:
        carried = msgspec.convert(given, _Carried)
    except msgspec.ValidationError as error:
        raise BadInput(f'The message\'s {FIELD} is not {{"id": …, "version": "1.0"}}: {error}.') from None
    if (version := str(carried.version)).partition(".")[0] != "1":
        raise BadInput(f"The message's {FIELD} has version {version[:20]!r}, not 1.x. Upgrade ctxmode.")
    return carried.id


@contextmanager
def received(message: Any, client: Client) -> Iterator[Envelope | None]:
    """Load and verify a confluent-kafka message's context, and make it the current one."""
    id = id_in(message.value(), message.headers())
    envelope = client.get(id) if id else None
    with using(envelope):
        yield envelope
