"""The protocol's messages, and their conversion to and from the operations' own types."""

import json
import math
from typing import Any

import grpc
import msgspec
from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Struct, Value

from ctxmode.envelopes.types import Entity, Envelope
from ctxmode.errors import BadInput
from ctxmode.types import Slice

protos: Any = grpc.protos("ctxmode/server/grpc/service.proto")
_MAX_REPLY_BYTES = 3_500_000  # by default it refuses a message over 4 MB, text and all
_MAX_EXACT = 2**53  # a Value holds every number as a double
_MAX_ID = 2**64
SERVICE = protos.DESCRIPTOR.services_by_name["Ctxmode"]


class _Entity(Entity):
    """An entity whose data stays JSON."""

    data: msgspec.Raw


class _Envelope(Envelope):
    """An envelope whose entities' data stays JSON."""

    entities: list[_Entity]  # type: ignore[assignment]


_decode_envelope = msgspec.json.Decoder(_Envelope).decode


def plain(message: Message) -> dict[str, Any]:
    """The fields that are set."""
    fields = {}
    for field, value in message.ListFields():
        if field.is_repeated:
            fields[field.name] = [_value(item) for item in value]
        else:
            fields[field.name] = _value(value)
    return fields


def _value(value: Any) -> Any:
    if isinstance(value, Value):
        match value.WhichOneof("kind"):
            case None | "null_value":
                return None
            case "number_value":
                return _number(value.number_value)
            case "list_value":
                return [_value(item) for item in value.list_value.values]
            case kind:
                return _value(getattr(value, kind))
    if isinstance(value, Struct):
        return {name: _value(value.fields[name]) for name in sorted(value.fields)}
    return plain(value) if isinstance(value, Message) else value


def _number(number: float) -> float:
    if not math.isfinite(number):
        raise BadInput(f"The request holds {number}, which JSON cannot spell.")
    if _MAX_EXACT <= abs(number) <= _MAX_ID:  # where a 64-bit id has been rounded
        raise BadInput(f"{number:.0f} is beyond 2^53, where gRPC's numbers lose digits. Send it as a string.")
    if number.is_integer() and abs(number) < _MAX_EXACT:
        return int(number)
    return number


def envelope_message(served: bytes) -> Message:
    envelope = msgspec.structs.asdict(_decode_envelope(served))
    envelope["entities"] = [msgspec.structs.asdict(entity) for entity in envelope["entities"]]
    for entity in envelope["entities"]:
        entity["data_json"] = bytes(entity.pop("data"))
    message: Message = protos.Envelope(signed_json=served, **envelope)
    return message


def fill_message(message: Message, result: object) -> Message:
    """Copy an operation's result into an empty reply."""
    if isinstance(result, Slice):
        data = msgspec.json.encode(result.data)
        fits = len(data) + len(result.text.encode()) <= _MAX_REPLY_BYTES
        fields = msgspec.structs.asdict(result)
        fields["data"] = None
        fields["data_json"] = data.decode() if fits else ""
        fields["data_too_large"] = not fits
        result = fields
    parsed = json.loads(msgspec.json.encode(result), parse_int=_unrounded)
    return json_format.ParseDict(parsed or {}, message, ignore_unknown_fields=True)


def _unrounded(digits: str) -> int | str:
    number = int(digits)
    return number if abs(number) <= _MAX_EXACT else digits
