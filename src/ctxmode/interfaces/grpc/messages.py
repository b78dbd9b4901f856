"""The protocol's messages, and their conversion to and from the operations' own types."""

from typing import Any

import grpc
import msgspec
from google.protobuf import json_format
from google.protobuf.message import Message

from ctxmode.envelopes.types import Entity, Envelope
from ctxmode.errors import BadInput
from ctxmode.types import Slice

protos: Any = grpc.protos("ctxmode/interfaces/grpc/service.proto")
_MOST_A_CLIENT_TAKES = 3_500_000  # by default it refuses a message over 4 MB, text and all
SERVICE = protos.DESCRIPTOR.services_by_name["Ctxmode"]


class _Entity(Entity):
    data: msgspec.Raw


class _Envelope(Envelope):
    entities: list[_Entity]  # type: ignore[assignment]


_decode_envelope = msgspec.json.Decoder(_Envelope).decode


def plain(message: Message) -> dict[str, Any]:
    """The fields that are set."""
    return {
        field.name: [_value(one) for one in value] if field.is_repeated else _value(value)
        for field, value in message.ListFields()
    }


def _value(value: Any) -> Any:
    if not isinstance(value, Message):
        return value
    if value.DESCRIPTOR.file.package != "google.protobuf":
        return plain(value)
    try:
        return json_format.MessageToDict(value)
    except (json_format.Error, ValueError) as error:
        raise BadInput(f"The request holds a value that JSON cannot spell: {error}") from None


def envelope_message(served: bytes) -> Message:
    envelope = msgspec.structs.asdict(_decode_envelope(served))
    entities = envelope["entities"] = [msgspec.structs.asdict(entity) for entity in envelope["entities"]]
    for entity in entities:
        entity["data_json"] = bytes(entity.pop("data"))
    message: Message = protos.Envelope(signed_json=served, **envelope)
    return message


def filled(message: Message, result: object) -> Message:
    if isinstance(result, Slice):
        data = msgspec.json.encode(result.data)
        fits = len(data) + len(result.text.encode()) <= _MOST_A_CLIENT_TAKES
        own = {"data": None, "data_json": data.decode() if fits else "", "data_too_large": not fits}
        result = msgspec.structs.asdict(result) | own
    return json_format.ParseDict(msgspec.json.decode(msgspec.json.encode(result)) or {}, message, True)
