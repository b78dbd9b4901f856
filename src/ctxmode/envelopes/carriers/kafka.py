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

HEADER = "mcp_context_id"
FIELD = "mcp_context"
VERSION = "1.0"
_DEFAULT_PORT = 9092


class _Carried(msgspec.Struct):
    """The context, as a JSON body names it."""

    id: str
    version: str | float = VERSION


class _Body(msgspec.Struct):
    """The one field of a body that is read."""

    mcp_context: Any = None


class Producer:
    """A confluent-kafka producer that carries the current context, if its bootstrap servers are listed.

    Args:
        config: The settings of confluent-kafka's own producer.
        hosts: The hosts that may be sent the id, such as `*.svc.cluster.local` or `127.0.0.1:8001`.
    """

    def __init__(self, config: Mapping[str, Any], hosts: Collection[str]) -> None:
        import confluent_kafka

        self._producer = confluent_kafka.Producer(dict(config))
        servers = config.get("bootstrap.servers") or config.get("metadata.broker.list", "")
        addresses = [address for address in servers.split(",") if address.strip()]
        self._is_listed = all(lists_address(address, _DEFAULT_PORT, hosts) for address in addresses)

    def produce(
        self, topic: str, value: Mapping[str, Any] | bytes | str | None = None, *more: Any, **options: Any
    ) -> None:
        """Send a message, with the current context's id.

        Args:
            topic: The topic to send to.
            value: A mapping is sent as JSON, with the context in it. Anything else gets the header.
            *more: As for confluent-kafka's `produce`.
            **options: Likewise.
        """
        given = options.get("headers") or []
        headers = list(given.items() if isinstance(given, Mapping) else given)
        id = current_id() if self._is_listed else None
        if id or not self._is_listed:  # a relayed message still holds the id that it came with
            headers = [header for header in headers if header[0] != HEADER]
            if isinstance(value, Mapping):
                value = {name: item for name, item in value.items() if name != FIELD}
        if isinstance(value, Mapping):
            body = dict(value)
            if id:
                body[FIELD] = _Carried(id)
            value = msgspec.json.encode(body)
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
    header = dict(headers or ()).get(HEADER)
    if header:
        return header.decode("utf-8", "replace")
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
    version = str(carried.version)
    if version.partition(".")[0] != "1":
        raise BadInput(f"The message's {FIELD} has version {version[:20]!r}, not 1.x. Upgrade ctxmode.")
    return carried.id


@contextmanager
def received(message: Any, client: Client) -> Iterator[Envelope | None]:
    """Load and verify a confluent-kafka message's context, and make it the current one.

    Args:
        message: What the consumer's `poll` returned.
        client: The client that loads the envelope.

    Raises:
        NotFound: The context expired while the message waited.
        BadInput: The message names its context in a form that is not known.
    """
    id = id_in(message.value(), message.headers())
    envelope = client.get(id) if id else None
    with using(envelope):
        yield envelope
