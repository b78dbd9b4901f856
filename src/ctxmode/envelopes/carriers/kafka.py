"""Over Kafka: `"mcp_context": {"id", "version": "1.0"}` in a JSON body, or the header `mcp_context_id`."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec

from ctxmode.envelopes.carriers import current_id, is_listed, using
from ctxmode.envelopes.client import Client
from ctxmode.envelopes.types import Envelope
from ctxmode.errors import BadInput

HEADER, FIELD, VERSION = "mcp_context_id", "mcp_context", "1.0"


class _Carried(msgspec.Struct):
    id: str
    version: str = VERSION


class _Body(msgspec.Struct):
    mcp_context: _Carried | None = None


class Producer:
    """A confluent-kafka producer that carries the current context, if its bootstrap servers are listed."""

    def __init__(self, config: Mapping[str, Any], hosts: Collection[str]) -> None:
        import confluent_kafka

        self._producer = confluent_kafka.Producer(dict(config))
        servers = (one.strip().rpartition("/")[2] for one in config.get("bootstrap.servers", "").split(","))
        addresses = (one.rpartition(":")[::2] if ":" in one else (one, "9092") for one in servers)
        self._is_listed = all(is_listed(host.strip("[]"), int(port), hosts) for host, port in addresses)

    def produce(
        self, topic: str, value: Mapping[str, Any] | bytes | str | None = None, *more: Any, **options: Any
    ) -> None:
        """A mapping is sent as JSON, with the context in it. Anything else gets the header."""
        id = current_id() if self._is_listed else None
        if isinstance(value, Mapping):
            value = msgspec.json.encode({**value, FIELD: _Carried(id)} if id else dict(value))
        elif id:
            given = options.get("headers") or []
            options["headers"] = [
                *(given.items() if isinstance(given, Mapping) else given),
                (HEADER, id.encode()),
            ]
        self._producer.produce(topic, value, *more, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._producer, name)


def id_in(value: bytes | None, headers: list[tuple[str, bytes | None]] | None = None) -> str | None:
    """The id that a message carries, in its header or else in its body."""
    if id := dict(headers or ()).get(HEADER):
        return id.decode("utf-8", "replace")
    try:
        carried = msgspec.json.decode(value or b"{}", type=_Body).mcp_context
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    if carried and carried.version.partition(".")[0] != "1":
        raise BadInput(
            f"The message's {FIELD} has version {carried.version[:20]!r}, not 1.x. Upgrade ctxmode."
        )
    return carried.id if carried else None


@contextmanager
def received(message: Any, client: Client) -> Iterator[Envelope | None]:
    """Load and verify a confluent-kafka message's context, and make it the current one."""
    id = id_in(message.value(), message.headers())
    envelope = client.get(id) if id else None
    with using(envelope):
        yield envelope
